"""A language model's tokeniser, with the text that the model reads before it replies.

    A dialogue. B gives A a short, natural and specific reply.

    A: the post of a selected example
    B: its reply

    B: an earlier turn
    A: the post
    B:

A reply ends at the line break.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain, groupby

from latentgen.text.pretrained_tokenizer import PretrainedTokenizer
from latentgen.text.tokenizer import RESERVED, START, TURN, Slots, Tokens

_HEADINGS = {" ": "A dialogue. B gives A a short, natural and specific reply.", "": "对话。B简短、自然、具体地回复A。"}


class DialogueTokenizer(PretrainedTokenizer):
    """A post's tokens are its turns, latest first, with TURN between them. START opens each example that follows."""

    def __init__(self, tokenizer: str, gap: str = " ", heading: str | None = None) -> None:
        """`gap` stands between two words."""
        super().__init__(tokenizer)
        self.gap, self.heading, self.colon = gap, heading or _HEADINGS[gap], ":" if gap else "："

    def to_json(self) -> dict[str, object]:
        return super().to_json() | {"gap": self.gap, "heading": self.heading}

    @cached_property
    def tokens(self) -> list[str]:
        """A token may end a reply and its line at once, as `.\\n` does. No other with a line break is written."""
        return ["" if "\n" in text and (text.isspace() or "\n" in text.rstrip()) else text for text in self._texts]

    @cached_property
    def line_breaks(self) -> list[int]:
        """The model's own ids of the tokens that only end a line."""
        return [i for i, text in enumerate(self._texts) if "\n" in text and text.isspace()]

    def encode_post(self, turns: Sequence[Sequence[str]], limit: int) -> tuple[list[int], Slots]:
        ids: list[int] = []
        for words in turns:
            if (room := limit - len(ids) - bool(ids)) > 0:
                ids += [TURN] * bool(ids) + super().encode_post([words], room)[0]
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
        shown = (self._line("A", asked) + self._line("B", answer) + "\n" for asked, answer in examples[::-1])
        note = f"({latent.strip()})\n" if latent else ""
        return [*self.opening, *self._ids(f"{self.heading}\n\n{''.join([*shown, *lines])}{note}B{self.colon}")]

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
