"""Train the default and its baselines on a corpus, and write their replies and a sheet for a blind reading.

    python -m eval.sense CORPUS OUT [--minutes 30] [--posts 60] [--systems default retrieval ...]

CORPUS is a folder with train.jsonl, dev.jsonl and test.jsonl. Models and replies that are in OUT are used again.
Give OUT/SPLIT/sheet/sheet.txt to readers, and their marks to `eval/reading.py tally`.
"""

import argparse
import json
import random
import time
from pathlib import Path
from statistics import fmean

from eval.reading import SHEET, write_sheet
from eval.sense.systems import SYSTEMS, Setup
from latentgen import Responder, UserError
from latentgen.corpus.bags import Bag
from latentgen.corpus.reading import read_references
from latentgen.files.atomic import write_atomically
from latentgen.metrics.faithfulness import pos_edit_distance
from latentgen.reports.listing import json_row


def write_rows(path: Path, rows: list[dict]) -> None:
    write_atomically(path, "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows).encode())


def faithfulness(responder: Responder, posts: list[Bag]) -> dict[str, float]:
    """Ask for the tags of each post's first reference. A refusal, or no reply, counts as an empty one."""
    language, distances = responder.language, []
    for bag in posts:
        asked = language.tag(language.tidy(bag.responses[0])).tags
        try:
            replies = responder.generate(bag.post, context=bag.context, pattern=asked)
        except UserError:
            replies = []
        text = replies[0].text if replies else ""
        print(f"{bag.post}\t{' '.join(asked)}\t{text}", flush=True)
        distances.append(pos_edit_distance(asked, language.tag(text).tags))
    return {"exact": fmean(distance == 0 for distance in distances), "pos_edit_distance": fmean(distances)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument(
        "--minutes", type=float, default=30, help="to train the default; the fast recipe gets a quarter"
    )
    parser.add_argument("--posts", type=int, default=60)
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    parser.add_argument("--systems", nargs="*", choices=SYSTEMS, default=["default", "retrieval", "base", "release"])
    parser.add_argument("--patterns", choices=["default", "fast"], help="also hold this model to references' patterns")
    parser.add_argument("--no-sheet", action="store_true", help="write only the replies")
    options = parser.parse_args()

    folder = options.out / options.split
    folder.mkdir(parents=True, exist_ok=True)
    setup = Setup(options.corpus, options.out, options.minutes, folder / "posts.jsonl", [])
    bags = random.Random(0).sample(list(read_references(setup.file(options.split))), options.posts)
    setup.posts = [Bag(bag.post, context=bag.context) for bag in bags]
    write_rows(
        setup.posts_file, [{"post": bag.post, "context": bag.context, "responses": bag.responses} for bag in bags]
    )
    files = [folder / f"{name}.jsonl" for name in options.systems]
    for file in files:
        if not file.exists():
            answers, started = SYSTEMS[file.stem](setup), time.monotonic()
            write_rows(file, list(map(json_row, bags, answers)))
            print(f"{file}: {(time.monotonic() - started) / len(bags):.1f} s a post", flush=True)
    if options.patterns:
        print(json.dumps(faithfulness(setup.model(options.patterns), bags)))
    if files and not options.no_sheet:
        write_sheet(files, setup.posts_file, folder / "sheet", options.posts)
        print(f"Give each reader {folder / 'sheet' / SHEET}, and no other file.")


if __name__ == "__main__":
    main()
