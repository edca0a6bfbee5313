"""Generate the demo's corpus: ten words in forty espeak-ng voices, of which ten are held out.

python examples/make_demo_words.py qspeech/demo/words.zip
"""

import argparse
import io
import random
import subprocess
import zipfile

from qspeech.data.audio import encode_audio, read_audio

WORDS = ("yes", "no", "up", "down", "left", "right", "on", "off", "stop", "go")
VARIANTS = """m1 m2 m3 m4 m5 m6 m7 m8 f1 f2 f3 f4 f5 klatt klatt2 klatt3 adam Alex Alicia Andrea
Andy Annie antonio aunty belinda benjamin boris caleb david Denis Diogo ed edward Gene Hugo iven
john Lee linda max"""
ACCENTS = ("en-us", "en-gb", "en-gb-x-rp")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("archive")
    rng, voices = random.Random(0), VARIANTS.split()
    rng.shuffle(voices)
    with zipfile.ZipFile(parser.parse_args().archive, "w") as archive:
        for word in WORDS:
            for voice in voices:
                manner = ["-s", str(rng.randint(130, 180)), "-p", str(rng.randint(35, 65))]
                command = [
                    "espeak-ng",
                    "-v",
                    f"{rng.choice(ACCENTS)}+{voice}",
                    *manner,
                    "--stdout",
                    word,
                ]
                spoken = io.BytesIO(subprocess.run(command, check=True, capture_output=True).stdout)
                packed = encode_audio(read_audio(spoken, 8000), 8000, "opus", 20_000)
                archive.writestr(zipfile.ZipInfo(f"{word}/{voice}_nohash_0.opus"), packed)
        for name, held in (("testing", voices[:6]), ("validation", voices[6:10])):
            lines = (f"{word}/{voice}_nohash_0.opus\n" for word in WORDS for voice in held)
            archive.writestr(zipfile.ZipInfo(f"{name}_list.txt"), "".join(lines))
        archive.writestr(zipfile.ZipInfo("README.txt"), "Generated speech, by espeak-ng.\n")


if __name__ == "__main__":
    main()
