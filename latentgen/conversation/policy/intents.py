"""What a bot can do: each intent's examples, answer, details and confirmation."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from latentgen.conversation.policy.languages import LANGUAGES, Language
from latentgen.text.folding import fold

Wording = Mapping[Language, str]  # one text, in one language or several
PLACEHOLDER = re.compile(r"\{([^\W\d][\w-]*)\}")


def render(wording: Wording, language: Language, details: Mapping[str, str]) -> str:
    """Fill in the template, in that language if it has it. One pass, so braces in a user's detail stay as they are."""
    template = wording.get(language) or next(iter(wording.values()))
    return PLACEHOLDER.sub(lambda match: details.get(match[1], match[0]), template)


def _bare(text: str) -> str:
    return fold(text).strip(" .!?")


@dataclass(frozen=True)
class Detail:
    ask: Wording
    patterns: tuple[re.Pattern[str], ...] = ()
    any_answer: bool = True  # whether an answer that no pattern matches is taken whole
    type: str | None = None  # a key of `details.extraction.TYPES`

    @property
    def is_free_text(self) -> bool:
        return not (self.patterns or self.type)


@dataclass(frozen=True)
class Intent:
    examples: tuple[str, ...]
    answer: Wording
    details: Mapping[str, Detail] = field(default_factory=dict)
    confirm: Wording | bool = False
    hand_over: bool = False
    verbs: tuple[str, ...] = ()  # for its action, so that "send it" is a yes

    @property
    def is_immediate(self) -> bool:
        return not (self.details or self.confirm or self.hand_over)

    @property
    def cannot_be_scheduled(self) -> bool:
        """Whether it is an action that cannot be scheduled, since none of its details could be a date or a time."""
        return bool(self.confirm and self.details) and all(detail.type for detail in self.details.values())

    def missing(self, known: Mapping[str, str]) -> list[str]:
        return [name for name in self.details if name not in known]


@dataclass(frozen=True)
class Intents:
    intents: Mapping[str, Intent] = field(default_factory=dict)
    phrases: Mapping[str, Wording] = field(default_factory=dict)
    out_of_scope: tuple[str, ...] = ()  # examples of what no intent answers
    yes_words: tuple[str, ...] = ()  # that confirm, besides the built-in ones

    def intent_of_example(self, text: str) -> str | None:
        """The intent that has this very text among its examples."""
        return self._owners.get(_bare(text))

    @cached_property
    def _owners(self) -> dict[str, str]:
        return {_bare(example): name for name, intent in self.intents.items() for example in intent.examples}

    @cached_property
    def languages(self) -> tuple[Language, ...]:
        """The languages of the answers, in the file's order."""
        spoken = (language for intent in self.intents.values() for language in intent.answer)
        return tuple(dict.fromkeys(spoken)) or LANGUAGES
