"""The duration voice, the aligner that all voices can learn from, and vocoders."""

import itertools
import json

import numpy as np
import onnxruntime
import pytest
import torch
import transformers
from torchaudio.transforms import GriffinLim

import qspeech
from qspeech import InputError
from qspeech.tts.aligner import Aligner, monotonic_durations
from qspeech.tts.losses import Batch, envelope_error, symbol_shares
from qspeech.tts.spectrogram import griffin_lim, log_mel
from qspeech_models import DurationTTS, padded
from tests import corpora
from tests.corpora import DURATION_VOICE, PITCHES

AUDIBLE = DURATION_VOICE | {"epochs": 100, "n_mels": 80, "dropout": 0}


@pytest.fixture(scope="module")
def folder(tmp_path_factory, corpus):
    out = tmp_path_factory.mktemp("voice")
    qspeech.train("tts", corpus("tts"), out, **AUDIBLE)
    return out


@pytest.fixture
def voice(folder):
    return qspeech.load(folder)


def words_in(samples):
    """The tones in some speech, in order."""
    windows = np.lib.stride_tricks.sliding_window_view(samples, 1024)[::512]
    loud = windows[windows.std(1) > 0.5 * np.median(windows.std(1))]
    peaks = abs(np.fft.rfft(loud * np.hanning(1024))).argmax(1) * 16000 / 1024
    names = (min(PITCHES, key=lambda word: abs(PITCHES[word] - peak)) for peak in peaks)
    return [word for word, _ in itertools.groupby(names)]


def test_the_search_finds_the_best_of_all_alignments():
    rng = np.random.default_rng(0)
    for _ in range(30):
        scores = rng.normal(size=(4, 6))
        skipping = np.where(rng.random(4) < 0.5, rng.normal(size=4), -np.inf)
        best = max(
            (way for way in itertools.product(range(7), repeat=4) if sum(way) == 6),
            key=lambda way: (
                scores[np.repeat(range(4), way), range(6)].sum() + skipping[np.equal(way, 0)].sum()
            ),
        )
        assert tuple(monotonic_durations(scores, skipping)) == best


def test_the_aligner_recovers_known_durations():
    rng = np.random.default_rng(0)
    spectra = rng.normal(size=(8, 20))
    texts = [rng.permutation(8)[:6] for _ in range(60)]
    # Symbol 0 has no sound, and is sometimes a pause.
    truth = [rng.integers(2, 9, 6) * ((text > 0) | (rng.random() < 0.5)) for text in texts]
    frames = [spectra[text.repeat(own)] for text, own in zip(texts, truth, strict=True)]
    frames = [each + 0.2 * rng.normal(size=each.shape) for each in frames]
    aligner = Aligner(texts, frames, " abcdefg")
    found = np.array(list(map(aligner.durations, texts, frames)))
    assert abs(found.cumsum(1) - np.cumsum(truth, 1)).mean() < 0.3


def test_a_mark_gets_no_frames():
    rng = np.random.default_rng(0)
    texts = [np.array([1, 0, 2]), np.array([2, 1, 0])] * 10
    spectra, truth = rng.normal(size=(3, 20)), np.array([0, 6, 4])
    frames = [spectra[t.repeat(truth[t])] + 0.1 * rng.normal(size=(10, 20)) for t in texts]
    assert Aligner(texts, frames, "ːab").durations(texts[0], frames[0]).tolist() == [6, 0, 4]


def test_the_envelope_error_ignores_steady_harmonics_and_padding():
    bands, lengths = torch.arange(80) + 0.5, torch.tensor([6])
    batch = Batch(None, None, torch.zeros(1, 9, 80), lengths, None)
    coarse, fine = (
        torch.cos(torch.pi * cycles * bands / 80) * (torch.arange(9) < 6)[None, :, None]
        for cycles in (3, 30)
    )
    # An orthonormal transform puts all of a cosine's norm, √40, in one of the 20 cepstra.
    assert float(envelope_error(coarse, batch)) == pytest.approx(40**0.5 / 20, abs=1e-4)
    assert float(envelope_error(fine, batch)) == pytest.approx(0, abs=1e-4)


def test_each_step_is_shared_between_its_frames_symbols():
    shares = symbol_shares(torch.tensor([[3, 0, 1, 2]]), 4, 2)[0].tolist()
    assert shares == [[1, 0, 0, 0], [0.5, 0, 0.5, 0], [0, 0, 0, 1], [0, 0, 0, 0]]


