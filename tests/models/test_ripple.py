"""The ripple of a clip's mean spectrum, as a detector hears it."""

import torch
from torch.testing import assert_close

from qspeech_models import SpoofDetector, padded
from qspeech_models._detector import spectral_ripple
from tests import corpora


def test_a_faint_steady_tone_stands_out_and_a_loud_moving_one_does_not():
    time, lengths = torch.arange(48000) / 16000, torch.tensor([48000])
    steady = 0.1 * torch.sin(2 * torch.pi * 2750 * time)
    moving = torch.sin(2 * torch.pi * (1000 + 100 * time) * time)
    clip = (torch.randn(48000) + steady + moving)[None]
    (ripple,) = spectral_ripple(clip, lengths)
    hertz = (40 + torch.arange(len(ripple))) * 16000 / 2048
    assert hertz[ripple.argmax()] == 2750
    assert ripple[hertz < 2000].max() < 4 < ripple.max()
    assert_close(spectral_ripple(clip / 100, lengths)[0], ripple, atol=1e-3, rtol=0)


def test_the_lower_odds_count_whether_a_clip_is_alone_or_in_a_batch():
    model = SpoofDetector(corpora.encoder(), [1, 2], size=8, ripple=True).double().eval()
    clips = [torch.randn(length).double() for length in (900, 2600, 9000, 5000, 4000, 7000)]
    batch = padded([*clips, torch.zeros(3000).double()])
    of_head = model(*model.features(*batch))
    assert_close(model(*batch), of_head)
    model.ripple.weight.normal_()
    model.ripple.bias.add_(of_head.diff().mean().item() - model.ripple(*batch).median())
    together = model(*batch)
    assert_close(together.diff()[:, 0], of_head.diff()[:, 0].minimum(model.ripple(*batch)))
    assert_close(together[:-1], torch.cat([model(clip[None]) for clip in clips]))
    assert 0 < (together != of_head).sum() < 7
