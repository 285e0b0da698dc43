"""A post and its context as a model reads them."""

from typing import NamedTuple

from latentgen.corpus.bags import Bag
from latentgen.corpus.tagged import turns_of
from latentgen.corpus.turns import legible
from latentgen.model import Blueprint
from latentgen.text.language import Language, bare_words
from latentgen.text.spans import find_spans, span_texts
from latentgen.text.tokenizer import LONGEST_TOKEN, Slots

_MOST_CHARACTERS = 10_000  # of a post and its context, that are searched for details to copy
_LONGEST_SPAN = 200  # characters, as far as it takes to recognise one


class Prompt(NamedTuple):
    bag: Bag  # as it was given
    tokens: list[int]
    slots: Slots
    words: set[str]  # of the post
    earlier_words: set[str]  # of its context
    spans: set[str]  # the protected spans of both
    details: dict[str, str]  # what each mask stands for
    seed: int
    text: Bag = Bag("")  # as the model reads it


def make_prompt(bag: Bag, blueprint: Blueprint, seed: int = 0) -> Prompt:
    language, limit = blueprint.language, blueprint.config.generator.max_post_pieces
    texts: list[str] = []
    for text in turns_of(bag)[:limit] if blueprint.config.reads_context else [bag.post]:
        if (room := max(_MOST_CHARACTERS, limit * LONGEST_TOKEN) - sum(map(len, texts))) > 0:
            texts.append(_start_of(legible(text), room))
    details: dict[str, str] = {}
    if masker := blueprint.masker:
        texts, masks = masker.mask_turns(texts)
        details = masks.texts
    texts = list(map(language.tidy, texts))
    turns: list[list[str]] = []
    for text in texts:
        if words := _words_that_fit(text, limit - sum(map(len, turns)), language):
            turns.append(words)
        elif not turns:
            turns.append([])
    tokens, slots = blueprint.tokenizer.encode_post(turns, limit)
    post, *earlier = (set(bare_words(words)) for words in turns)
    spans = {span for text in texts for span in span_texts(text)}
    read = Bag("".join(turns[0]), context=tuple(map("".join, turns[:0:-1])))
    return Prompt(bag, tokens, slots, post, set().union(*earlier), spans, details, seed, read)


def _start_of(text: str, characters: int) -> str:
    """The text, cut before any span that would not fit whole: a reply could copy the stump."""
    spans = find_spans(text[: characters + _LONGEST_SPAN]) if len(text) > characters else ()
    return text[: min([characters, *(span.start for span in spans if span.end > characters)])]


def _words_that_fit(text: str, tokens: int, language: Language) -> list[str]:
    """What could never fit is not worth tagging, so only its spans are kept."""
    end = max(0, tokens) * LONGEST_TOKEN
    late = [span for span in find_spans(text) if span.end > end] if language.whole_spans else []
    start = text[: min(end, late[0].start) if late else end]
    return language.split(start) + [language.word_gap + text[span.start : span.end] for span in late]
