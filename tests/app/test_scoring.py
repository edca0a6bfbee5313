import math

import numpy as np
import pytest
from scipy.stats import norm
from sklearn.metrics import roc_curve

import qspeech
from qspeech import InputError
from qspeech.analysis.metrics.detection import Curve, calibration, tandem_costs
from qspeech.spoof.tables import accuracy_by_source

KEYS = """\
S1 DF_E_1 mp3 vcc - bonafide notrim eval bonafide - - - -
S1 DF_E_2 ogg vcc - bonafide notrim eval bonafide - - - -
S2 DF_E_3 mp3 vcc A07 spoof notrim eval neural - - - -
S2 DF_E_4 ogg vcc A08 spoof notrim eval neural - - - -
S2 DF_E_5 ogg vcc A08 spoof notrim hidden_track neural - - - -
"""
SCORES = "DF_E_4 2.5\nDF_E_1 3\nDF_E_2 2\nDF_E_3 -1e0\n"


@pytest.fixture
def score(tmp_path):
    def call(scores=SCORES, keys=KEYS, **options):
        for name, text in (("scores", scores), ("keys", keys)):
            (tmp_path / name).write_bytes(text.encode())
        return qspeech.score(tmp_path / "scores", tmp_path / "keys", **options)

    return call


def gaussian_ratios(count, gap=2.0):
    """Perfectly calibrated scores of two unit Gaussians, `gap` apart."""
    quantiles = norm.ppf((np.arange(count) + 0.5) / count)
    return gap * quantiles + gap**2 / 2, gap * quantiles - gap**2 / 2


def test_gaussian_scores_give_the_analytic_figures():
    curve, threshold = Curve(*gaussian_ratios(20_000)), -math.log(1.9)
    assert curve.eer == pytest.approx(norm.cdf(-1), abs=1e-4)
    bayes = 1.9 * norm.cdf(threshold, 2, 2) + norm.sf(threshold, -2, 2)
    assert (curve.min_dcf, curve.act_dcf) == pytest.approx((bayes, bayes), abs=1e-3)
    assert curve.cllr == pytest.approx(
        norm(2, 2).expect(lambda s: np.logaddexp(0, -s)) / math.log(2), abs=1e-3
    )
    low, high = curve.eer_interval(500)
    assert (high - low) / 2 == pytest.approx(
        1.96 * math.sqrt(curve.eer * (1 - curve.eer) / 40_000), rel=0.2
    )
    assert calibration(*(3 * s + 6 for s in gaussian_ratios(20_000))) == pytest.approx(
        (1 / 3, -2), abs=0.02
    )


@pytest.mark.parametrize("seed", range(10))
def test_tied_scores_match_scikit_learns_curve(seed):
    rng = np.random.default_rng(seed)
    real, fake = rng.integers(1, 5, 60), rng.integers(0, 4, 90)
    false_alarm, hit, _ = roc_curve([1] * 60 + [0] * 90, [*real, *fake])
    assert Curve(real, fake).eer == pytest.approx(np.interp(0, false_alarm + hit - 1, false_alarm))


def test_extreme_cases():
    assert Curve(np.zeros(3), np.zeros(50)).eer == 0.5
    assert Curve(np.zeros(3), np.ones(2)).eer == 1
    perfect = Curve(np.array([4.0, 5]), np.array([1.0, 2]))
    assert (perfect.eer, perfect.threshold, perfect.eer_interval(9)) == (0, 3, [0, 0])


def test_tandem_costs_by_hand():
    # At its threshold of 1, the verifier accepts all targets, 1 of 4 impostors and half the spoofs.
    verifier = np.array([1.0, 5, 6, 7]), np.array([-3.0, -2, -1, 2]), np.array([0.0, 9])
    found = tandem_costs(Curve(np.array([2.0, 3]), np.array([0.0, 1, 1.5, 4])), *verifier)
    c0, c2 = 0.0095 * 10 * 0.25, 0.05 * 10 * 0.5
    assert found == pytest.approx((0.25, 0.25, (c0 + c2 / 4) / (c0 + c2)))


