"""Tiny corpora of generated tones in each task's layout, and settings that train on them fast."""

import numpy as np
import torch

from qspeech.data.audio import encode_audio
from qspeech.data.corpora.request import Request
from qspeech.data.splits import Splitter
from qspeech.task.hooks import get_task

PITCHES = {"low": 300, "mid": 700, "high": 1600}
_TINY_MEL = {"n_circuits": 1, "channels": 16, "blocks": 1, "n_mels": 16, "masks": 0.0}
SETTINGS = {
    "commands": {"epochs": 12, "batch_size": 8, "n_circuits": 1},
    # A steady tone is its band's mean, which centring would take away.
    "classify": {"epochs": 12, "batch_size": 8, "centre": False, **_TINY_MEL},
    "keywords": {"epochs": 25, "batch_size": 8, "keywords": "low,high", **_TINY_MEL},
    "asr": {
        "epochs": 50,
        "batch_size": 4,
        "learning_rate": 0.02,
        "rate": 8000,
        "centre": False,
        **_TINY_MEL,
    },
    "spoof": {
        "epochs": 15,
        "batch_size": 8,
        "accumulate": 1,
        "size": 8,
        "seconds": 1.0,
        "learning_rate": 0.02,
        "schedule": "exponential",
        "decay": 1.0,
        "codecs": 0.0,
        "rawboost": 0.0,
    },
    "tts": {
        "epochs": 2,
        "batch_size": 4,
        "size": 8,
        "kernels": 2,
        "n_circuits": 1,
        "n_mels": 16,
        "rate": 16000,
        "reduction": 4,
    },
}
TRANSFORMER_VOICE = {
    name: value for name, value in SETTINGS["tts"].items() if name != "kernels"
} | {
    "model": "transformer",
    "heads": 2,
    "layers": 1,
}
PAPERS_VOICES = {"tacotron": SETTINGS["tts"], "transformer": TRANSFORMER_VOICE}
DURATION_VOICE = {
    **{"model": "duration", "epochs": 2, "batch_size": 4, "learning_rate": 0.02, "n_mels": 16},
    **{"size": 16, "n_circuits": 2, "encoder_blocks": 1, "decoder_blocks": 1},
}


def tone(pitch, seconds=1.0, rate=16000, seed=0, hiss=0.003):
    """A tone that swells and fades a few times a second, as speech does."""
    rng, time = np.random.default_rng(seed), np.arange(round(seconds * rate)) / rate
    swell = 0.05 + np.sin(np.pi * 3 * time) ** 2
    samples = 0.3 * swell * np.sin(2 * np.pi * pitch * rng.uniform(0.95, 1.05) * time)
    return (samples + hiss * swell * rng.standard_normal(len(time))).astype(np.float32)


def write(path, samples, rate=16000):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(encode_audio(samples, rate, path.suffix[1:].lower()))
    return path


def commands(root, speakers=10):
    for word, pitch in PITCHES.items():
        for speaker in range(speakers):
            write(root / word / f"s{speaker}_nohash_0.wav", tone(pitch, seed=pitch + speaker))
    return root


def spoof(root):
    """ASVspoof 2019 LA's train and dev beside 2021 DF. Spoofs are hissy."""
    protocols = root / "LA" / "ASVspoof2019_LA_cm_protocols"
    parts = [
        (
            "LA_T",
            16,
            root / "LA/ASVspoof2019_LA_train",
            protocols / "ASVspoof2019.LA.cm.train.trn.txt",
        ),
        ("LA_D", 8, root / "LA/ASVspoof2019_LA_dev", protocols / "ASVspoof2019.LA.cm.dev.trl.txt"),
        ("DF_E", 10, root / "ASVspoof2021_DF_eval", root / "keys/DF/CM/trial_metadata.txt"),
    ]
    for prefix, count, audio, protocol in parts:
        lines = []
        for number in range(count):
            trial, fake = f"{prefix}_{number:03}", number % 2
            samples = tone(
                300, 0.8 + number % 3 * 0.4, seed=100 * count + number, hiss=0.2 if fake else 0.003
            )
            write(audio / "flac" / f"{trial}.flac", samples)
            label = f"A0{number % 4} spoof" if fake else "- bonafide"
            subset = "eval" if number < 8 else "progress"
            lines.append(
                f"S {trial} nocodec vcc {label} notrim {subset} - - - - -"
                if prefix == "DF_E"
                else f"S {trial} - {label}"
            )
        protocol.parent.mkdir(parents=True, exist_ok=True)
        protocol.write_text("\n".join(lines) + "\n")
    return root


