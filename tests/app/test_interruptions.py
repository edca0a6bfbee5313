"""Evaluations on a paid device, interrupted at random and run again."""

import json
import multiprocessing
import os
import random
import signal
from collections import Counter

import pytest
import torch

import qspeech
from qspeech_core import JobError
from tests import corpora
from tests.backends.fake_ibm import FakeService, decoded, refuse

OPTIONS = {"qpu": "ibm_somewhere", "shots": 100, "mitigate": "readout,zne", "timeout": 0}
# Two layers of 28 and 5 rows, in jobs of 20, at three noise scales.
JOBS, BUDGET = (2 + 1) * 3, 33 * 3 * 100


def evaluate(run, scores):
    """The result, with the model's raw outputs, which show any change of layout or correction."""
    hook = run.model.register_forward_hook(lambda *call: scores.append(call[-1].tolist()))
    with hook:
        return run.evaluate(limit=1) | {"scores": scores[-1]}


def attempts(run_folder, home, troubles, threads):
    """One process, which meets each trouble in turn, tries again after each, and may be killed."""
    os.environ["XDG_STATE_HOME"] = str(home / "state")
    torch.set_num_threads(threads)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("tenacity.nap.time.sleep", lambda seconds: None)
        patch.setattr("qspeech_qiskit._sampler.MAX_EXECUTIONS", 2000)
        service = FakeService(home / "jobs", repeatable=True).install(patch.setattr)
        run = qspeech.load(run_folder, "ibm", budget=BUDGET, **OPTIONS)
        for kind, moment, count, recalibrates in troubles:
            service.troubles.clear()
            service.troubles[moment] = [None] * count + _TROUBLES[kind](service, recalibrates)
            try:
                (home / "result.json").write_text(json.dumps(evaluate(run, [])))
                return
            except JobError:
                service.hold(False)


def _then(service, recalibrates, trouble):
    def both():
        if recalibrates and service.jobs():
            service.recalibrate()
        trouble()

    return both


_TROUBLES = {
    "kill": lambda s, r: [_then(s, r, lambda: os.kill(os.getpid(), signal.SIGKILL))],
    "timeout": lambda s, r: [_then(s, r, s.hold)],
    "a few 429s": lambda s, r: [_then(s, r, refuse(429))] + [refuse(429)] * 6,
    "endless 429s": lambda s, r: [_then(s, r, refuse(429))] + [refuse(429)] * 99,
    "none": lambda s, r: [],
}


@pytest.fixture(scope="module")
def in_a_new_process():
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__, "qspeech.commands.run", "qspeech_qiskit._sampler"])

    def call(*arguments):
        process = context.Process(target=attempts, args=arguments)
        process.start()
        process.join(120)
        assert process.exitcode in (0, -signal.SIGKILL)

    return call


def received(home):
    """Each job's qubits and gates, and its angles to within rounding."""
    items = (decoded(job["params"]).items[0] for job in FakeService(home / "jobs").jobs())
    return [
        (str([(s.name, s.qubits) for s in item.circuit.data]), item.circuit_arguments)
        for item in items
    ]


@pytest.fixture(scope="module")
def undisturbed(in_a_new_process, trained, tmp_path_factory):
    home = tmp_path_factory.mktemp("undisturbed")
    in_a_new_process(trained("commands").folder.path, home, [("none", "poll", 0, False)], 1)
    return json.loads((home / "result.json").read_text()), received(home)


@pytest.mark.parametrize("seed", range(12))
def test_the_service_gets_each_job_once_and_the_result_has_one_calibration(
    seed, in_a_new_process, undisturbed, commands_run, tmp_path
):
    rng, met = random.Random(seed), Counter()

    def trouble():
        kind = rng.choice(["kill", "kill", "timeout", "a few 429s", "endless 429s"])
        moment = rng.choice(["submit", "submitted", "poll"][:: 2 if "429" in kind else 1])
        return kind, moment, rng.randrange(4), rng.random() < 0.6

    while not (tmp_path / "result.json").exists():
        troubles = [trouble() for _ in range(rng.randint(1, 3))]
        met.update(kind for kind, *_ in troubles)
        in_a_new_process(commands_run.folder.path, tmp_path, troubles, rng.choice([1, 2]))
        FakeService(tmp_path / "jobs").hold(False)
        assert met.total() < 100
    found, (expected, jobs) = json.loads((tmp_path / "result.json").read_text()), undisturbed
    sent = received(tmp_path)
    assert len(sent) == len(jobs) == found["usage"]["jobs"] == JOBS
    assert [gates for gates, _ in sent] == [gates for gates, _ in jobs]
    torch.testing.assert_close([a for _, a in sent], [a for _, a in jobs], atol=1e-4, rtol=0)
    torch.testing.assert_close(found["scores"], expected["scores"], atol=1e-4, rtol=0)


def test_repeated_evaluations_are_fresh_unless_a_journal_is_named(
    cli, commands_run, service, tmp_path
):
    command = "evaluate", commands_run.folder.path, "--backend", "ibm", "--qpu", "ibm_somewhere"
    command += "--shots", 50, "--limit", 1, "--budget", 1650
    results = [cli(*command, "--json") for _ in range(3)]
    assert sum(result["usage"]["jobs"] for result in results) == len(service.jobs()) == 6
    assert not any("replayed" in result for result in results)
    command += "--journal", tmp_path / "journal"
    cli(*command)
    assert "replayed from 20" in cli(*command)
    assert cli(*command, "--json")["usage"]["jobs"] == 0 and len(service.jobs()) == 8


def test_a_replayed_prediction_and_speech_say_so(trained, tmp_path):
    clip, options = (
        corpora.write(tmp_path / "a.wav", corpora.tone(300)),
        {"shots": 5, "journal": tmp_path / "j"},
    )

    def dates():
        words, voice = trained("commands"), trained("tts")
        voice.model.to_stop.bias.data.fill_(99)
        for run in (words, voice):
            run.use("aer", **options)
        return words.predict(clip)[0].get("replayed"), voice.synthesize("low").replayed

    assert dates() == (None, None)
    assert all(date.startswith("20") for date in dates())


def test_a_failure_after_the_last_job_loses_none(commands_run, service, monkeypatch):
    commands_run.use("ibm", budget=BUDGET, **OPTIONS)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(commands_run, "measure", lambda *_: 1 / 0)
        commands_run.evaluate(limit=1)
    assert "resumed" in commands_run.evaluate(limit=1) and len(service.jobs()) == JOBS
