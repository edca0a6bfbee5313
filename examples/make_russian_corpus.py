"""Generate a small corpus in a non-Latin script: Russian sentences, said by eSpeak NG.

    python examples/make_russian_corpus.py data/russian

It needs the program espeak-ng. Train on data/russian/clips.csv, with `--language ru`.
"""

import argparse
import csv
import itertools
import random
import subprocess
from pathlib import Path

WHEN = "Сегодня, Утром, Вечером, Иногда, Сейчас, Зимой, Летом, Обычно"
WHO = "мама, брат, сестра, учитель, девушка, мальчик, доктор, сосед, бабушка, студент"
WHAT = (
    "читает книгу, пишет письмо, слушает музыку, готовит ужин, покупает хлеб, смотрит фильм, "
    "ищет работу, рисует картину, моет посуду, изучает историю"
)
WHERE = "дома, в городе, в школе, на улице, в деревне, на кухне"
SPLITS = ["test"] * 40 + ["validation"] * 20 + ["train"] * 440


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True)

    every = list(itertools.product(*(words.split(", ") for words in (WHEN, WHO, WHAT, WHERE))))
    rows = [["path", "text", "split"]]
    for number, words in enumerate(random.Random(0).sample(every, len(SPLITS))):
        name, text = f"{number:03}.wav", " ".join(words) + "."
        subprocess.run(
            ["espeak-ng", "-v", "ru", "-s", "150", "-w", folder / name, text], check=True
        )
        rows.append([name, text, SPLITS[number]])
    with (folder / "clips.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)


if __name__ == "__main__":
    main()
