"""A bot whose classifiers do as they are told, so that tests are about the policy alone."""

from functools import cache
from pathlib import Path
from types import SimpleNamespace

from latentgen.conversation.acts.taxonomy import ACTS, Tagged
from latentgen.conversation.policy.answers import Answers
from latentgen.conversation.policy.intents_file import read_intents
from latentgen.conversation.policy.manager import Policy
from latentgen.conversation.policy.settings import PolicySettings
from latentgen.conversation.policy.state import Conversation

SHOP = Path(__file__).with_name("shop.yaml")
_TEXTS = {
    "OC": ["hello", "thanks", "bye", "bye, see you at 5", "Hal", "merhaba", "iyi günler", "你好"],
    "SR": ["send money", "send 5 to Ann", "send 5", "complain", "shut my account", "sing"],
    "QW": ["what hours?", "why?", "what fee?", "what interest?"],
    "QY": ["any fee on 900?"],
    "AA": [
        "yes",
        "yes but 7",
        "yes-ish",
        "yes, but make it seventy",
        "yes 5, I mean 70",
        "evet ama yarın",
        "好，不过改一下",
    ],
    "AR": ["no", "no, back in 10"],
    "FI": ["not that"],
    "FW": ["useless", "tried 3 times, useless"],
}
_read = cache(read_intents)
_DOUBTS = {"yes-ish": 0.7, "hours maybe": 0.2, "mumble": 0.2}


class Acts:
    labels = tuple(ACTS)

    def tag(self, texts):
        acts = {text: act for act, its_texts in _TEXTS.items() for text in its_texts}
        return [Tagged(text, acts.get(text, "SD"), _DOUBTS.get(text, 0.99)) for text in texts]


class Keywords:
    """An intent is found by its name. Two names in one text leave it in doubt."""

    labels = ("hours", "fee", "interest", "send", "complain", "shut", "out_of_scope")

    def tag(self, texts):
        found = [[name for name in self.labels if name in text] or ["out_of_scope"] for text in texts]
        return [Tagged(text, names[0], 1 / len(names)) for text, names in zip(texts, found, strict=True)]


class Suspicious:
    """A detector that finds a problem in any turn that is followed by "mumble"."""

    def detect(self, turns):
        return [SimpleNamespace(problem=after and after.user == ("mumble",)) for after in [*turns[1:], None]]


class Bot:
    def __init__(self, intents=SHOP, responder=None, trouble=None, **settings):
        self.now = 1000.0
        answers = Answers(_read(intents), Keywords(), responder) if intents else Answers(responder=responder)
        self.policy = Policy(Acts(), answers, trouble, PolicySettings(**settings), lambda: self.now)
        self.conversation = Conversation()

    def play(self, *script):
        """The last outcome of messages, seconds of waiting and "/release"."""
        for line in script:
            if line == "/release":
                outcomes = self.policy.release(self.conversation)
            elif isinstance(line, str):
                outcomes = self.policy.hear(self.conversation, line)
            else:
                self.now += line
                outcomes = self.policy.tick(self.conversation)
        return outcomes[-1] if outcomes else None

    def says(self, *script):
        return " ".join(self.play(*script).replies)