def tts(root):
    texts = [f"{first} {second}" for first in PITCHES for second in PITCHES]
    for number, text in enumerate(texts):
        words = [tone(PITCHES[word], 0.1 + 0.04 * len(word), seed=number) for word in text.split()]
        write(root / "wavs" / f"clip-{number}.wav", np.concatenate(words))
    (root / "metadata.csv").write_text(
        "".join(f"clip-{n}|{text}\n" for n, text in enumerate(texts))
    )
    return root


def encoder(kind="wavlm", large=True):
    """A tiny random encoder of the large kind (layer norm) or the base kind (group norm)."""
    import transformers

    shape = transformers.AutoConfig.for_model(
        kind,
        hidden_size=16,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=16,
        conv_dim=(8, 8, 8),
        conv_stride=(8, 8, 5),
        conv_kernel=(10, 8, 5),
        num_conv_pos_embeddings=4,
        num_conv_pos_embedding_groups=2,
        num_buckets=16,
        feat_extract_norm="layer" if large else "group",
        do_stable_layer_norm=large,
    )
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        return transformers.AutoModel.from_config(shape)


def splits_of(path, task="commands", **settings):
    """A corpus as training would divide it, before copies are left out."""
    kind = get_task(task).run_type
    config = kind.config_type.checked(settings)
    corpus = kind.read(path, Request(kind.target, config.columns, config.pattern, config=config))
    return Splitter(kind.target, config.speakers_apart).splits(corpus, config.fold)


def classify(root, speakers=8):
    """Clips of three tones and many lengths, with a table that names them."""
    rows = ["path,label,speaker"]
    for word, pitch in PITCHES.items():
        for speaker in range(speakers):
            name = f"audio/{pitch + speaker}.wav"
            write(root / name, tone(pitch, 0.3 + 0.15 * speaker, seed=pitch + speaker))
            rows.append(f"{name},{word},s{speaker}")
    (root / "clips.csv").write_text("\n".join(rows) + "\n")
    return root / "clips.csv"


def word(name, seed=0, rate=16000):
    """One swell of a tone, a third of a second long."""
    return tone(PITCHES[name], 1 / 3, rate, seed)


def spoken(timed_words, seconds, seed=0, rate=16000):
    """A faint hiss, with each word starting at its time."""
    samples = 0.002 * np.random.default_rng(seed).standard_normal(round(seconds * rate))
    for number, (time, name) in enumerate(timed_words):
        said = word(name, seed + number, rate)
        samples[round(time * rate) :][: len(said)] += said
    return samples.astype(np.float32)


def keywords(root, speakers=12):
    for name, pitch in PITCHES.items():
        for speaker in range(speakers):
            said = spoken([(0.2 + speaker % 4 / 12, name)], 1, seed=pitch + speaker)
            write(root / name / f"s{speaker}_nohash_0.wav", said)
    write(root / "_background_noise_" / "hiss.wav", 10 * spoken([], 10))
    return root


def asr(root, speakers=8):
    """LibriSpeech's layout, with sentences of one to three tones."""
    rng = np.random.default_rng(0)
    for speaker in range(speakers):
        subset = {0: "test-clean", 1: "dev-clean"}.get(speaker, "train-clean-100")
        chapter, lines = root / subset / str(speaker) / "7", []
        for number in range(5):
            names = rng.choice(list(PITCHES), 1 + number % 3).tolist()
            said = [(0.1 + 0.5 * place, name) for place, name in enumerate(names)]
            samples = spoken(said, 0.2 + 0.5 * len(names), seed=100 * speaker + 10 * number)
            write(chapter / f"{speaker}-7-{number:04}.flac", samples)
            lines.append(f"{speaker}-7-{number:04} {' '.join(names).upper()}\n")
        (chapter / f"{speaker}-7.trans.txt").write_text("".join(lines))
    return root


def whisper(n_mels=80):
    """A tiny random Whisper."""
    import transformers

    layers = {"encoder_layers": 2, "encoder_attention_heads": 2, "encoder_ffn_dim": 16}
    layers |= {"decoder_layers": 1, "decoder_attention_heads": 2, "decoder_ffn_dim": 4}
    shape = transformers.WhisperConfig(d_model=16, num_mel_bins=n_mels, init_std=0.2, **layers)
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        return transformers.WhisperModel(shape)
