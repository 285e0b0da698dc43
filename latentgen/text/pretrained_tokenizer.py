"""A pretrained model's own tokeniser, as a `Tokenizer`."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property

import tokenizers

from latentgen.text.spans import MASK
from latentgen.text.tokenizer import MOST_SPANS_PAST_LIMIT, RESERVED, Slots

_EARLIER_TURN = " Before: "
# Control, reserved and placeholder tokens, which many tokenisers do not mark as special.
_PLACEHOLDER = re.compile(
    r"""
    [<\[] (unused|extra|reserved|placeholder|dummy|special|control|sentinel|unk|mask|pad) [a-z_]* \d+ [>\]]
    | [<\[] (unk|mask|pad|cls|sep|bos|eos) [>\]] | </?s>
    | <[|｜] .+ [|｜]>                          # <|endoftext|>, <|reserved_special_token_0|>
    | </? (think|tool_call|tool_response) >    # a chat model's own markup
    | madeupword \d+                           # fairseq's filler, in BART
    | __ (start|end|unk|null) __               # Blenderbot's
    """,
    re.VERBOSE | re.IGNORECASE,
)


class PretrainedTokenizer:
    """Ids are the tokeniser's, moved up past the reserved ones, so that one decoder serves both kinds of model."""

    marks_word_ends = False

    def __init__(self, tokenizer: str) -> None:
        self.source, self._tokenizer = tokenizer, tokenizers.Tokenizer.from_str(tokenizer)
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._tokenizer.encode_special_tokens = True  # a user's "</s>" is text
        wrapped = self._tokenizer.encode("a")
        inner = [place for place, special in enumerate(wrapped.special_tokens_mask) if not special]
        # What the model expects around a text, in its own ids.
        self.opening, self.closing = wrapped.ids[: inner[0]], wrapped.ids[inner[-1] + 1 :]

    def to_json(self) -> dict[str, object]:
        return {"tokenizer": self.source}

    def __len__(self) -> int:
        return RESERVED + self._tokenizer.get_vocab_size()

    @cached_property
    def tokens(self) -> list[str]:
        return self._texts

    @cached_property
    def _texts(self) -> list[str]:
        """Each token's text; empty for a special one, such as the unknown word."""
        lead = self._ids("a")  # decoded alone, a token would lose its space
        texts = self._tokenizer.decode_batch([[*lead, i] for i in range(len(self) - RESERVED)])
        start = len(self._tokenizer.decode(lead))
        tokens = (self._tokenizer.id_to_token(i) or "" for i in range(len(texts)))
        return ["" if _PLACEHOLDER.search(token) else text[start:] for token, text in zip(tokens, texts, strict=True)]

    def ends_word(self) -> list[bool]:
        """These tokens do not tell where a word ends, so a word is counted at its first."""
        continues = (token[:1].isalnum() and token[0] < "\u2e80" for token in self.tokens)  # CJK starts there
        return [False] * RESERVED + [not inside for inside in continues]

    def span_tokens(self, spans: Iterable[str]) -> set[int]:
        return {
            token
            for span in spans
            for gap in ("", "a ")
            for token in self.encode_reply([gap, span], {})[len(gap) // 2 :]
        }

    def encode_post(self, turns: Sequence[Sequence[str]], limit: int) -> tuple[list[int], Slots]:
        """The start of a long post is followed by the masks that are cut off, which a reply may still need."""
        ids = self.encode_reply([_EARLIER_TURN.join("".join(words[:limit]) for words in turns)], {})
        if len(ids) <= limit and all(len(words) <= limit for words in turns):
            return ids, {}
        masks = dict.fromkeys(mask[0] for words in turns for mask in MASK.finditer("".join(words)))
        shown = self.decode(ids[: limit - limit // 4], {})
        lost = [f" {mask}" for mask in masks if mask not in shown][:MOST_SPANS_PAST_LIMIT]
        tail = self.encode_reply(lost, {})[: limit // 4]
        return ids[: limit - len(tail)] + tail, {}

    def encode_reply(self, words: Sequence[str], slots: Slots) -> list[int]:
        return self._encode("".join(words))

    def decode(self, ids: Iterable[int], slots: Slots) -> str:
        # A byte-level model can stop in the middle of a character.
        return self._text(ids).replace("\ufffd", "").strip()

    def decode_words(self, ids: Iterable[int], slots: Slots) -> None:
        return None

    def _encode(self, text: str) -> list[int]:
        return [i + RESERVED for i in self._ids(text)]

    def _text(self, ids: Iterable[int]) -> str:
        return self._tokenizer.decode([i - RESERVED for i in ids])

    def _ids(self, text: str) -> list[int]:
        return self._tokenizer.encode(text, add_special_tokens=False).ids