def test_breakdowns_and_subsets(score):
    found = score()
    assert [found[key] for key in ("subset", "bonafide", "spoof", "eer")] == ["eval", 2, 2, 0.5]
    assert found["by_attack"]["A07"]["eer"] == 0
    assert [(p["bonafide"], p["spoof_accuracy"]) for p in found["by_attack"].values()] == [
        (2, 1),
        (2, 0),
    ]
    assert {name: part["eer"] for name, part in found["by_codec"].items()} == {"mp3": 0, "ogg": 1}
    assert found["by_source"]["vcc"]["bonafide_accuracy"] == 0.5
    assert score(SCORES + "DF_E_5 0", subset="all")["spoof"] == 3
    with pytest.raises(InputError, match="choose from eval, hidden, all"):
        score(subset="progress")


@pytest.mark.parametrize(
    "scores",
    [
        "\ufeffMy system, run 2\r\n\r\nFilename\tCM-Score\r\n"
        + SCORES.replace(" ", ".FLAC\t").replace("\n", "\r\n"),
        SCORES.replace(" ", " A07 spoof  ").replace("\n", "\r"),
        "score;file;\n2.5;DF_E_4;\n3;DF_E_1;\n;;\n2;DF_E_2;\n-1;DF_E_3;",
        '"DF_E_4", "2.5"\n"DF_E_1", "3"\n"DF_E_2", "2"\n"DF_E_3", "-1"',
    ],
)
def test_score_files_as_people_save_them(score, scores):
    assert score(scores) == score()


@pytest.mark.parametrize(
    "keys",
    [
        "S DF_E_1 - - bonafide\nS DF_E_2 - - bonafide\nS DF_E_3 - A1 spoof\nS DF_E_4 - A1 spoof",
        "".join(
            f"S DF_E_{n} alaw ita {'A1 spoof' if n > 2 else 'bonafide bonafide'} notrim eval\n"
            for n in range(1, 5)
        ),
        "".join(
            f"E DF_E_{n} M C05 2 E_0 AC1 {'A26 spoof' if n > 2 else 'bonafide bonafide'} -\n"
            for n in range(1, 5)
        ),
        'Export\n\nLabel ,Speaker,File\nBona-Fide,"Doe, J",DF_E_1.wav\n'
        "real,Al B,DF_E_2.wav\nFAKE,Al B,DF_E_3.wav\nspoof.,C,DF_E_4.wav",
    ],
)
def test_every_layout_of_keys(score, keys):
    assert score(keys=keys)["cllr"] == score()["cllr"]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (
            {"scores": SCORES.replace("DF_E_2 2\n", "")},
            "no score for 1 trials of subset 'eval': DF_E_2",
        ),
        ({"scores": SCORES + "DF_E_1.wav 0"}, "more than once: DF_E_1"),
        ({"scores": SCORES.replace("2.5", "NaN")}, r"'NaN' for DF_E_4 \(line 1\)"),
        ({"scores": "DF_E_4;2,5\nDF_E_1;3\nDF_E_2;2\nDF_E_3;-1"}, "DF_E_4"),
        ({"scores": ""}, "a trial and its score"),
        (
            {"keys": KEYS.replace("bonafide notrim", "bonafid notrim", 1)},
            "line 1: the label 'bonafid'",
        ),
        ({"keys": "DF_E_1 bonafid\nDF_E_2 bonafide\nDF_E_3 spoof"}, "bonafid"),
        ({"keys": "file,label\nDF_E_1,0\nDF_E_2,1"}, "ambiguous"),
        ({"keys": "DF_E_1 spoof\nDF_E_2 spoof"}, "all of one kind"),
    ],
)
def test_nothing_is_guessed(score, files, message):
    with pytest.raises(InputError, match=message):
        score(**files)


LABEL_LAST = "filename,{},label\n" + "".join(f"DF_E_{n},0.5,{int(n < 3)}\n" for n in range(1, 5))


