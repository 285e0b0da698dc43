"""What masking does to a corpus: how much it changes, and a seeded sample of the changed replies.

python eval/masking.py CORPUS... [--sample N]
"""

import argparse
import random
from collections.abc import Iterator, Sequence

from latentgen.corpus.bags import Bag
from latentgen.corpus.masked import mask_corpus, public_details
from latentgen.corpus.reading import read_bags
from latentgen.corpus.stored import StoredBags
from latentgen.corpus.tagged import turns_of
from latentgen.text.languages import detect_language, get_language
from latentgen.text.masking import Masker


def changes(bags: Sequence[Bag], masker: Masker) -> Iterator[tuple[str, str]]:
    """Each reply that masking changes, before and after."""
    for bag in bags:
        _, masks = masker.mask_turns(turns_of(bag), bag.responses)
        for reply in bag.responses:
            if (masked := masker.mask_reply(reply, masks)) != reply:
                yield reply, masked


def report(corpus: str, sample: int, seed: int) -> None:
    bags = read_bags(corpus)
    stored = StoredBags.of(bags)
    language = get_language(detect_language([reply for bag in bags for reply in bag.responses]))
    masker = Masker(language, public_details(stored, language))
    _, counts = mask_corpus(stored, masker)
    print(
        f"{corpus}: {counts.details:,} private details. Of {counts.replies:,} replies, "
        f"{counts.changed:,} are changed ({counts.changed / counts.replies:.2%}), "
        f"and {counts.left_out:,} of those are left out ({counts.left_out / counts.replies:.2%})."
    )
    changed = list(changes(bags, masker)) if sample else []
    for before, after in random.Random(seed).sample(changed, min(sample, len(changed))):
        print(f"  {before}\n    -> {after or '(left out)'}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpora", nargs="+", metavar="CORPUS")
    parser.add_argument("--sample", type=int, default=20, metavar="N", help="changed replies to show of each corpus")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    for corpus in args.corpora:
        report(corpus, args.sample, args.seed)


if __name__ == "__main__":
    main()
