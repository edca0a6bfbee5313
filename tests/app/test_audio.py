import io
import shutil
import struct
import wave

import av
import numpy as np
import pytest

from qspeech import InputError
from qspeech.data.audio import encode_audio, read_audio, through_codec
from qspeech.data.files import audio_files
from tests.corpora import PITCHES, tone, write

FORMATS = [
    ("8 bit.wav", "wav", "pcm_u8", 8000, 1),
    ("16 bit.WAV", "wav", "pcm_s16le", 44100, 2),
    ("24 bit.wav", "wav", "pcm_s24le", 96000, 2),
    ("float.wav", "wav", "pcm_f32le", 22050, 1),
    ("café.FLAC", "flac", "flac", 48000, 2),
    ("a.mp3", "mp3", "libmp3lame", 44100, 1),
    ("a.m4a", "ipod", "aac", 44100, 2),
    ("a.ogg", "ogg", "vorbis", 44100, 2),
    ("a.opus", "ogg", "libopus", 48000, 1),
]


def saved(folder, name, container_format, codec, rate, channels, seconds=1.0, pitch=PITCHES["mid"]):
    layout = ("mono", "stereo")[channels - 1]
    with (folder / name).open("wb") as file, av.open(file, "w", container_format) as container:
        stream = container.add_stream(
            codec, rate=rate, layout=layout, options={"strict": "experimental"}
        )
        if codec == "libmp3lame":
            # At lower rates, LAME turns the level down by up to 5%.
            stream.codec_context.bit_rate = 256_000
        frame = av.AudioFrame.from_ndarray(
            np.stack([tone(pitch, seconds, rate)] * channels), "fltp", layout
        )
        frame.sample_rate, frame.pts = rate, 0
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return folder / name


@pytest.mark.parametrize("form", FORMATS, ids=lambda form: form[0])
def test_the_same_speech_gives_the_same_prediction(form, tmp_path, commands_run):
    samples, expected = read_audio(saved(tmp_path, *form), 8000), tone(PITCHES["mid"], rate=8000)
    assert abs(len(samples) - 8000) < 300
    assert samples[:7900].std() == pytest.approx(expected[:7900].std(), rel=0.05)
    for word, pitch in PITCHES.items():
        assert commands_run.predict(saved(tmp_path, *form, pitch=pitch))[0]["label"] == word


@pytest.mark.parametrize("form", FORMATS, ids=lambda form: form[0])
def test_a_truncated_file_is_named(form, tmp_path):
    path = saved(tmp_path, *form, seconds=5)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 5])
    with pytest.raises(InputError, match=f"{path.name}: it is (truncated|damaged)"):
        read_audio(path, 8000)


@pytest.mark.parametrize(
    ("content", "reason"), [(b"", "empty"), (b"Not audio.\n" * 99, "not audio")]
)
@pytest.mark.parametrize("suffix", ["wav", "mp3", "flac"])
def test_other_files_are_named(content, reason, suffix, tmp_path):
    (tmp_path / f"bad.{suffix}").write_bytes(content)
    with pytest.raises(InputError, match=f"bad.{suffix}.*({reason}|no samples)"):
        read_audio(tmp_path / f"bad.{suffix}", 8000)


def test_a_wav_from_a_pipe_states_no_length_and_is_whole():
    data = bytearray(encode_audio(tone(300), 16000, "wav"))
    at = data.index(b"data") + 4
    data[4:8] = data[at : at + 4] = (0x7FFFF024).to_bytes(4, "little")
    assert len(read_audio(io.BytesIO(data), 16000)) == 16000


def test_a_path_is_a_local_file_and_never_a_playlist(tmp_path, monkeypatch, commands_run):
    real = saved(tmp_path, *FORMATS[1])
    shutil.copy(real, tmp_path / "real.wav")
    monkeypatch.chdir(tmp_path)
    for name, text in {
        "list.wav": "ffconcat version 1.0\nfile real.wav\n",
        "list.m3u8": "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nreal.wav\n#EXT-X-ENDLIST\n",
    }.items():
        (tmp_path / name).write_text(text)
        with pytest.raises(InputError, match=name):
            commands_run.predict(name)
    with pytest.raises(InputError, match="only local files"):
        commands_run.predict("concat:real.wav|real.wav")


