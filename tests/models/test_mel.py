"""The networks on log-mel frames, and Whisper's encoder on short clips."""

import pytest
import torch
import torchaudio
from torch.testing import assert_close
from transformers import WhisperFeatureExtractor

from qspeech_layers import CircuitModule
from qspeech_models import EncoderClassifier, MelClassifier, MelRecogniser, padded
from qspeech_models._log_mel import Distortion, LogMel
from tests import corpora


@pytest.mark.parametrize(("rate", "n_fft"), [(8000, 256), (16000, 512), (22050, 1024)])
def test_frames_are_torchaudios_at_any_loudness(rate, n_fft):
    waveforms, sizes = torch.randn(40, rate), (round(rate / 40), round(rate / 100))
    theirs = torchaudio.transforms.MelSpectrogram(
        rate, n_fft, *sizes, 40, n_mels=40, pad_mode="constant"
    )
    power = theirs(waveforms)
    expected = (power / power.mean((1, 2), keepdim=True) + 1e-5).log()
    for gain in (1, 1e-3):
        frames, counts = LogMel(rate, 40)(gain * waveforms)
        assert_close(frames, expected, atol=1e-3, rtol=0)
        assert counts.tolist() == [power.shape[-1]] * 40
    centred = LogMel(rate, 40, centre=True)(waveforms)[0]
    assert_close(centred, expected - expected.mean(2, keepdim=True), atol=1e-3, rtol=0)


def test_a_stretch_moves_each_frame_and_keeps_the_last():
    values = torch.zeros(200, 8, 100)
    values[:, :, 80] = 1
    warped, frames = Distortion(warp=0.2, masks=0.0)(values, torch.full((200,), 100))
    assert 80 <= frames.min() < 85 and 115 < frames.max() <= min(120, warped.shape[-1])
    assert (warped.sum(1).argmax(1) - 0.8 * frames).abs().max() <= 3


def test_with_layer_norm_a_clip_is_heard_alike_in_training_and_after():
    model, clips = MelRecogniser(3, channels=8, stem_blocks=1, norm="layer"), torch.randn(3, 8000)
    assert_close(model(clips)[0][:1], model.eval()(clips[:1])[0])


@pytest.mark.parametrize(("steps_a_second", "norm"), [(25, "batch"), (50, "layer")])
def test_a_clips_result_does_not_depend_on_its_padding(steps_a_second, norm):
    clips = [torch.randn(length) for length in (8000, 8161, 9333, 20_000)]
    options = {
        "channels": 8,
        "stem_blocks": 1,
        "norm": norm,
        "steps_a_second": steps_a_second,
        "warp": 0.2,
        "masks": 0.2,
    }
    classifier, recogniser = MelClassifier(3, **options), MelRecogniser(3, **options)
    for model in (classifier, recogniser):
        model(*padded(clips))
        model.eval()
    waveforms, lengths = padded(clips)
    waveforms[0, 8000:] = 1
    logits, steps = recogniser(waveforms, lengths)
    for row, clip in enumerate(clips):
        assert_close(classifier(waveforms, lengths)[row], classifier(clip[None])[0])
        assert_close(logits[row, : steps[row]], recogniser(clip[None])[0][0])
        assert abs(steps[row] - len(clip) / 16000 * steps_a_second) <= 1.01


def test_the_twin_has_no_circuits_and_about_as_many_weights():
    quantum, twin = MelClassifier(10, n_circuits=8), MelClassifier(10, classical=True)
    counts = [
        sum(isinstance(m, CircuitModule) for m in model.modules()) for model in (quantum, twin)
    ]
    sizes = [sum(p.numel() for p in model.parameters()) for model in (quantum, twin)]
    assert counts == [4, 0] and sizes[0] == pytest.approx(sizes[1], rel=0.02)


@pytest.mark.parametrize("n_mels", [80, 128])
def test_whispers_features_are_those_of_transformers(n_mels):
    encoder, samples = corpora.whisper(n_mels).get_encoder().eval(), corpora.tone(440, 30)
    frames = WhisperFeatureExtractor(n_mels)(samples, sampling_rate=16000, return_tensors="pt")
    expected = encoder(frames.input_features, output_hidden_states=True)
    model = EncoderClassifier(2, encoder, [1, 2], normalise=False).eval()
    found, count = model.features(torch.from_numpy(samples)[None])
    assert count.tolist() == [1500]
    both = torch.stack([expected.hidden_states[1], expected.last_hidden_state], 2)
    assert_close(found, both, atol=2e-3, rtol=0)
    longer, count = model.features(torch.randn(2, 16000 * 31), torch.tensor([16000 * 31, 8321]))
    assert longer.shape[1] == 1550 and count.tolist() == [1550, 26]


def test_a_standardised_embedding_reaches_the_circuits_whatever_the_features_offset():
    model = EncoderClassifier(2, corpora.whisper().get_encoder(), size=8, standardise=True)
    features = 1000 + torch.randn(16, 10, 1, model.reduce.in_features)
    model(features, torch.full((16,), 10))[:, 0].square().sum().backward()
    assert model.reduce.weight.grad.any()
