import argparse
import csv
from pathlib import Path

parser = argparse.ArgumentParser()
for flag in ("--path", "--name", "--answer_file", "--predict_file"):
    parser.add_argument(flag, required=True)
args = parser.parse_args()


def read(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return {row["id"]: float(row["price"]) for row in csv.DictReader(file)}


answers, predictions = read(args.answer_file), read(args.predict_file)
metric = (sum((predictions[key] - answer) ** 2 for key, answer in answers.items()) / len(answers)) ** 0.5
Path(args.path, args.name, "result.txt").write_text(str(metric))