def test_a_text_sounds_the_same_alone_and_in_a_batch():
    model = DurationTTS(9, 6, 8, 3, n_circuits=2).eval()
    texts = [torch.randint(1, 9, (count,)) for count in (4, 11)]
    alone, together = model(*padded(texts[:1])), model(*padded(texts))
    frames = int(alone.lengths)
    assert frames == together.lengths[0] < together.lengths[1]
    torch.testing.assert_close(together.mel[:1, :frames], alone.mel[:, :frames])
    assert not together.mel[0, frames:].any()


def test_it_says_a_text_that_it_has_not_seen_at_any_speed(voice, cli, folder, tmp_path):
    (unseen,) = voice.evaluation_clips()
    usual, slow = (voice.synthesize(unseen.label, speed=speed) for speed in (1, 0.5))
    said = [word for word, _ in itertools.groupby(unseen.label.split())]
    assert words_in(usual.samples) == words_in(slow.samples) == said
    assert len(slow.utterances[0].frames) == pytest.approx(
        2 * len(usual.utterances[0].frames), abs=1
    )
    command = "synthesize", folder, "Low.", "-o", tmp_path / "a.wav", "--speed"
    assert "from 0.5 to 2" in cli(*command, 9, fails=True)
    assert "generated speech" in cli(*command, 1.5)


def test_a_long_text_has_each_sentence_once_and_in_order(voice):
    words = np.random.default_rng(0).choice(list(PITCHES), (100, 2))
    sentences = [f"{first} {second}." for first, second in words]
    speech = voice.synthesize(" ".join(map(str.capitalize, sentences)))
    assert [utterance.text for utterance in speech.utterances] == sentences


def test_a_dry_run_counts_no_fewer_circuits_than_speech_takes(voice):
    voice.use(shots=8)
    estimate = voice.estimate(lambda: voice.synthesize("low high")).usage
    with voice.experiment() as experiment:
        voice.synthesize("low high")
    assert 0 < experiment.usage.shots <= estimate.shots


def test_onnx_gives_the_same_frames_for_any_text_and_speed(voice, tmp_path):
    session = onnxruntime.InferenceSession(*qspeech.export(voice, "onnx", tmp_path / "a.onnx"))
    texts, speeds = ["low", "high mid low high", "mid low"], np.array([1, 0.7, 2], np.float32)
    symbols, _ = padded([torch.tensor(voice.symbol_numbers(text)) for text in texts])
    mel, frames = session.run(None, {"symbols": symbols.numpy(), "speed": speeds})
    for text, speed, own, count in zip(texts, speeds.tolist(), mel, frames, strict=True):
        expected = log_mel(voice.synthesize(text, speed=speed).utterances[0].frames)
        np.testing.assert_allclose(own[:count], expected, atol=1e-3)
    metadata = session.get_modelmeta().custom_metadata_map
    assert json.loads(metadata["alphabet"]) == voice.alphabet.symbols


@pytest.mark.parametrize("phonemes", [False, True])
def test_a_voice_in_another_script(phonemes, cli, tmp_path):
    table = corpora.tts(tmp_path / "data") / "metadata.csv"
    text = table.read_text().replace("low", "Низ").replace("mid", "тон").replace("high", "верх")
    table.write_text(text, encoding="utf-8")
    settings = AUDIBLE | {"phonemes": phonemes}
    with pytest.raises(InputError, match="--language"):
        qspeech.train("tts", table.parent, tmp_path / "run", **settings)
    run = qspeech.train("tts", table.parent, tmp_path / "run", language="RU", **settings)
    assert ("з" in run.alphabet.symbols) != phonemes
    assert words_in(run.synthesize("Верх низ").samples) == ["high", "low"]


def test_fine_tuning_keeps_the_embeddings_of_the_old_symbols(voice, folder, tmp_path):
    data = corpora.tts(tmp_path / "data")
    (data / "metadata.csv").write_text(
        "".join(f"clip-{n}|shoe{' shoe' * (n % 3)}{'!?.'[n // 3]}\n" for n in range(9))
    )
    run = qspeech.train("tts", data, tmp_path / "run", init=folder, epochs=1, learning_rate=1e-9)
    before, after = voice.model.embedding.weight, run.model.embedding.weight
    assert len(after) > len(before)
    torch.testing.assert_close(after[: len(before)], before)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"preset": "paper"}, "for tacotron and transformer"),
        ({"stop_loss": 2}, "means nothing"),
        ({"language": "xx"}, "language 'xx'"),
        ({"lowest_hz": 9000}, "below highest_hz"),
    ],
)
def test_settings_that_cannot_be_honoured(settings, message, corpus, tmp_path):
    with pytest.raises(InputError, match=message):
        qspeech.train("tts", corpus("tts"), tmp_path, **DURATION_VOICE | settings)


