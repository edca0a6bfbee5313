"""What `inspect` returned, as tables."""

from typing import Any

from ...terminal.table import Table, described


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
            [f"Parameters: {kind}", f"{count:,}"] for kind, count in found["parameters"].items()
        ]
        rows.append([f"Evaluations for each {found['unit']}", f"{found['evaluations']:,}"])
        rows += [
            [f"Clipped features in {name}", f"{share:.2%}"]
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
