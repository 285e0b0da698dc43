"""Keeping private details out of what the act classifier and the trouble detector learn."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cache

from latentgen.corpus.masked import PUBLIC_FROM
from latentgen.text.details import Detail, find_details
from latentgen.text.masking import with_repeats
from latentgen.text.spans import replace_spans


def without_private_details(
    conversations: Sequence[Iterable[str]], stand_in: Callable[[int], str]
) -> list[dict[str, str]]:
    """Map each conversation's texts to anonymised ones, in which the nth private detail is `stand_in(n)`."""

    @cache
    def details_in(text: str) -> list[Detail]:
        return find_details(text, is_english=False)  # these models learn any language

    found = [{text: details_in(text) for text in texts} for texts in conversations]
    counts = Counter(
        key for texts in found for key in {key for details in texts.values() for each in details for key in each.keys}
    )
    numbers: dict[str, int] = {}
    replaced: list[dict[str, str]] = []
    for texts in found:
        private = {
            each.key: (text[each.start : each.end], each.kind)
            for text, details in texts.items()
            for each in details
            if any(counts[key] < PUBLIC_FROM for key in each.keys)
        }
        replaced.append({})
        for text, details in texts.items():
            hidden = with_repeats(text, [each for each in details if each.key in private], private)
            stand_ins = [stand_in(numbers.setdefault(each.key, len(numbers))) for each in hidden]
            replaced[-1][text] = replace_spans(text, hidden, stand_ins)
    return replaced