def test_a_transcript_that_cannot_fit_its_clip_is_named(tmp_path):
    table = corpora.tts(tmp_path / "data") / "metadata.csv"
    table.write_text(table.read_text().replace("\n", " and on" * 30 + "\n"))
    with pytest.raises(InputError, match="too short for their transcripts: clip-"):
        qspeech.train("tts", table.parent, tmp_path / "run", **DURATION_VOICE)


@pytest.mark.parametrize("model", ["tacotron", "transformer"])
def test_the_papers_models_learn_the_aligners_attention(model, corpus, tmp_path):
    options = corpora.PAPERS_VOICES[model] | {"preset": "laptop", "epochs": 1, "monotonic": False}
    plain, aligned = (
        qspeech.train(
            "tts", corpus("tts"), tmp_path / str(weight), **options, aligned_attention=weight
        )
        for weight in (0, 1)
    )
    # Untrained attention is nearly even over about 10 symbols.
    gap = aligned.folder.history()[0]["loss"] - plain.folder.history()[0]["loss"]
    assert gap == pytest.approx(np.log(10), abs=0.5)
    assert "ˈ" in aligned.alphabet.symbols
    with pytest.raises(InputError, match="no control of speed"):
        aligned.synthesize("low", speed=2)


@pytest.mark.parametrize("model", ["tacotron", "transformer"])
def test_monotonic_attention_learns_from_the_aligner_and_never_goes_back(model, corpus, tmp_path):
    options = corpora.PAPERS_VOICES[model] | {"preset": "laptop", "epochs": 2}
    with pytest.raises(InputError, match="give aligned_attention above 0"):
        qspeech.train("tts", corpus("tts"), tmp_path / "run", **options, aligned_attention=0)
    qspeech.train("tts", corpus("tts"), tmp_path / "run", **options)
    (said,) = qspeech.load(tmp_path / "run").synthesize("low high low high").utterances
    first_open = (said.alignment > 0).argmax(1)
    assert (np.diff(first_open) >= 0).all() and first_open[-1] > 0


def test_griffin_lim_is_as_good_as_torchaudios():
    def magnitudes(samples):
        window = torch.hann_window(1024)
        return torch.stft(samples[:15872], 1024, 256, window=window, return_complex=True).abs()

    wanted = magnitudes(torch.from_numpy(corpora.tone(700, hiss=0.05)))
    theirs = GriffinLim(1024, 32, hop_length=256, power=1)(wanted)
    ours, theirs = ((magnitudes(s) - wanted).norm() for s in (griffin_lim(wanted.T), theirs))
    assert ours < 1.2 * theirs < 0.2 * wanted.norm()


def hifi_gan(folder, **shape):
    """With random weights."""
    small = {"upsample_initial_channel": 16, "initializer_range": 0.1}
    model = transformers.SpeechT5HifiGan(transformers.SpeechT5HifiGanConfig(**small | shape))
    model.save_pretrained(folder)
    return model


def test_a_hifi_gan_gets_the_frames_of_its_own_feature_extractor(voice, cli, folder, tmp_path):
    model, samples = hifi_gan(tmp_path / "gan"), corpora.tone(700, hiss=0.1)
    theirs = transformers.SpeechT5FeatureExtractor()(audio_target=samples, sampling_rate=16000)
    theirs, ours = theirs.input_values[0][2:-2], voice.codec.encode(samples)[2:-2]
    np.testing.assert_allclose(log_mel(ours) / np.log(10), theirs, atol=1e-2)
    voice.vocoder = tmp_path / "gan"
    expected = model(torch.from_numpy(theirs)).detach()
    np.testing.assert_allclose(voice.vocode(ours), expected, atol=1e-3 * expected.abs().max())
    (said,) = voice.synthesize("low").utterances
    np.testing.assert_array_equal(said.samples, voice.vocode(said.frames))
    cli("synthesize", folder, "low", "-o", tmp_path / "a.wav", "--vocoder", tmp_path / "gan")


def test_a_hifi_gan_of_other_frames_is_refused(voice, trained, tmp_path):
    hifi_gan(tmp_path / "fast", sampling_rate=22050)
    hifi_gan(tmp_path / "usual")
    hifi_gan(tmp_path / "wide")
    transformers.SpeechT5FeatureExtractor(fmax=8000).save_pretrained(tmp_path / "wide")
    corpora.encoder().save_pretrained(tmp_path / "encoder")
    for run, name, message in [
        (voice, "fast", "rate 22050, not 16000"),
        (voice, "wide", "highest_hz 8000, not 7600"),
        (voice, "encoder", "a vocoder is a SpeechT5HifiGan"),
        (trained("tts"), "usual", "n_mels 80, not 16; lowest_hz 80, not 0"),
    ]:
        run.vocoder = tmp_path / name
        with pytest.raises(InputError, match=message):
            run.synthesize("low")
