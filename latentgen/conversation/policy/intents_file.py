"""Parsing and validating an intents file, with line numbers in its errors."""

import difflib
import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from latentgen.conversation.policy.details.extraction import TYPES
from latentgen.conversation.policy.intents import PLACEHOLDER, Detail, Intent, Intents, Wording
from latentgen.conversation.policy.languages import LANGUAGES, Language, guess_language
from latentgen.conversation.policy.phrases import PHRASES
from latentgen.conversation.policy.yaml_file import Place, YamlFile
from latentgen.corpus.turns import legible
from latentgen.files.text import StrPath

EXAMPLE = Path(__file__).with_name("banking.yaml")
OUT_OF_SCOPE = "out_of_scope"
_SWITCHES = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def read_intents(path: StrPath) -> Intents:
    return _Reader(YamlFile(path)).read()


class _Reader:
    def __init__(self, file: YamlFile) -> None:
        self._content, self._error_at = file.content, file.error_at
        self._examples: dict[str, str | int] = {}  # each with its owner
        self._language: Language = "en"  # of texts that name none

    def read(self) -> Intents:
        top = self._fields(self._content, (), ["intents", "phrases", OUT_OF_SCOPE, "yes_words"], required=["intents"])
        named = self._fields(top["intents"], ("intents",))
        if not named:
            raise self._error_at(("intents",), "there are no intents.")
        if OUT_OF_SCOPE in named:
            raise self._error_at(("intents", OUT_OF_SCOPE), f"{OUT_OF_SCOPE} is a list of its own, beside `intents`.")
        answers = (intent.get("answer") for intent in named.values() if isinstance(intent, dict))
        plain = " ".join(answer for answer in answers if isinstance(answer, str))
        self._language = guess_language(PLACEHOLDER.sub(" ", plain), least_evidence=3) or "en"
        phrases = self._fields(top.get("phrases", {}), ("phrases",), PHRASES)
        return Intents(
            {name: self._intent(value, ("intents", name)) for name, value in named.items()},
            {name: self._wording(value, ("phrases", name)) for name, value in phrases.items()},
            self._new_examples(top.get(OUT_OF_SCOPE, []), (OUT_OF_SCOPE,), OUT_OF_SCOPE),
            tuple(self._texts(top.get("yes_words", []), ("yes_words",))),
        )

    def _intent(self, value: Any, place: Place) -> Intent:
        keys = ["examples", "answer", "details", "confirm", "hand_over", "verbs"]
        fields = self._fields(value, place, keys, required=keys[:2])
        examples = self._new_examples(fields["examples"], (*place, "examples"), place[-1])
        if len(examples) < 2:
            raise self._error_at((*place, "examples"), f"{_path(place)} needs a list of at least 2 examples.")
        details: dict[str, Detail] = {}
        for name, detail in self._fields(fields.get("details", {}), (*place, "details")).items():
            details[name] = self._detail(detail, (*place, "details", name), earlier=details)
        confirm = _SWITCHES.get(str(fields.get("confirm", False)).lower())
        return Intent(
            examples,
            self._wording(fields["answer"], (*place, "answer"), details),
            details,
            self._wording(fields["confirm"], (*place, "confirm"), details) if confirm is None else confirm,
            self._switch(fields.get("hand_over", False), (*place, "hand_over")),
            tuple(self._texts(fields.get("verbs", []), (*place, "verbs"))),
        )

    def _detail(self, value: Any, place: Place, earlier: Collection[str]) -> Detail:
        if not PLACEHOLDER.fullmatch(f"{{{place[-1]}}}"):
            raise self._error_at(place, f"a detail's name is one word that starts with a letter, not '{place[-1]}'.")
        if isinstance(value, str):
            return Detail(self._wording(value, place, earlier))
        fields = self._fields(value, place, ["ask", "type", "pattern", "any_answer"], required=["ask"])
        kind = self._text(fields["type"], (*place, "type")) if "type" in fields else None
        if kind is not None and kind not in TYPES:
            raise self._error_at((*place, "type"), f"there is no type {kind!r}. The types are: {', '.join(TYPES)}.")
        try:
            patterns = tuple(map(re.compile, self._texts(fields.get("pattern", []), (*place, "pattern"))))
        except (re.error, OverflowError) as error:
            raise self._error_at((*place, "pattern"), f"the pattern is not a regular expression: {error}.") from None
        any_answer = self._switch(fields.get("any_answer", not (patterns or kind)), (*place, "any_answer"))
        if not (patterns or kind or any_answer):
            raise self._error_at(
                place, f"nothing could give {_path(place)}: it needs a pattern, a type, or any_answer: true."
            )
        return Detail(self._wording(fields["ask"], (*place, "ask"), earlier), patterns, any_answer, kind)

    def _new_examples(self, value: Any, place: Place, owner: str | int) -> tuple[str, ...]:
        examples = [self._text(legible(text), place) for text in self._texts(value, place)]
        for index, example in enumerate(examples):
            if (first := self._examples.setdefault(example.casefold(), owner)) != owner:
                raise self._error_at((*place, index), f"{example!r} is an example of both {first} and {owner}.")
        return tuple(dict.fromkeys(examples))

    def _wording(self, value: Any, place: Place, details: Collection[str] = ()) -> Wording:
        # Unquoted, "{amount}" is a mapping with nothing in it.
        by_language = self._fields(value, place, LANGUAGES) if isinstance(value, dict) and any(value.values()) else None
        wording: dict[Any, str] = {}
        for language, text in (by_language or {self._language: value}).items():
            wording[language] = self._text(text, (*place, language) if by_language else place)
            for name in PLACEHOLDER.findall(text):
                if name not in details:
                    known = f"It can use: {', '.join(details)}." if details else "It has no details to use."
                    raise self._error_at((*place, language), f"{_path(place)} uses {{{name}}}. {known}")
        return wording

    def _fields(
        self, value: Any, place: Place, keys: Collection[str] | None = None, required: Sequence[str] = ()
    ) -> dict[str, Any]:
        """Check that the value is a mapping with only these keys. A known key with no value counts as absent."""
        if not isinstance(value, dict):
            with_keys = f", with {' and '.join(required)}" if required else ""
            raise self._error_at(place, f"{_path(place)} must be made of `name: value` lines{with_keys}.")
        if keys is None:
            if blank := [name for name in value if not name.strip()]:
                raise self._error_at((*place, blank[0]), f"{_path(place)} has an empty name.")
            return value
        for name in value:
            if name not in keys:
                close = difflib.get_close_matches(name.lower(), list(keys), n=1)
                hint = f"Did you mean '{close[0]}'?" if close else f"It takes: {', '.join(keys)}."
                raise self._error_at((*place, name), f"{_path(place)} cannot have {name!r}. {hint}")
        for name in required:
            if value.get(name) is None:
                raise self._error_at(place, f"{_path(place)} has no {name}.")
        return {name: inner for name, inner in value.items() if inner is not None}

    def _texts(self, value: Any, place: Place) -> list[str]:
        if not isinstance(value, list):
            return [self._text(value, place)]
        return [self._text(item, (*place, index)) for index, item in enumerate(value)]

    def _text(self, value: Any, place: Place) -> str:
        if isinstance(value, dict | list):
            hint = "Put it in quotes if it has a colon or starts with { or [."
            raise self._error_at(place, f"{_path(place)} must be text. {hint}")
        if not (value and value.strip()):
            raise self._error_at(place, f"{_path(place)} has an empty text.")
        return value.strip()

    def _switch(self, value: Any, place: Place) -> bool:
        if (switch := _SWITCHES.get(str(value).lower())) is None:
            raise self._error_at(place, f"{_path(place)} must be true or false.")
        return switch


def _path(place: Place) -> str:
    return ".".join(part for part in place if isinstance(part, str)) or "an intents file"
