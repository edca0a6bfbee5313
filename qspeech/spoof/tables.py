"""A detector's figures as tables."""

from dataclasses import replace
from typing import Any

from ..task.metrics import Metric, result_table
from ..terminal.table import Table

_RATE = Metric.rate("")
METRICS = {
    "protocol": Metric("Keys", ""),
    "subset": Metric("Subset", ""),
    "bonafide": Metric("Bona fide trials", ","),
    "spoof": Metric("Spoof trials", ","),
    "eer": Metric.rate("EER", higher_is_better=False),
    "eer_of_length": Metric.rate("EER of clip length alone"),
    "eer_of_leading_silence": Metric.rate("EER of leading silence alone"),
    "asv_eer": Metric("Verifier's EER", ".5%"),
    "min_tdcf_2019": Metric("min t-DCF, 2019 form", ".6f"),
    "min_tdcf_2021": Metric("min t-DCF, 2021 form", ".6f"),
    "min_dcf": Metric("minDCF", ".6f", higher_is_better=False, least=0, most=1),
    "act_dcf": Metric("actDCF", ".6f", higher_is_better=False, least=0),
    "cllr": Metric("Cllr", ".6f", higher_is_better=False, least=0),
}


def result_tables(result: dict[str, Any]) -> list[Table]:
    """What `evaluate` or `score` returned."""
    # The challenges publish this many digits, so a single result can be checked against theirs.
    tables = [result_table(result, METRICS | {"eer": replace(METRICS["eer"], spec=".5%")})]
    for key in (key for key in result if key.startswith("by_")):
        tag = key.removeprefix("by_")
        headings = [tag.title(), "Bona fide", "Spoof", "EER", "Real accuracy", "Fake accuracy"]
        rates = "eer", "bonafide_accuracy", "spoof_accuracy"
        rows = [
            [
                name,
                f"{part['bonafide']:,}",
                f"{part['spoof']:,}",
                *(_RATE.show(part[r]) for r in rates),
            ]
            for name, part in result[key].items()
        ]
        note = "Accuracies are at the pooled EER's threshold."
        tables.append(Table(f"By {tag}", headings, rows, note))
    return tables


def accuracy_by_source(result: dict[str, Any]) -> dict[str, tuple[float, int]]:
    """Wang, Du and Gao's Table 2: the clips that are right at the pooled threshold, of how many.

    The Voice Conversion Challenges of 2018 and 2020 count as one source.
    """
    found: dict[str, tuple[float, int]] = {}
    for source, part in result.get("by_source", {}).items():
        name = "VCC" if source.lower().startswith("vcc") else source
        for key, kind in (("bonafide", "real"), ("spoof", "fake")):
            if count := part[key]:
                right, total = found.get(heading := f"{name}: {kind} accuracy", (0, 0))
                found[heading] = right + part[f"{key}_accuracy"] * count, total + count
    return found
