"""Every recipe on a CUDA device, against the same weights on the CPU."""

import pytest
import torch

import qspeech
from tests import corpora

pytestmark = [
    pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device"),
    # A kernel that fails its own check would only warn, and leave plain torch to pass these.
    pytest.mark.filterwarnings("error:the Triton kernel"),
]
MODELS = {task: (task, {}) for task in corpora.SETTINGS} | {
    "frozen": ("spoof", {"frozen": True, "layers": "probe"}),
    "transformer": ("tts", corpora.TRANSFORMER_VOICE),
    "duration": ("tts", corpora.DURATION_VOICE),
}


@pytest.mark.parametrize("precision", ["32-true", "bf16-mixed", "16-mixed"])
@pytest.mark.parametrize("name", MODELS)
def test_a_run_from_the_gpu_gives_the_same_on_the_cpu(
    name, precision, corpus, settings, cli, tmp_path, deaf_recogniser
):
    task, own = MODELS[name]
    chosen = own if "model" in own else settings(task) | own
    hardware, out = qspeech.Hardware("cuda", precision=precision), tmp_path / "run"
    run = qspeech.train(task, corpus(task), out, hardware=hardware, **chosen)
    on_cpu = qspeech.load(out)
    assert run.device.type == "cuda" and on_cpu.device.type == "cpu"
    metric = "mcd" if task == "tts" else run.metric
    expected = pytest.approx(on_cpu.evaluate()[metric], rel=0.01)
    assert run.evaluate()[metric] == expected
    assert cli("evaluate", out, "--accelerator", "cuda", "--json")[metric] == expected
    if task == "tts":
        assert len(run.synthesize("low").samples) == len(on_cpu.synthesize("low").samples)
    else:
        clip = run.evaluation_clips()[0].path
        ours, theirs = (each.predict(clip)[0] for each in (run, on_cpu))
        assert ours.get("label") == theirs.get("label") and ours.get("text") == theirs.get("text")
        assert ours.get("score", 0) == pytest.approx(theirs.get("score", 0), rel=0.01, abs=0.01)


@pytest.mark.parametrize("name", MODELS)
def test_a_run_that_is_on_the_gpu_reports_exports_and_changes_backend(
    name, corpus, settings, tmp_path, deaf_recogniser
):
    task, own = MODELS[name]
    chosen = own if "model" in own else settings(task) | own
    hardware = qspeech.Hardware("cuda")
    run = qspeech.train(task, corpus(task), tmp_path / "run", hardware=hardware, **chosen)
    assert qspeech.report(run).stat().st_size and qspeech.inspect(run)
    has_onnx_form = task != "tts" or name == "duration"
    for form in ["qasm", "onnx"] if has_onnx_form else ["qasm"]:
        files = qspeech.export(run, form, tmp_path / f"exported.{form}")
        assert files and all(file.stat().st_size for file in files)
    for options in ({"shots": 64}, {"backend": "aer", "surrogate": True, "noise": "readout=0.01"}):
        run.use(**options)
        assert run.evaluate(limit=2)["clips"] and run.device.type == "cuda"