def test_clutter_is_not_audio_and_long_clips_are_refused(tmp_path):
    path = saved(tmp_path, *FORMATS[1], seconds=20)
    for name in (".DS_Store", "._a.wav", "README.md"):
        (tmp_path / name).write_text("clutter")
    assert audio_files(tmp_path) == [path]
    with pytest.raises(InputError, match="limit of 10 s"):
        read_audio(path, 8000, max_seconds=10)


@pytest.mark.parametrize("codec", ["mp3", "aac", "opus"])
def test_codecs_keep_the_signal_and_change_it(codec):
    samples = tone(300)
    found = through_codec(samples, 16000, codec, 16000)
    assert 0.9 < np.corrcoef(found, samples)[0, 1] < 0.999999


def test_a_tag_in_another_encoding_is_harmless():
    data = encode_audio(tone(300), 16000, "wav")
    assert b"Lavf" in data
    assert (
        len(read_audio(io.BytesIO(data.replace(b"Lavf", "Café".encode("latin-1"))), 16000)) == 16000
    )


def stereo(folder, left, right):
    with wave.open(str(folder / "stereo.wav"), "wb") as file:
        file.setparams((2, 2, 16000, 0, "NONE", ""))
        file.writeframes((np.stack([left, right], 1) * 32767).astype("<i2").tobytes())
    return folder / "stereo.wav"


def test_a_channel_in_reverse_does_not_cancel_the_other(tmp_path):
    samples, other = tone(300, 6), tone(700, 6)
    found = read_audio(stereo(tmp_path, samples, -0.9 * samples), 16000)
    np.testing.assert_allclose(found, 0.95 * samples, atol=1e-4)
    found = read_audio(stereo(tmp_path, samples, -other), 16000)
    np.testing.assert_allclose(found, (samples - other) / 2, atol=1e-4)


def test_a_big_endian_wav_is_never_noise():
    samples = (tone(300) * 32767).astype(">i2").tobytes()
    header = struct.pack(">4sIHHIIHH", b"fmt ", 16, 1, 1, 16000, 32000, 2, 16)
    body = b"WAVE" + header + struct.pack(">4sI", b"data", len(samples)) + samples
    with pytest.raises(InputError, match="big-endian"):
        read_audio(io.BytesIO(struct.pack(">4sI", b"RIFX", len(body)) + body), 16000)


@pytest.mark.parametrize("second_rate", [44100, 48000])
@pytest.mark.parametrize(
    "between",
    [b"", b"TAG" + bytes(125), b"ID3\4\0\0\0\0\x20\0" + np.random.default_rng(0).bytes(4096)],
    ids=len,
)
def test_joined_mp3s_are_read_whole(second_rate, between):
    first, second = (encode_audio(tone(300, 1, r), r, "mp3") for r in (44100, second_rate))
    found = read_audio(io.BytesIO(first + between + second), 16000)
    assert len(found) / 16000 == pytest.approx(2, abs=0.12)
    assert found[-12000:].std() == pytest.approx(tone(300).std(), rel=0.15)


def test_a_wav_whose_samples_are_whole_is_read_whatever_its_stated_size():
    data = bytearray(encode_audio(tone(300), 16000, "wav"))
    data[4:8] = (len(data) + 36).to_bytes(4, "little")
    assert len(read_audio(io.BytesIO(data), 16000)) == 16000


def test_silence_gets_no_label(cli, commands_run, tmp_path):
    dither = np.random.default_rng(0).integers(-1, 2, 16000) / 32768
    clips = {"a": 0 * dither, "b": dither + 0.01, "c": tone(300) / 100}
    for name, samples in clips.items():
        write(tmp_path / f"{name}.wav", samples)
    found = [(each["label"], each["score"] is None) for each in commands_run.predict(tmp_path)]
    assert found == [(None, True), (None, True), ("low", False)]
    assert "None" not in cli("predict", commands_run.folder.path, tmp_path)
