"""Where answers come from: an intents file, a latentgen model, or both."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol

from latentgen.candidate import Candidate
from latentgen.conversation.acts.taxonomy import Tagged
from latentgen.conversation.policy.details.extraction import is_complete_request
from latentgen.conversation.policy.intents import Intent, Intents, Wording, render
from latentgen.conversation.policy.languages import Language
from latentgen.conversation.policy.phrases import PHRASES
from latentgen.errors import UserError

if TYPE_CHECKING:
    from latentgen.model import Blueprint

EARLIER_TURNS = 4


class Tagger(Protocol):
    @property
    def labels(self) -> Sequence[str]: ...

    def tag(self, texts: Sequence[str]) -> list[Tagged]: ...


class ReplyGenerator(Protocol):
    """The part of `Responder` that the policy uses."""

    blueprint: "Blueprint"

    def generate(self, post: str, *, context: Sequence[str] = ()) -> list[Candidate]: ...


def format_details(details: Mapping[str, str]) -> str:
    """Format the details in brackets, to put after a question."""
    return f" ({', '.join(f'{name}: {value}' for name, value in details.items())})" if details else ""


@dataclass(frozen=True)
class Answers:
    file: Intents = field(default_factory=Intents)
    tagger: Tagger | None = None  # of the file's intents
    responder: ReplyGenerator | None = None

    def __post_init__(self) -> None:
        if not self.file.intents and self.responder is None:
            raise UserError("The policy needs intents, a model or both to answer from.")
        known = self.tagger.labels if self.tagger else ()
        if unknown := [name for name in self.file.intents if name not in known]:
            raise UserError(f"The intent classifier was not trained on '{unknown[0]}'.")

    def find_intent(self, texts: Sequence[str], threshold: float) -> str | None:
        """Classify the intent of consecutive messages, or return None.

        They are read both joined and as the last one alone, and the more confident reading wins. If neither gives an
        intent, as after a bare "why?", the last message is dropped.
        """
        if self.tagger is None or not texts:
            return None
        readings = self.tagger.tag(list(dict.fromkeys([" ".join(texts), texts[-1]])))
        found = [each for each in readings if each.act in self.file.intents and each.confidence >= threshold]
        if found:
            return max(found, key=lambda each: each.confidence).act
        if name := self.file.intent_of_example(texts[-1]):  # it may have been held out, to calibrate the classifier
            return name
        # Names and dates that the classifier has never seen can leave it in doubt about a complete request.
        spelled = [name for name, intent in self.file.intents.items() if is_complete_request(intent, texts[-1])]
        return spelled[0] if len(spelled) == 1 else self.find_intent(texts[:-1], threshold)

    def generate(self, post: str, earlier: Sequence[str]) -> str | None:
        if self.responder is None:
            return None
        context = earlier[-EARLIER_TURNS:] if self.responder.blueprint.config.reads_context else ()
        return next((candidate.text for candidate in self.responder.generate(post, context=context)), None)

    def confirmation(self, intent: Intent, details: Mapping[str, str], language: Language) -> str:
        """Return the question that asks the user to confirm the intent."""
        if not isinstance(intent.confirm, bool):
            return render(intent.confirm, language, details)
        return self.phrase("confirm", language) + format_details(details)

    def phrase(self, name: str, language: Language) -> str:
        own: Wording = self.file.phrases.get(name, {})
        # If the file has one language, its own phrase is used whatever language the user writes in.
        wording = own if own and len(self.file.languages) == 1 else {**PHRASES[name], **own}
        return render(wording, language, {})
