"""Results as tables of text, which the terminal, LaTeX and the web page all show."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass
class Table:
    title: str
    headings: Sequence[str]
    rows: list[list[str]]
    note: str = ""


def percent(rate: float | None) -> str:
    return "–" if rate is None else f"{rate:.2%}"


def _span(interval: Sequence[float] | None, form: str = ".2%") -> str:
    return "–" if interval is None else f"{interval[0]:{form}} to {interval[1]:{form}}"


def described(options: dict[str, Any]) -> str:
    return ", ".join(f"{name}={value}" for name, value in options.items())


_count, _cost = "{:,}".format, "{:.6f}".format
FIGURES: dict[str, tuple[str, Callable[[Any], str]]] = {
    "split": ("Split", str),
    "subset": ("Subset", str),
    "clips": ("Clips", _count),
    "bonafide": ("Bona fide trials", _count),
    "spoof": ("Spoof trials", _count),
    "accuracy": ("Accuracy", percent),
    "accuracy_interval": ("95% interval", _span),
    "eer": ("EER", "{:.5%}".format),
    "eer_interval": ("95% interval", _span),
    "eer_of_length": ("EER of clip length alone", percent),
    "eer_of_leading_silence": ("EER of leading silence alone", percent),
    "asv_eer": ("Verifier's EER", "{:.5%}".format),
    "min_tdcf_2019": ("min t-DCF, 2019 form", _cost),
    "min_tdcf_2021": ("min t-DCF, 2021 form", _cost),
    "min_dcf": ("minDCF", _cost),
    "act_dcf": ("actDCF", _cost),
    "cllr": ("Cllr", _cost),
    "wer": ("Word error rate", percent),
    "wer_floor": ("Floor: reference through the vocoder", percent),
    "mcd": ("Mel-cepstral distortion", "{:.2f} dB".format),
    "failures_to_stop": ("Failures to stop", _count),
    "real_time_factor": ("Real-time factor", "{:.3f}".format),
    "recogniser": ("Recogniser", str),
}


def backend_line(result: dict[str, Any]) -> str:
    """How a result's circuits were run."""
    parts = [result["backend"]]
    if result.get("qpu"):
        parts.append(f"{'simulated device' if result['simulated'] else 'device'} {result['qpu']}")
    if result.get("noise"):
        parts.append(described(result["noise"]))
    if "shots" in result:
        parts.append(f"{result['shots']:,} shots" if result["shots"] else "exact")
    if result.get("mitigate"):
        parts.append(f"mitigated ({', '.join(result['mitigate'])})")
    if result.get("surrogate"):
        parts.append(
            f"surrogate (largest error on executed rows {result['surrogate_error'] or 0:.3f})"
        )
    return ", ".join(parts)


def result_tables(result: dict[str, Any]) -> list[Table]:
    """What `evaluate` or `score` returned."""
    rows = [
        [name, show(result[key])]
        for key, (name, show) in FIGURES.items()
        if result.get(key) is not None
    ]
    if "backend" in result:
        rows.append(["Backend", backend_line(result)])
    if "usage" in result:
        rows.append(
            ["Used", ", ".join(f"{count:,} {what}" for what, count in result["usage"].items())]
        )
    tables = [Table("Result", (), rows)]
    for key in (key for key in result if key.startswith("by_")):
        headings = [key[3:].title(), "Bona fide", "Spoof", "EER", "Real accuracy", "Fake accuracy"]
        rates = "eer", "bonafide_accuracy", "spoof_accuracy"
        rows = [
            [
                name,
                _count(part["bonafide"]),
                _count(part["spoof"]),
                *(percent(part[rate]) for rate in rates),
            ]
            for name, part in result[key].items()
        ]
        tables.append(
            Table(f"By {key[3:]}", headings, rows, "Accuracies are at the pooled EER's threshold.")
        )
    return tables


def comparison_table(result: dict[str, Any]) -> Table:
    rows = []
    for row in result["rows"]:
        cells = [
            described(row["settings"] | row["evaluation"]),
            row["model"],
            str(len(row["seeds"])),
        ]
        if not row["seeds"]:
            rows.append([*cells, "failed", *[""] * 7])
            continue
        counts, gap = row["parameters"], row.get("difference")
        cells += [percent(row["mean"]), _span(row["interval"])]
        cells += [
            "" if gap is None else f"{gap:+.2%}",
            "" if gap is None else _span(row["difference_interval"], "+.2%"),
        ]
        cells += [
            row.get("verdict", ""),
            _count(counts["total"]),
            f"{counts['circuit']:,} ({counts['inactive']:,})",
        ]
        rows.append([*cells, f"{row['seconds']:,.0f} s"])
    headings = [
        "Settings",
        "Model",
        "Seeds",
        FIGURES[result["metric"]][0],
        "95% interval",
        "Quantum − this",
    ]
    headings += ["95% interval", "Verdict", "Parameters", "In circuits (inactive)", "Training"]
    skip = int(not any(row[0] for row in rows))
    return Table(
        f"{result['task']}: {result['clips']:,} {result['split']} clips",
        headings[skip:],
        [row[skip:] for row in rows],
        "Intervals are Student's, over seeds; differences are paired by seed. They leave out the "
        "test set's own sampling error, and are not corrected for the number of rows.",
    )


def circuit_table(circuit: dict[str, Any]) -> Table:
    """One of the circuits that `inspect` returned."""
    rows = (
        [["Layers (circuits in each)", described(circuit["layers"])]] if "layers" in circuit else []
    )
    rows.append(["Qubits, weights", f"{circuit['n_qubits']}, {circuit['n_weights']}"])
    rows.append(["Depth, two-qubit gates", f"{circuit['depth']}, {circuit['two_qubit_gates']}"])
    if routed := circuit["routed"]:
        sizes = f"{routed['depth']}, {routed['two_qubit_gates']} on qubits {routed['qubits']}"
        rows.append([f"Routed on {routed['qpu']}", sizes])
    inactive = ", ".join(f"w{index}" for index in circuit["inactive_weights"])
    rows.append(["Weights that cannot affect the output", inactive or "none"])
    if circuit["expressibility"] is not None:
        rows.append(
            ["Expressibility (KL from Haar; lower is more)", f"{circuit['expressibility']:.3f}"]
        )
        rows.append(["Entangling capability", f"{circuit['entangling_capability']:.3f}"])
    return Table("Circuit", (), [*rows, ["Method on native", circuit["method"]]])


def model_tables(found: dict[str, Any]) -> list[Table]:
    """The rest of what `inspect` returned."""
    tables = []
    if "parameters" in found:
        rows = [
            [f"Parameters: {kind}", _count(count)] for kind, count in found["parameters"].items()
        ]
        rows.append([f"Evaluations for each {found['unit']}", _count(found["evaluations"])])
        rows += [
            [f"Clipped features in {name}", percent(share)]
            for name, share in found.get("saturation", {}).items()
        ]
        tables.append(Table("Model", (), rows))
    if variances := found.get("gradient_variance"):
        rows = [[str(qubits), f"{variance:.2e}"] for qubits, variance in variances.items()]
        tables.append(
            Table(
                "Gradient variance",
                ("Qubits", "Variance"),
                rows,
                "An exponential fall is a barren plateau.",
            )
        )
    return tables
