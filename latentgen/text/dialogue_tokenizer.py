"""A language model's tokeniser, with the text that the model reads before it replies.

    A dialogue. B gives A a short, natural and specific reply.

    A: the post of a selected example
    B: its reply

    B: an earlier turn
    A: the post
    B:

A reply ends at the line break. In Chinese, a base with a chat template reads the post as its user's message instead,
and the rest as its system message: the default base makes sense far more often that way.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain, groupby
from typing import Any, Self

from latentgen.text.pretrained_tokenizer import PretrainedTokenizer
from latentgen.text.tokenizer import RESERVED, START, TURN, Slots, Tokens

_HEADINGS = {" ": "A dialogue. B gives A a short, natural and specific reply.", "": "对话。B简短、自然、具体地回复A。"}
_CHAT_HEADING = "你是一个普通网友。用一句简短、自然、口语化的中文回复对方，紧扣对方说的内容，不要重复对方的话。"
EXAMPLES_HEADING, CONTEXT_HEADING = "\n\n仅供参考的其他对话：\n", "\n\n此前的对话（你是B）：\n"
_BARE_SYSTEM = "/system_override"  # or SmolLM3's template adds today's date

Frame = Sequence[tuple[str, Sequence[int]]]  # the text and ids before the system message, after it, and after the post


def chat_frame(loaded: Any) -> Frame:
    """From a transformers tokeniser. Empty if it has no chat template that takes a system message."""
    from jinja2 import TemplateError

    if not isinstance(loaded.chat_template, str):
        return []
    system = "\ue000" + _BARE_SYSTEM * (_BARE_SYSTEM in loaded.chat_template)
    messages = [{"role": "system", "content": system}, {"role": "user", "content": "\ue000"}]
    try:
        text = loaded.apply_chat_template(messages, tokenize=False, add_generation_prompt=True, enable_thinking=False)
    except TemplateError:
        return []
    parts = text.split("\ue000")
    return [(part, loaded.encode(part, add_special_tokens=False)) for part in parts] if len(parts) == 3 else []


class DialogueTokenizer(PretrainedTokenizer):
    """A post's tokens are its turns, latest first, with TURN between them. START opens each example that follows."""

    def __init__(self, tokenizer: str, gap: str = " ", heading: str | None = None, frame: Frame = ()) -> None:
        """`gap` stands between two words."""
        super().__init__(tokenizer)
        self.gap, self.heading, self.colon = gap, heading or _HEADINGS[gap], ":" if gap else "："
        self.frame = frame

    def for_language(self, gap: str) -> Self:
        """The tokenizer of a new model. Only Chinese keeps the chat frame."""
        frame = () if gap else self.frame
        return type(self)(self.source, gap, _CHAT_HEADING if frame else None, frame)

    def to_json(self) -> dict[str, object]:
        return super().to_json() | {"gap": self.gap, "heading": self.heading, "frame": self.frame}

    @cached_property
    def tokens(self) -> list[str]:
        """A token may end a reply and its line at once, as `.\\n` does. No other with a line break is written."""
        return ["" if "\n" in text and (text.isspace() or "\n" in text.rstrip()) else text for text in self._texts]

    @cached_property
    def line_breaks(self) -> list[int]:
        """The model's own ids of the tokens that only end a line."""
        return [i for i, text in enumerate(self._texts) if "\n" in text and text.isspace()]

    @cached_property
    def closing_tokens(self) -> list[int]:
        """The ids that end a reply and its line at once."""
        return [i for i, text in enumerate(self.tokens, start=RESERVED) if "\n" in text]

    def encode_post(self, turns: Sequence[Sequence[str]], limit: int) -> tuple[list[int], Slots]:
        ids: list[int] = []
        for place, words in enumerate(turns):
            if (room := limit - len(ids) - bool(place)) > 0:
                ids += [TURN] * bool(place) + super().encode_post([words], room)[0]
        return ids, {}

    def with_examples(self, post: Tokens, examples: Iterable[tuple[str, str]], limit: int) -> list[int]:
        """Each example is a post and a reply, which are cut to half of `limit` tokens and to all of it."""
        encoded = (
            [START, *self.encode_reply([asked], {})[: limit // 2], TURN, *self.encode_reply([answer], {})[:limit]]
            for asked, answer in examples
        )
        return [*post, *chain.from_iterable(encoded)]

    def encode_reply(self, words: Sequence[str], slots: Slots) -> list[int]:
        """As it is spelled between `B:` and the line break, which its last token may include."""
        if not (text := "".join(words).strip()):
            return []
        if self.frame:
            return self._encode(text)
        cue = self._encode(f"B{self.colon}")
        ids = self._encode(f"B{self.colon}{self.gap}{text}\n")
        ids = ids[len(cue) :] if ids[: len(cue)] == cue else self._encode(f"{self.gap}{text}\n")
        return ids[:-1] if ids and self._text(ids[-1:]).isspace() else ids

    def spell(self, words: Sequence[str]) -> list[list[int]]:
        """The tokens of each word inside a reply."""
        encoded = self._tokenizer.encode_batch_fast([self.gap + word for word in words], add_special_tokens=False)
        spelled = ([i + RESERVED for i in each.ids] for each in encoded)
        # Some tokenisers put a space before every text.
        return [ids[1:] if not self.gap and ids and self._texts[ids[0] - RESERVED] == " " else ids for ids in spelled]

    def prompt(self, post: Tokens, latent: str = "") -> list[int]:
        """The model's own ids of all that it reads. An empty post gives the prompt of a reply to nothing."""
        own, *examples = ([self.decode(turn, {}) for turn in _split(part, TURN)] for part in _split(post, START))
        lines = [self._line("AB"[place % 2], turn) for place, turn in enumerate(own) if turn][::-1]
        shown = "".join(self._line("A", asked) + self._line("B", answer) + "\n" for asked, answer in examples[::-1])
        note = f"({latent.strip()})\n" if latent else ""
        if not self.frame:
            return [*self.opening, *self._ids(f"{self.heading}\n\n{shown}{''.join(lines)}{note}B{self.colon}")]
        earlier = "".join(lines[:-1] if own[0] else lines)
        sections = (EXAMPLES_HEADING, shown), (CONTEXT_HEADING, earlier), ("\n\n", note)
        system = self.heading + "".join(heading + text.strip() for heading, text in sections if text)
        (_, before), (_, between), (_, after) = self.frame
        return [*before, *self._ids(system), *between, *self._ids(own[0]), *after]

    def _line(self, speaker: str, text: str) -> str:
        return f"{speaker}{self.colon}{self.gap}{text}\n"


def _split(ids: Tokens, separator: int) -> list[list[int]]:
    parts: list[list[int]] = [[]]
    for is_separator, run in groupby(ids, lambda token: token == separator):
        if is_separator:
            parts += [[] for _ in run]
        else:
            parts[-1] += run
    return parts
