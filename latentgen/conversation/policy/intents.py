"""What a bot can do: each intent's examples, answer, details and confirmation."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from latentgen.conversation.policy.languages import LANGUAGES, Language

Wording = Mapping[Language, str]  # one text, in one language or several
PLACEHOLDER = re.compile(r"\{([^\W\d][\w-]*)\}")
_LONGEST_SEARCHED = 1000  # characters, so that a careless pattern cannot be kept busy for long


def word(wording: Wording, language: Language, details: Mapping[str, str]) -> str:
    """The text in that language if it has it. One pass, so that braces in a user's detail stay as they are."""
    template = wording.get(language) or next(iter(wording.values()))
    return PLACEHOLDER.sub(lambda match: details.get(match[1], match[0]), template)


@dataclass(frozen=True)
class Detail:
    ask: Wording
    patterns: tuple[re.Pattern[str], ...] = ()
    any_answer: bool = True  # whether an answer that no pattern matches is taken whole


@dataclass(frozen=True)
class Intent:
    examples: tuple[str, ...]
    answer: Wording
    details: Mapping[str, Detail] = field(default_factory=dict)
    confirm: Wording | bool = False
    hand_over: bool = False

    @property
    def is_immediate(self) -> bool:
        return not (self.details or self.confirm or self.hand_over)

    def missing(self, known: Mapping[str, str]) -> list[str]:
        return [name for name in self.details if name not in known]

    def find(self, names: Iterable[str], text: str) -> dict[str, str]:
        """The details that patterns find. A stretch of the text gives only one, so a number is not used twice."""
        found = {}
        text = text[:_LONGEST_SEARCHED]
        for name in names:
            for pattern in self.details[name].patterns:
                match = pattern.search(text)
                if match and (value := match[group := match.lastindex or 0].strip()):
                    found[name] = value
                    text = f"{text[: match.start(group)]} {text[match.end(group) :]}"
                    break
        return found


@dataclass(frozen=True)
class Intents:
    intents: Mapping[str, Intent] = field(default_factory=dict)
    phrases: Mapping[str, Wording] = field(default_factory=dict)
    out_of_scope: tuple[str, ...] = ()  # examples of what no intent answers

    @cached_property
    def languages(self) -> tuple[Language, ...]:
        """Those of the answers, in the file's order."""
        spoken = (language for intent in self.intents.values() for language in intent.answer)
        return tuple(dict.fromkeys(spoken)) or LANGUAGES
