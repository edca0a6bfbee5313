"""Discovery through entry points, with plugins that are sound, broken and in conflict."""

import pytest
import torch

from qspeech_core import (
    BackendError,
    MissingExtraError,
    get_backend,
    get_template,
    list_backends,
    register_backend,
    register_template,
)
from qspeech_layers import LowQubitVQC
from qspeech_native import NativeBackend

OFFER = """
from qspeech_core import hookimpl
from qspeech_native import NativeBackend

@hookimpl
def {hook}():
    return {{"{name}": NativeBackend}}
"""


@pytest.fixture
def install(tmp_path, monkeypatch, clean_registry):
    def write(module, source):
        (tmp_path / f"{module}.py").write_text(source)
        record = tmp_path / f"{module}-1.dist-info"
        record.mkdir()
        (record / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {module}\nVersion: 1\n")
        (record / "entry_points.txt").write_text(f"[qspeech]\n{module} = {module}\n")
        monkeypatch.syspath_prepend(tmp_path)

    return write


def test_a_broken_plugin_is_shown_and_breaks_no_other(install):
    install("crashing", "import an_sdk_that_is_missing")
    install("misspelt", OFFER.format(hook="qspeech_bakends", name="lost"))
    install("sound", OFFER.format(hook="qspeech_backends", name="mine"))
    problems = {status.name: status.problem for status in list_backends()}
    assert "an_sdk_that_is_missing" in problems["crashing"]
    assert "qspeech_bakends" in problems["misspelt"]
    assert problems["mine"] is problems["native"] is None


def test_two_claims_on_one_name(install):
    install("first", OFFER.format(hook="qspeech_backends", name="same"))
    install("second", OFFER.format(hook="qspeech_backends", name="same"))
    with pytest.raises(BackendError, match=r"claimed by (first and second|second and first)"):
        get_backend("same")
    with pytest.raises(BackendError, match="already claimed"):
        register_backend("aer", NativeBackend)


def test_a_missing_extra_gives_its_install_command(monkeypatch):
    monkeypatch.setattr("qspeech_core._errors.find_spec", lambda name: None)
    with pytest.raises(MissingExtraError, match=r'pip install ".\[qiskit\]"'):
        get_backend("aer")


def test_a_registered_template_is_sized_by_the_layer(clean_registry):
    register_template(
        "deeper", lambda n_qubits, depth: get_template("low_qubit", n_qubits, 2 * depth)
    )
    layer = LowQubitVQC(2, 2, template="deeper", n_qubits=3, depth=2)
    assert layer.bank.vqc.weight.shape == torch.Size([1, 3 * 3 * 4])
