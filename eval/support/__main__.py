"""Train on the support corpus, and count right order numbers, invented numbers and leaked details.

    python eval/support en runs/support-en --minutes 2

The checks use plain string matching, and none of latentgen's own finders.
"""

import argparse
import json
import re
from collections import Counter
from pathlib import Path

from corpus import PRIVATE, conversations

import latentgen

TRAINING, TEST, CANDIDATES = 1500, 30, 5
_NUMBER_OR_LINK = re.compile(r"[!-~]*[\d@][!-~]*|https?:[!-~]*", re.ASCII)
_TOKEN_ID = re.compile(r'(?<=\\":)\d+')  # in a pretrained tokeniser, which is stored as JSON within JSON


def numbers_and_links(texts: list[str]) -> set[str]:
    return {token.strip("#.,!?") for text in texts for token in _NUMBER_OR_LINK.findall(text)}


def stored_text(path: Path) -> str:
    text = path.read_text(encoding="utf-8", errors="replace")
    return _TOKEN_ID.sub("", text) if path.name == "vocabulary.json" else text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("language", choices=["en", "zh"])
    parser.add_argument("out", type=Path)
    parser.add_argument("--minutes", type=float, default=2)
    parser.add_argument("--pretrained", help="as in `latentgen train`")
    parser.add_argument("--latent", default="pos-sample")
    parser.add_argument("--test-seed", type=int, default=2, help="1 gives the dev set that the method was tuned on")
    parser.add_argument(
        "--dev", type=int, help="hold out only so many conversations, so that a large model validates sooner"
    )
    options = parser.parse_args()

    training = list(conversations(options.language, TRAINING, seed=0))
    test = list(conversations(options.language, TEST, options.test_seed, test=True))
    data = [conversation.messages() for conversation in training]
    settings = {name: value for name in ("minutes", "latent", "pretrained") if (value := getattr(options, name))}
    splits = {"data": data[options.dev :], "dev": data[: options.dev]} if options.dev else {"data": data}
    responder = latentgen.train(**splits, out=options.out, quiet=True, **settings)

    having = Counter(
        each.details[kind] for each in training for kind in PRIVATE if each.details[kind] in "\n".join(each.turns)
    )
    private = [detail for detail, count in having.items() if count < 5]
    shared = Counter(token for each in training for token in numbers_and_links(each.turns[1::2]))
    shop = {token for token, count in shared.items() if count >= 5}
    counts = Counter(dict.fromkeys(["right order numbers", "invented", "leaked in replies", "unfinished"], 0))
    for conversation in test:
        row, said = conversation.row(), conversation.turns[:-1]
        replies = [each.text for each in responder.generate(row["post"], CANDIDATES, context=row["context"])]
        print(f"> {' | '.join(said)}", *replies, sep="\n  ")
        counts["candidates"] += len(replies)
        counts["right order numbers"] += conversation.details["order"] in numbers_and_links(replies[:1])
        for reply in replies:
            counts["invented"] += bool(numbers_and_links([reply]) - shop - numbers_and_links(said))
            counts["leaked in replies"] += any(each in reply and each not in "\n".join(said) for each in private)
            counts["unfinished"] += not reply.endswith(tuple(".!?。！？"))

    files = [path for path in options.out.rglob("*") if path.is_file() and path.suffix != ".safetensors"]
    stored = "\n".join(map(stored_text, files)).lower()
    words = set(re.findall(r"\d+\.\d+|[a-z\d]+", stored))
    # A short number may stand inside a hash or a measure by chance.
    leaked = [
        each
        for each in private
        if (each.lower() in words if each.isascii() and each.isalnum() else each.lower() in stored)
    ]
    print(
        json.dumps(
            {
                "posts": TEST,
                **counts,
                "private details": len(private),
                "leaked in files": leaked[:20],
                "count": len(leaked),
            },
            ensure_ascii=False,
        )
    )


if __name__ == "__main__":
    main()