def test_the_score_is_the_column_that_is_named_and_never_just_the_last(score):
    assert score(LABEL_LAST.format("logit"))["eer"] == 0.5
    with pytest.raises(InputError, match=r"2: 'output'.*--columns score="):
        score(LABEL_LAST.format("output"))
    assert score(LABEL_LAST.format("output"), columns="score=output")["eer"] == 0.5
    headless = LABEL_LAST.partition("\n")[2]
    with pytest.raises(InputError, match="2 columns that could be the score"):
        score(headless)
    assert score(headless, columns={"score": 2})["eer"] == 0.5


@pytest.mark.parametrize("folder", ["eval/flac/", "C:\\data\\"])
def test_trials_may_be_paths(score, folder):
    paths = "".join(folder + line.replace(" ", ".flac ") for line in SCORES.splitlines(True))
    assert score(paths) == score()
    with pytest.raises(InputError, match="more than once: DF_E_1"):
        score(paths + "other/DF_E_1.flac 0")


def test_reversed_scores_are_pointed_out_and_can_be_flipped(score, capsys):
    backwards = "DF_E_1 0\nDF_E_2 0\nDF_E_3 1\nDF_E_4 1"
    assert score(backwards)["eer"] == 1
    assert "look reversed" in (said := capsys.readouterr().err) and "--reverse" in said
    assert score(backwards, reverse=True)["eer"] == 0
    assert not capsys.readouterr().err


def test_the_columns_of_the_keys_can_be_named(score):
    keys = "clip,truth\nDF_E_1,real\nDF_E_2,real\nDF_E_3,fake\nDF_E_4,fake"
    with pytest.raises(InputError, match="'clip'"):
        score(keys=keys)
    assert score(keys=keys, key_columns="path=clip,label=truth")["cllr"] == score()["cllr"]


def test_the_verifier_files_of_2021_give_the_cost_of_their_subset(score, tmp_path):
    eval_scores = {"target": [1.0, 5, 6, 7], "nontarget": [-3.0, -2, -1, 2], "spoof": [0.0, 9]}
    trials = [(key, value, "eval") for key, values in eval_scores.items() for value in values]
    trials += [("target", -50, "progress"), ("spoof", 50, "hidden_track")]
    names = [f"LA_01-alaw LA2021-LA_E_{number}" for number in range(len(trials))]
    files = {
        "2019": [f"bonafide {key} {value}" for key, value, subset in trials if subset == "eval"],
        "2021": [f"{name} {trial[1]}" for name, trial in zip(names, trials, strict=True)],
        "asv": [
            f"{n} alaw ita_tx - {t[0]} notrim {t[2]}" for n, t in zip(names, trials, strict=True)
        ],
    }
    files["other order"] = files["2021"][::-1]
    for name, lines in files.items():
        (tmp_path / name).write_text("\n".join(lines))
    keys = tmp_path / "asv"
    found = score(asv_scores=tmp_path / "2021", asv_keys=keys)
    assert found == score(asv_scores=tmp_path / "2019") and found["asv_eer"] == 0.25
    for options, message in [
        ({"asv_scores": tmp_path / "2021"}, "--asv-keys"),
        ({"asv_scores": tmp_path / "other order", "asv_keys": keys}, "in that order"),
        ({"asv_keys": keys}, "give asv_scores too"),
    ]:
        with pytest.raises(InputError, match=message):
            score(**options)


def test_the_voice_conversion_challenges_are_one_source(score):
    keys = KEYS.replace("mp3 vcc", "mp3 vcc2018").replace("ogg vcc", "ogg vcc2020")
    keys += "S3 DF_E_6 mp3 asvspoof - bonafide notrim eval bonafide - - - -\n"
    keys += "S3 DF_E_7 mp3 asvspoof A09 spoof notrim eval neural - - - -\n"
    assert accuracy_by_source(score(SCORES + "DF_E_6 9\nDF_E_7 -9", keys)) == {
        "asvspoof: real accuracy": (1, 1),
        "asvspoof: fake accuracy": (1, 1),
        "VCC: real accuracy": (1, 2),
        "VCC: fake accuracy": (1, 2),
    }
