"""Whether a message is a plain yes to a question.

It is one if the whole of it is affirmation, courtesy, and repetition of what was asked. Anything else in it, be it one
word, a question mark or an unknown emoji, may be a condition, so the bot asks again.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from enum import IntEnum

from latentgen.conversation.policy import affirmations
from latentgen.conversation.policy.details.extraction import TYPES
from latentgen.conversation.policy.details.mentions import HAN, Mention, fold_aligned
from latentgen.conversation.policy.intents import Intent
from latentgen.text.folding import fold

Phrase = tuple[str, ...]

_LONGEST_YES = 200  # characters
_REPEATED = "\x00"  # stands for a detail that the user has repeated exactly
_TOKEN = re.compile(rf"[-.]?\d+(?:[.,]\d+)*(?: ?k\b)?|[^\W\d_{HAN}]+|:-?\)|\.\.+|\S")
_UNSEEN = re.compile("['\ufe0f\U0001f3fb-\U0001f3ff]")  # apostrophes, and an emoji's style and skin tone
_PAUSES = {",", ".", "!", ";", "~", "-", "—", "–"}
_ASKED_VERB = re.compile(r"(?:^|[.!] )(?:(?:shall|should|can|may) (?:i|we) |(?:\w+ )+(?:me|us) to |)([a-z]+) [^.!]*$")
_VERB_FORMS = ["{}", "{} it", "{} that", "{} them", "{} the money", "{}吧", "{}过去", "{}过去吧"]
_NOUN_FORMS = ["confirm the {}", "i confirm the {}", "make the {}", "go ahead with the {}", "proceed with the {}"]
_TURKISH_ENDINGS = "in un yin yun iniz elim alim yalim ebilirsin ebilirsiniz abilirsin abilirsiniz yabilirsiniz".split()


class Meaning(IntEnum):
    COURTESY = 0
    FAREWELL = 1
    OKAY = 2
    YES = 3


def is_plain_yes(
    text: str,
    intent: Intent,
    details: Mapping[str, str],
    question: str,
    yes_words: Iterable[str] = (),
    after_answer: bool = False,
) -> bool:
    """Whether the text is an unconditional yes to the question.

    `after_answer` says that the question came with the answer to a side question, which "ok, thanks" may be for.
    """
    if len(text) > _LONGEST_YES or _REPEATED in text:
        return False
    own = dict.fromkeys(map(_tokens, yes_words), Meaning.YES)
    vocabulary = _repetitions(intent, details, question) | _VOCABULARY | own
    for reading in (text, _mark_repeated(text, intent, details)):
        meanings = _meanings(_tokens(reading), vocabulary)
        if Meaning.YES in meanings:
            return True
        if Meaning.OKAY in meanings and Meaning.FAREWELL not in meanings:
            return not (after_answer and Meaning.COURTESY in meanings)
    return False


def _tokens(text: str) -> Phrase:
    return tuple(_TOKEN.findall(_UNSEEN.sub("", fold(text))))


_VOCABULARY = {
    _tokens(phrase): meaning
    for meaning, phrases in [
        (Meaning.COURTESY, affirmations.COURTESY),
        (Meaning.FAREWELL, affirmations.FAREWELLS),
        (Meaning.OKAY, affirmations.OKAY),
        (Meaning.YES, affirmations.YES),
    ]
    for phrase in phrases
}
_WORDS = {word for phrase in _VOCABULARY for word in phrase}
_NOT_YES = list(map(_tokens, affirmations.NOT_YES))


def _meanings(tokens: Phrase, vocabulary: Mapping[Phrase, Meaning]) -> frozenset[Meaning]:
    """Parse the whole message into known phrases and return their meanings, or an empty set if that fails."""
    tokens = tuple(map(_collapse_letters, tokens))
    if any(tokens[start : start + len(phrase)] == phrase for phrase in _NOT_YES for start in range(len(tokens))):
        return frozenset()
    reached: dict[int, frozenset[Meaning]] = {0: frozenset()}  # by the fewest phrases, each as long as can be
    for start, token in enumerate(tokens):
        if start not in reached:
            continue
        if token in _PAUSES:
            reached.setdefault(start + 1, reached[start])
        for end in range(start + 1, len(tokens) + 1):
            if (meaning := vocabulary.get(tokens[start:end])) is not None:
                reached.setdefault(end, reached[start] | {meaning})
    return reached.get(len(tokens), frozenset())


def _collapse_letters(token: str) -> str:
    """Return the known word that a drawn-out one, such as "yesss", stands for."""
    if token in _WORDS or not token.isalpha():
        return token
    shortened = (re.sub(r"(.)\1{2,}", r"\1", token), re.sub(r"(.)\1+$", r"\1", token))
    return next((word for word in shortened if word in _WORDS), token)


def _repetitions(intent: Intent, details: Mapping[str, str], question: str) -> dict[Phrase, Meaning]:
    """Return the phrases that repeat the question: its verb, or a part of it that holds a whole detail."""
    asked = _ASKED_VERB.search(fold(question))
    examples = {word for example in intent.examples for word in _tokens(example)}
    phrases = dict.fromkeys(_verb_phrases([asked[1]] if asked and asked[1] in examples else []), Meaning.COURTESY)
    phrases |= dict.fromkeys(_question_spans(_tokens(question), details), Meaning.COURTESY)
    phrases |= dict.fromkeys(_verb_phrases(intent.verbs), Meaning.YES)
    marked = [f"{before}{_REPEATED}" for before in ("", "to ", "给", "向")]
    return phrases | dict.fromkeys(map(_tokens, marked), Meaning.COURTESY)


def _verb_phrases(verbs: Iterable[str]) -> Iterator[Phrase]:
    for verb in verbs:
        yield from (_tokens(form.format(verb)) for form in _VERB_FORMS + _NOUN_FORMS)
        yield from (_tokens(verb + ending) for ending in _TURKISH_ENDINGS if verb[-1].isascii())


def _question_spans(question: Phrase, details: Mapping[str, str]) -> Iterator[Phrase]:
    question = question[:_LONGEST_YES]
    values = [_tokens(value) for value in details.values()]
    spans = [(at, at + len(x)) for x in values for at in range(len(question)) if question[at : at + len(x)] == x]
    edges = [at for at in range(len(question) + 1) if not any(start < at < end for start, end in spans)]
    for first in edges:
        for last in edges:
            stretch = question[first:last]
            # It ends at a detail or with the question, so "from" cannot be joined to another detail.
            closed = any(last == end for _, end in spans) or question[last:] in ((), ("?",))
            if closed and any(first <= a and b <= last for a, b in spans) and not {"?", "吗"} & set(stretch):
                yield stretch


def _mark_repeated(text: str, intent: Intent, details: Mapping[str, str]) -> str:
    """Replace each repeated detail with a mark. Two details of one type are ambiguous, so they are left."""
    types = [detail.type for detail in intent.details.values()]
    repeated: list[Mention] = []
    for name, detail in intent.details.items():
        if detail.type and name in details and types.count(detail.type) == 1:
            find, same, _ = TYPES[detail.type]
            repeated += [mention for mention in find(text, True) if same(mention.value, details[name])]
    marked = fold_aligned(text)
    for _, start, end in repeated:
        marked = marked[:start] + _REPEATED.ljust(end - start) + marked[end:]
    return marked
