from unittest.mock import patch

import pytest
import torch
from scipy.stats import geom
from torch.testing import assert_close

from qspeech_core import CircuitError, Noise
from qspeech_layers import QConv1d, apply_control, set_backend
from qspeech_models import (
    M5,
    QM5,
    MelClassifier,
    QTacotron,
    QTransformerTTS,
    SpoofDetector,
    Tacotron,
    TransformerTTS,
    padded,
)
from qspeech_models._pointer import Pointer, Track
from tests.corpora import encoder

SYNTHESIZERS = {
    "Tacotron": lambda: Tacotron(9, 6, 8, 2, 4),
    "QTacotron": lambda: QTacotron(9, 6, 8, 2, 4),
    "TransformerTTS": lambda: TransformerTTS(9, 6, 8, 2, heads=2),
    "QTransformerTTS": lambda: QTransformerTTS(9, 6, 8, 2, heads=2, head_blocks=True),
    "monotonic QTacotron": lambda: QTacotron(9, 6, 8, 2, 4, monotonic=True),
    "monotonic QTransformerTTS": lambda: QTransformerTTS(9, 6, 8, 2, heads=2, monotonic=True),
}
MONOTONIC = [name for name in SYNTHESIZERS if "monotonic" in name]
TEXTS = [torch.tensor([3, 4, 5]), torch.tensor([8, 2, 2, 7, 6, 5, 1])]


def test_m5_has_the_published_shape():
    # torchaudio's tutorial prints 26,915 parameters for this network on 35 words.
    assert sum(parameter.numel() for parameter in M5(35).parameters()) == 26_915


def test_qm5_is_quantum_where_it_is_asked_to_be():
    def quantum(model):
        return [isinstance(block[0], QConv1d) for block in model.blocks]

    assert quantum(QM5()) == [False, False, True, True]
    model = QM5(5, [1, 4], kernel_size=8, n_qubits=8).eval()
    assert quantum(model) == [True, False, False, True]
    x = torch.randn(2, 8000)
    assert_close(model(x[:, None]), model(0.01 * x))


def in_use(name):
    """A model whose batch norms no longer map zero to zero, so that leaked padding shows."""
    model = SYNTHESIZERS[name]().double()
    model(*padded(TEXTS), torch.randn(2, 8, 6).double() + 1, torch.tensor([8, 8]))
    return model.eval()


@pytest.mark.parametrize("name", SYNTHESIZERS)
@torch.no_grad()
def test_cached_decoding_equals_uncached(name):
    model, text = in_use(name), padded(TEXTS)
    stepwise, stopped = model.infer(*text, 12, until_cap=True)
    assert not stopped.any()
    assert_close(model(*text, stepwise.coarse, stepwise.lengths), stepwise)


@pytest.mark.parametrize("name", SYNTHESIZERS)
@torch.no_grad()
def test_a_sentence_is_the_same_alone_and_in_a_padded_batch(name):
    model = in_use(name)
    together, _ = model.infer(*padded(TEXTS), torch.tensor([6, 14]), until_cap=True)
    alone, _ = model.infer(*padded(TEXTS[:1]), 6, until_cap=True)
    assert together.lengths.tolist() == [6, 14]
    assert_close(together.mel[:1, :6], alone.mel)
    assert not together.mel[0, 6:].any() and not together.attention[0, ..., 3:].any()


@pytest.mark.parametrize("name", MONOTONIC)
@torch.no_grad()
def test_a_monotonic_voice_is_trained_on_what_it_does_when_it_speaks(name):
    model, text = in_use(name), padded([torch.randint(1, 9, (n,)) for n in (30, 90)])
    with patch.object(Track, "so_far", autospec=True, side_effect=Track.so_far) as so_far:
        free, _ = model.infer(*text, 12, until_cap=True)
    places = so_far.call_args.args[0].places[:, -12:]
    assert places[0].max() < 30 and len(places[1].unique()) > 3
    durations = torch.stack([torch.bincount(row, minlength=90) for row in places])
    assert_close(model(*text, free.coarse, free.lengths, durations), free)
    assert not torch.allclose(
        model(*text, free.coarse, free.lengths, durations.roll(1, 1)).mel, free.mel
    )
    # No step may look behind the symbol on which the one before it ended.
    behind = torch.arange(90) < places[:, 1:-1:2, None]
    assert not (free.attention[:, :, 1:] * behind[:, None]).any()


@pytest.mark.parametrize("stays", [0.3, 0.6, 0.9])
@torch.no_grad()
def test_a_symbol_lasts_the_median_of_its_geometric_distribution(stays):
    pointer = Pointer(2, 1)
    pointer.to_advances.weight.zero_()
    pointer.to_advances.bias.copy_(torch.tensor([stays, 1 - stays, *[0] * 11]).log())
    track = Track(pointer, torch.zeros(1, 4, 2), torch.ones(1, 4, dtype=torch.bool), None)
    for _ in range(30):
        track.chosen(track.so_far(1), torch.ones(1, 1, 1, 4))
    durations = torch.bincount(track.places[0, -30:]).tolist()
    assert durations[1:3] == [geom(1 - stays).median()] * 2 and len(durations) == 4


@pytest.mark.parametrize("name", ["QTacotron", "QTransformerTTS"])
@torch.no_grad()
def test_synthesis_on_noisy_aer_equals_native(name):
    model, found = in_use(name), []
    for backend in ("aer", "native"):
        with set_backend(model, backend, noise=Noise(depolarizing_2q=0.05)):
            found.append(model.infer(*padded(TEXTS[:1]), 4, until_cap=True)[0].mel)
    assert_close(*found)
    assert not torch.allclose(found[0], model.infer(*padded(TEXTS[:1]), 4, until_cap=True)[0].mel)


@pytest.mark.parametrize("kind", ["wavlm", "wav2vec2", "hubert"])
@pytest.mark.parametrize("large", [True, False])
@torch.no_grad()
def test_a_clip_scores_the_same_beside_a_much_longer_one(kind, large):
    model = SpoofDetector(encoder(kind, large), [0, 1, 2], size=8).double().eval()
    clips = [torch.randn(n).double() + 0.5 for n in (2000, 30_000, 2000)]
    assert_close(model(*padded(clips)), torch.cat([model(clip[None]) for clip in clips]))


@torch.no_grad()
def test_the_last_layer_of_a_large_encoder_is_the_normalised_one():
    model, x = SpoofDetector(encoder(), normalise=False).eval(), torch.randn(1, 2000)
    assert_close(model.features(x)[0][:, :, 0], model.encoder(x).last_hidden_state)


def test_the_classical_control_of_the_transformer_is_its_twin():
    control = apply_control(QTransformerTTS(9, 6, 8, heads=2, head_blocks=True), "classical").eval()
    twin = TransformerTTS(9, 6, 8, heads=2).eval()
    twin.load_state_dict(control.state_dict())
    batch = *padded([torch.arange(1, 5)]), *padded([torch.randn(7, 6)])
    torch.testing.assert_close(control(*batch).mel, twin(*batch).mel)


def test_a_twin_refuses_what_its_quantum_model_does():
    with pytest.raises(TypeError, match="chanels"):
        MelClassifier(3, classical=True, chanels=128)
    with pytest.raises(CircuitError, match="even"):
        Tacotron(9, size=7)
