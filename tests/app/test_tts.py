import math

import numpy as np
import pytest

import qspeech
from qspeech.analysis.metrics.distortion import mel_cepstral_distortion, warped_distance
from qspeech.data import Corpus
from qspeech.data.audio import read_audio
from qspeech.data.clips import Clip
from qspeech.data.splits import Splitter
from qspeech.tts.recognition import error_rate, word_errors
from qspeech.tts.run import TtsRun
from qspeech.tts.spectrogram import MelCodec
from tests import corpora
from tests.corpora import PITCHES


def split_by_text(clips):
    return Splitter(TtsRun.target).splits(Corpus(clips))


def word_error_rate(references, transcripts):
    return error_rate(word_errors(references, transcripts))


def test_the_split_at_ljspeechs_size():
    clips = [Clip(str(n), None, f"text {n % 13000}") for n in range(13100)]
    splits = split_by_text(clips)
    assert {name: len(part) for name, part in splits.items()} == {
        "train": 12600,
        "test": 400,
        "validation": 100,
    }
    assert splits == split_by_text(clips[::-1])
    assert not {clip.label for clip in splits["train"]} & {clip.label for clip in splits["test"]}


def test_word_error_rate():
    assert word_error_rate(["four two zero", "one one"], ["4-20.", "One won"]) == pytest.approx(
        1 / 5
    )
    assert word_error_rate(["forty two apples"], ["42 Apples!"]) == 0


def test_word_error_rate_in_other_scripts():
    assert word_errors(["привет, мир"], ["Привет миф!"], "ru").tolist() == [[1, 2]]
    assert word_errors(["你好世界"], ["你好，世间。"], "cmn").tolist() == [[1, 4]]


def test_distortion_ignores_tempo_and_loudness_and_has_its_unit():
    mel = np.random.default_rng(0).normal(size=(20, 40))
    assert mel_cepstral_distortion(mel, mel.repeat(2, 0) + 3) == pytest.approx(0, abs=1e-9)
    # A log spectrum of 2c·cos(kω) has the one cepstral coefficient c.
    ripple = 2 * 0.1 * np.cos(3 * np.pi * (np.arange(40) + 0.5) / 40)
    assert mel_cepstral_distortion(mel[:1], mel[:1] + ripple) == pytest.approx(
        0.1 * 10 * math.sqrt(2) / math.log(10)
    )
    assert warped_distance(np.array([[1.0, 2, 9], [9, 9, 3]])) == pytest.approx(
        (2 * 1 + 2 + 2 * 3) / 5
    )


def test_the_vocoder_gives_back_the_pitch():
    codec = MelCodec(16000, 80)
    samples = codec.decode(codec.encode(corpora.tone(700, seed=1)))[:16000]
    assert abs(np.fft.rfft(samples)).argmax() == pytest.approx(
        abs(np.fft.rfft(corpora.tone(700, seed=1))).argmax(), abs=25
    )


@pytest.mark.parametrize("model", ["tacotron", "transformer"])
def test_train_evaluate_and_synthesize(model, cli, corpus, tmp_path, deaf_recogniser):
    qspeech.train("tts", corpus("tts"), tmp_path / "run", **corpora.PAPERS_VOICES[model])
    found = cli("evaluate", tmp_path / "run", "--out", tmp_path / "samples", "--json")
    assert found["clips"] == 1 and found["mcd"] > 0
    assert sorted(path.suffix for path in (tmp_path / "samples").iterdir()) == [".png", ".wav"]
    assert "generated speech" in cli(
        "synthesize", tmp_path / "run", "Low. High!", "-o", tmp_path / "a.wav"
    )
    assert len(read_audio(tmp_path / "a.wav", 16000)) > 4000


def test_the_rate_is_of_the_generated_speech_and_the_floor_of_the_reference(
    trained, monkeypatch, tmp_path
):
    def by_pitch(self, speech, rate):
        """The word whose pitch is the loudest in each half, or nothing for silence."""
        for samples in speech:
            halves = np.array_split(samples, 2) if samples.std() > 1e-3 else []
            peaks = [abs(np.fft.rfft(half)).argmax() * rate / len(half) for half in halves]
            yield " ".join(min(PITCHES, key=lambda word: abs(PITCHES[word] - p)) for p in peaks)

    def says_low(texts, speed):
        frames = run.codec.encode(corpora.tone(PITCHES["low"], 0.5))
        return [(frames, np.ones((1, 1)), True)] * len(texts)

    monkeypatch.setenv("QSPEECH_CACHE", str(tmp_path))
    monkeypatch.setattr("qspeech.tts.recognition.Recogniser.transcribe", by_pitch)
    run = trained("tts")
    run.generate = says_low
    found = run.evaluate(split="train")
    words = " ".join(clip.label for clip in run.evaluation_clips(split="train")).split()
    assert found["wer"] == pytest.approx(1 - words.count("low") / len(words))
    assert found["wer_floor"] < 0.15 < 0.5 < found["wer"]


def test_decoding_ends_and_says_when_it_hit_its_cap(trained, capsys):
    run = trained("tts")
    run.model.to_stop.bias.data.fill_(-99)
    speech = run.synthesize("low")
    # The cap is a second, and a fifth of one for each letter and for the start and the end.
    assert not speech.stopped and len(speech.samples) == 2 * speech.rate
    assert "hit its cap" in capsys.readouterr().err
    run.model.to_stop.bias.data.fill_(99)
    assert run.synthesize("low").stopped
