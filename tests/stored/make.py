"""Store a tiny run of each task in a new format's folder. Never remake those of a released format.

python -m tests.stored.make
"""

import json
import os
import shutil
import tempfile
from pathlib import Path

import qspeech
from qspeech.storage.folder import FORMAT
from tests import corpora

RUNS = {
    "commands": ("commands", {}),
    "classify": ("classify", {}),
    "spoof": ("spoof", {"encoder": "encoder"}),
    "tacotron": ("tts", {"output_blocks": True}),
    "transformer": ("tts", {"model": "transformer", "head_blocks": True}),
}


def outputs(run, scratch):
    if run.task == "tts":
        return run.synthesize("Low, high.").utterances[0].frames[:4].flatten().tolist()
    paths = [
        corpora.write(scratch / f"{p}.wav", corpora.tone(p, 1.5, hiss=p / 1e4))
        for p in (300, 500, 1100)
    ]
    return [found["score"] for found in run.predict(paths)]


def main():
    home = Path(__file__).resolve().parent / f"format-{FORMAT}"
    home.mkdir()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        corpora.encoder().save_pretrained("encoder")
        for name, (task, options) in RUNS.items():
            data = getattr(corpora, task)(Path(task))
            run = qspeech.train(task, data, home / name, **corpora.SETTINGS[task] | options)
            (home / name / ".lock").unlink()
            run.folder.write(run.description.model_copy(update={"corpus": None}))
            shutil.rmtree(run.folder.logs)
            (home / name / "expected.json").write_text(json.dumps(outputs(run, Path(scratch))))


if __name__ == "__main__":
    main()
