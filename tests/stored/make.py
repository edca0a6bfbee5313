"""Store a tiny run of each task and model that the current format lacks. None is ever remade.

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

MONOTONIC = {"monotonic": True, "aligned_attention": 0.3}
RUNS = {
    "commands": ("commands", {}),
    "classify": ("classify", {"model": "qm5"}),
    "mel": ("classify", {}),
    "whisper": ("classify", {"encoder": "whisper", "size": 8}),
    "keywords": ("keywords", {}),
    "asr": ("asr", {}),
    "spoof": ("spoof", {"encoder": "encoder"}),
    "tacotron": ("tts", {"output_blocks": True}),
    "transformer": ("tts", corpora.TRANSFORMER_VOICE | {"head_blocks": True}),
    "duration": ("tts", corpora.DURATION_VOICE | {"phonemes": False}),
    "monotonic-tacotron": ("tts", MONOTONIC),
    "monotonic-transformer": ("tts", corpora.TRANSFORMER_VOICE | MONOTONIC),
}


def outputs(run, scratch):
    if run.task == "tts":
        return run.synthesize("Low, high.").utterances[0].frames[:4].flatten().tolist()
    if run.task in ("keywords", "asr"):
        said = corpora.spoken([(0.5, "low"), (2.5, "high")], 4)
        (found,) = run.predict(corpora.write(scratch / "said.wav", said))
        return [
            each[key]
            for each in found.get("events") or found["words"]
            for key in ("start", "score")
        ]
    paths = [
        corpora.write(scratch / f"{p}.wav", corpora.tone(p, 1.5, hiss=p / 1e4))
        for p in (300, 500, 1100)
    ]
    return [found["score"] for found in run.predict(paths)]


def main():
    home = Path(__file__).resolve().parent / f"format-{FORMAT}"
    home.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        corpora.encoder().save_pretrained("encoder")
        corpora.whisper().save_pretrained("whisper")
        for name, (task, options) in RUNS.items():
            if (home / name).exists():
                continue
            data, tiny = getattr(corpora, task)(Path(task)), corpora.SETTINGS[task]
            if task == "classify" and options:
                tiny = {key: tiny[key] for key in ("epochs", "batch_size", "n_circuits")}
            if task == "tts" and "model" in options:
                tiny = {}
            run = qspeech.train(task, data, home / name, **tiny | options)
            (home / name / ".lock").unlink()
            run.folder.write(run.description.model_copy(update={"corpus": None}))
            shutil.rmtree(run.folder.logs)
            (home / name / "expected.json").write_text(json.dumps(outputs(run, Path(scratch))))


if __name__ == "__main__":
    main()
