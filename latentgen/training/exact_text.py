"""What a model takes from its corpus so that it can write protected spans exactly."""

from collections import Counter
from collections.abc import Sequence

from latentgen.corpus.tagged import TaggedBag
from latentgen.text.spans import MASK, amount_of, price_form, span_texts
from latentgen.text.vocabulary import Vocabulary

MOST_SPAN_PIECES = 20_000
_RECOGNISED_FROM = 5  # posts; a span that only posts have gets a piece if it is this common, as an error code may be


def learned_spans(bags: Sequence[TaggedBag]) -> set[str]:
    """The spans that a reply gives without copying them from its post or context.

    A price that copies a bare number counts by its form, so that it teaches the currency and not the amount.
    """
    learned: set[str] = set()
    for bag in bags:
        if written := {span for reply in bag.replies for span in span_texts(reply.text)}:
            read = {span for words in bag.turns for span in span_texts("".join(words))}
            learned |= {price_form(span) if amount_of(span) in read else span for span in written - read}
    return {span for span in learned if not MASK.fullmatch(span)}


def with_span_pieces(vocabulary: Vocabulary, bags: Sequence[TaggedBag]) -> Vocabulary:
    in_posts, needed = Counter[str](), Counter[str]()
    for bag in bags:
        read, written = vocabulary.spans_needed(bag.turns, (reply.words for reply in bag.replies))
        in_posts.update(read)
        needed.update(written)
    uses = needed | Counter({word: count for word, count in in_posts.items() if count >= _RECOGNISED_FROM})
    return vocabulary.with_spans(sorted(uses, key=lambda word: (-uses[word], word))[:MOST_SPAN_PIECES])
