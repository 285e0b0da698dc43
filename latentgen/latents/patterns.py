"""The tag sequences that a corpus's replies follow."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from latentgen.candidate import Latent
from latentgen.text.language import Tagged
from latentgen.text.spans import MASK

_ESTABLISHED = 2  # different replies with the pattern


def count_patterns(replies: Sequence[Tagged]) -> Counter[Latent]:
    """A stock reply counts once, so that a common pattern is one that many different replies follow."""
    return Counter(tags for _, tags in dict.fromkeys((tuple(reply.words), tuple(reply.tags)) for reply in replies))


def commonest(counts: Counter[Latent], count: int) -> list[Latent]:
    return [pattern for pattern, _ in counts.most_common(count)]


def commonest_by_length(counts: Counter[Latent], count: int) -> list[Latent]:
    """The commonest of each length, in proportion to how often that length occurs.

    The commonest overall would all be short. A rare pattern comes last whatever its length: it is the accident of
    one reply, and other words seldom fill it fluently.
    """
    by_length: dict[int, list[Latent]] = defaultdict(list)
    for pattern, _ in counts.most_common():
        by_length[len(pattern)].append(pattern)
    claims: dict[Latent, tuple[int, float]] = {}
    for group in by_length.values():
        replies = sum(counts[pattern] for pattern in group)
        for place, pattern in enumerate(group[:count]):
            claims[pattern] = min(counts[pattern], _ESTABLISHED), replies / (place + 0.5)
    return sorted(claims, key=claims.__getitem__, reverse=True)[:count]


def examples_of(patterns: Sequence[Latent], replies: Sequence[Tagged]) -> list[str]:
    """The reply given most often in each pattern, which is also the least likely to be private."""
    wanted = set(patterns)
    texts = Counter((tags, reply.text) for reply in replies if (tags := tuple(reply.tags)) in wanted)
    unmasked_first = sorted((pair for pair, _ in texts.most_common()), key=lambda pair: bool(MASK.search(pair[1])))
    example = dict(reversed(unmasked_first))
    return [example[tuple(pattern)] for pattern in patterns]
