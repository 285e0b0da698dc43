"""Print the tables of docs/speed.md.

    python -m venv PEERS && PEERS/bin/pip install -r eval/speed/peers/requirements.txt
    python eval/speed DATA OUT PEERS/bin/python [PART]...

The parts are throughput, decoding, profiles, features and scale; and training, which takes an hour, only if named.
DATA has circa/ and weibo/, each with train.jsonl, dev.jsonl and test.jsonl. Every measurement is kept in OUT, so the
command can be stopped and repeated. Run nothing else meanwhile. On a GPU, every trainer uses it.
Language models have commands of their own: lora.py and language_model.py.
"""

import sys
from importlib import import_module
from pathlib import Path

from cases import CORPORA, SIZES, Case

PARTS = ("throughput", "decoding", "profiles", "features", "scale")


def main(data: str, out: str, peer_python: str, *parts: str) -> None:
    folders = [Path(data, name).resolve() for name in CORPORA]
    cases = [Case(folder, size, Path(out).resolve(), peer_python) for size in SIZES for folder in folders]
    for part in parts or PARTS:
        import_module(part).report(cases)


if __name__ == "__main__":
    main(*sys.argv[1:])
