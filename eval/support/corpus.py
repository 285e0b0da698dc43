"""A help desk's conversations, composed from model-written sentences and invented details."""

import random
import re
import string
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import yaml

PRIVATE = ("order", "name", "email", "phone", "address", "tracking", "password")
_TEST_POSTS = 2  # of each topic


class Conversation(NamedTuple):
    turns: list[str]  # the customer's first, and the last reply at the end
    details: dict[str, str]

    def row(self) -> dict[str, Any]:
        return {"context": self.turns[:-2], "post": self.turns[-2], "response": self.turns[-1]}

    def messages(self) -> dict[str, Any]:
        roles = ("user", "assistant")
        return {"messages": [{"role": roles[i % 2], "content": turn} for i, turn in enumerate(self.turns)]}


def conversations(language: str, count: int, seed: int, test: bool = False) -> Iterator[Conversation]:
    """Test conversations are all about an order, in wordings that training lacks."""
    book = yaml.safe_load(Path(__file__).with_name(f"{language}.yaml").read_text(encoding="utf-8"))
    draw = random.Random(seed)
    for _ in range(count):
        topic = draw.choice(book["order_topics"] + ([] if test else book["general_topics"]))
        post = draw.choice(topic["posts"][-_TEST_POSTS:] if test else topic["posts"][:-_TEST_POSTS])
        turns = [draw.choice(book["greetings"]) + post + draw.choice(book["endings"])]
        if "vague" in topic and draw.random() < 0.3:  # the number comes later, and may end up in the context
            turns = [
                draw.choice(topic["vague"]),
                *(draw.choice(book[part]) for part in ("asks_for_number", "gives_number")),
            ]
            if draw.random() < 0.5:
                turns += [draw.choice(book["holding"]), draw.choice(book["follow_up"])]
        details = _invent(book, language, draw)
        turns.append(draw.choice(topic["replies"]))
        yield Conversation(
            [re.sub(r"<(\w+)>", lambda slot, own=details: own[slot[1]], turn) for turn in turns], details
        )


def _invent(book: dict[str, Any], language: str, draw: random.Random) -> dict[str, str]:
    def digits(count: int) -> str:
        return str(draw.randrange(10 ** (count - 1), 10**count))

    def letters(count: int, alphabet: str = string.ascii_uppercase) -> str:
        return "".join(draw.choices(alphabet, k=count))

    family = "".join(map(draw.choice, book["name_parts"]))
    orders = [
        digits(5),
        digits(8),
        f"{letters(2)}-{digits(6)}",
        f"{digits(3)}-{digits(7)}-{digits(7)}",
        f"A{digits(4)}",
    ]
    return {
        "order": draw.choice(orders),
        "name": f"{draw.choice(book['given_names'])} {family}".strip(),
        "email": f"{letters(6, string.ascii_lowercase)}{digits(2)}@mail.example",
        "phone": f"13{digits(9)}" if language == "zh" else f"({digits(3)}) 555-{digits(4)}",
        "address": book["address"].format(number=digits(3), name=family),
        "tracking": f"{letters(2)}{digits(9)}",
        "password": letters(4, string.ascii_letters) + digits(3) + letters(2),
        "amount": book["amount"].format(amount=f"{digits(2)}.{digits(2)}"),
        "date": book["date"].format(day=draw.randrange(1, 29)),
    }
