"""From what the generator wrote to a reply that can be shown: whole sentences, and only exact spans."""

import re
from collections.abc import Mapping
from collections.abc import Set as AbstractSet

from latentgen.corpus.bags import Bag
from latentgen.text.language import Language
from latentgen.text.masking import Masker, details_in, unmask
from latentgen.text.sentences import split_sentences
from latentgen.text.spans import MASK, amount_of, find_spans, price_form, replace_spans, span_texts

_BLANK = re.compile(r"\[[A-Za-z][a-z_]+(?: [A-Za-z][a-z]*){0,3}\]")  # as in "[your name]"; a mask has a number
_RUNS_INTO_A_LINK = re.compile(r"[\u4e00-\u9fff]")


def whole_sentences(text: str, most_words: int, language: Language) -> str:
    """As many of the text's first sentences as fit in the limit, which may be none."""
    kept = ""
    for sentence in split_sentences(text)[0]:
        if len(language.split(kept + sentence)) > most_words:
            break
        kept += sentence
    return kept


def exact_text(
    text: str, learned: AbstractSet[str], post_spans: AbstractSet[str], details: Mapping[str, str]
) -> str | None:
    """The text with its post's details unmasked. None if it has a span that is neither learned nor the post's own."""
    if not (spans := span_texts(text)):
        return text
    for span in spans:
        if span in learned or span in post_spans or MASK.fullmatch(span):
            continue
        amount = amount_of(span) or ""  # a price may put a learned currency to a number in the post
        if not (amount in post_spans and price_form(span) in learned and details.get(amount, "0").isdigit()):
            return None
    unmasked = unmask(text, details)
    return unmasked and _set_off_links(unmasked)


def invents_detail(text: str, read: Bag, masker: Masker | None) -> bool:
    """Whether a masked reply has a private detail or a blank to fill in, which its post did not give it."""
    found = _BLANK.findall(text)
    if masker:
        text, details = details_in(text, masker.language)
        found += [text[each.start : each.end] for each in details if not each.keys <= masker.public]
    return any(not MASK.search(each) and not any(each in turn for turn in (read.post, *read.context)) for each in found)


def _set_off_links(text: str) -> str:
    """Without a space after it, a link would take in the Chinese that follows."""
    links = [span for span in find_spans(text) if span.kind == "link" and _RUNS_INTO_A_LINK.match(text, span.end)]
    return replace_spans(text, links, [f"{text[start:end]} " for start, end, _ in links])
