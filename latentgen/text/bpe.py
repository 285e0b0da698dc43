"""The BPE tokenizer that is learned from a corpus, for posts and replies alike.

Tokens keep case and the space before a word, never cross a word's boundary, and end in `WORD_END` when they finish one.
They are made of whole characters, so no reply can hold a broken one. A protected span is never spelled: one that the
corpus teaches is a single token. A slot stands for a rare character, or for a span, in one post and its replies, so
that it can be copied.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, groupby, repeat
from typing import Self

import tokenizers
from tokenizers import models, trainers

from latentgen.text.spans import MASK, Kind, amount_of, kind_of
from latentgen.text.tokenizer import LONGEST_TOKEN, MOST_SPANS_PAST_LIMIT, RESERVED, SLOTS, START, TURN, UNKNOWN, Slots

WORD_END = "\n"  # never part of a word
_CHARACTER_COVERAGE = 0.998
_MOST_SPAN_TOKENS = 20_000
_RECOGNISED_FROM = 5  # posts; a span that only posts have gets a token if it is this common, as an error code may be
_MOST_CACHED_WORDS = 500_000
_SMALL_ALPHABET = 1000  # costs too little to be worth cutting


class BpeTokenizer:
    marks_word_ends = True

    def __init__(self, pieces: list[str], merges: list[list[str]], word_gap: str, spans: list[str] | None) -> None:
        """`spans` are whole words, whose ids follow the tokens'. Without that list, spans are spelled like any word."""
        self.subwords, self.merges, self.word_gap, self.spans = pieces, merges, word_gap, spans
        self.tokens = pieces + [word + WORD_END for word in spans or ()]
        self._ids = {token: place for place, token in enumerate(pieces, start=RESERVED)}
        self._span_ids = {word: place for place, word in enumerate(spans or (), start=RESERVED + len(pieces))}
        self._slot_words: dict[str, list[str]] = defaultdict(list)  # " [number1]" and " $[number1]" share a slot
        for word in spans or ():
            if mask := MASK.search(word):
                self._slot_words[mask[0]].append(word)
        self._bpe = models.BPE(self._ids, [(left, right) for left, right in merges])
        self._spellings: dict[str, list[int | str]] = {}

    @classmethod
    def learn(cls, texts: Iterable[Sequence[str]], size: int, word_gap: str) -> Self:
        """Learn about `size` tokens from texts that are already split into words. Common tokens get low ids."""
        every = Counter(chain.from_iterable(_with_first_gap(words, word_gap) for words in texts))
        counts = {word: count for word, count in every.items() if not kind_of(word)}
        alphabet = _common_characters(counts) | {" ", WORD_END}
        trainer = trainers.BpeTrainer(
            vocab_size=size,
            min_frequency=2,
            initial_alphabet=sorted(alphabet),
            max_token_length=LONGEST_TOKEN,
            show_progress=False,
        )
        tokenizer = tokenizers.Tokenizer(models.BPE())
        spellable = (repeat(word + WORD_END, count) for word, count in counts.items() if alphabet.issuperset(word))
        tokenizer.train_from_iterator(chain.from_iterable(spellable), trainer)
        learned = json.loads(tokenizer.to_str())["model"]
        tokens = sorted(learned["vocab"], key=learned["vocab"].get)
        unordered = cls(tokens, learned["merges"], word_gap, None)
        uses: Counter[int | str] = Counter()
        for word, count in counts.items():
            for token in unordered._spell_word(word):
                uses[token] += count
        common_first = sorted(tokens, key=lambda token: -uses[unordered._ids[token]])
        return cls(common_first, learned["merges"], word_gap, [])

    def with_spans_of(self, bags: Iterable[tuple[Sequence[Sequence[str]], Sequence[Sequence[str]]]]) -> Self:
        """This tokenizer with a token for each span and slot that these turns and replies need. Its ids stay."""
        in_posts, uses = Counter[str](), Counter[str]()
        for turns, replies in bags:
            slots = _span_slots(word for turn in turns for word in turn if kind_of(word))
            written = (word for reply in replies for word in _with_first_gap(reply, self.word_gap) if kind_of(word))
            in_posts.update({self.word_gap + span for span in slots if not MASK.fullmatch(span)})
            uses.update({self.word_gap + slot for slot in slots.values()} | {_in_slot(word, slots) for word in written})
        uses |= Counter({word: count for word, count in in_posts.items() if count >= _RECOGNISED_FROM})
        spans = [*(self.spans or ()), *sorted(uses, key=lambda word: (-uses[word], word))[:_MOST_SPAN_TOKENS]]
        return type(self)(self.subwords, self.merges, self.word_gap, list(dict.fromkeys(spans)))

    def to_json(self) -> dict[str, object]:
        return {"pieces": self.subwords, "merges": self.merges, "word_gap": self.word_gap, "spans": self.spans}

    def __len__(self) -> int:
        return RESERVED + len(self.tokens)

    def ends_word(self) -> list[bool]:
        return [False] * RESERVED + [token.endswith(WORD_END) for token in self.tokens]

    def span_tokens(self, spans: Iterable[str]) -> set[int]:
        if self.spans is not None:
            return set(self._span_ids.values())
        return {token for span in spans for token in self.encode_reply([span], {})}

    def encode_post(self, turns: Sequence[Sequence[str]], limit: int) -> tuple[list[int], Slots]:
        turns = [_with_first_gap(words, self.word_gap) for words in turns]
        marks = _span_slots(word for words in turns for word in words if self._is_span(word))
        spelled: list[int | str] = []
        for words in turns:
            spelled += [TURN if spelled else START, *self._spell_post(words[:limit], marks)]
        if len(spelled) > limit or any(len(words) > limit for words in turns):
            spelled = self._cut(spelled, marks, limit)
        rare = dict.fromkeys(token for token in spelled if isinstance(token, str))
        slots = dict(zip(SLOTS, rare, strict=False))
        ids = _fill_slots(spelled, slots)
        for span, mark in marks.items():
            for word in self._slot_words.get(mark, ()):
                slots[self._span_ids[word]] = word.replace(mark, span) + WORD_END
        return ids, slots

    def encode_reply(self, words: Sequence[str], slots: Slots) -> list[int]:
        spelled: list[int | str] = []
        for word in _with_first_gap(words, self.word_gap):
            copied = slots and (text := word + WORD_END) in slots.values()
            spelled += [text] if copied else self._spell_word(word)
        return _fill_slots(spelled, slots)

    def decode(self, ids: Iterable[int], slots: Slots) -> str:
        return "".join(self.decode_words(ids, slots)).strip()

    def decode_words(self, ids: Iterable[int], slots: Slots) -> list[str]:
        tokens = [slots.get(i) or self.tokens[i - RESERVED] for i in ids if i > UNKNOWN]
        return "".join(tokens).removesuffix(WORD_END).split(WORD_END)

    def _is_span(self, word: str) -> bool:
        return self.spans is not None and kind_of(word) is not None

    def _own_token(self, span: str) -> list[int]:
        word = self.word_gap + span
        return [self._span_ids[word]] if word in self._span_ids and not MASK.fullmatch(span) else []

    def _spell_post(self, words: Sequence[str], marks: Mapping[str, str]) -> Iterator[int | str]:
        """A span is its slot, after its own token if it has one."""
        for word in words:
            if marks and (span := word.strip()) in marks:
                yield from (*self._own_token(span), self._span_ids.get(self.word_gap + marks[span], UNKNOWN))
            else:
                yield from self._spell_word(word)

    def _cut(self, spelled: list[int | str], marks: Mapping[str, str], limit: int) -> list[int | str]:
        """The start of a long post, and then the slots of the spans that are cut off, which a reply may still need."""
        room = min(MOST_SPANS_PAST_LIMIT, limit // 4)
        unlearned_first = sorted(marks, key=lambda span: bool(self._own_token(span)))
        slots = (self._span_ids.get(self.word_gap + marks[span]) for span in unlearned_first)
        shown = set(spelled[: limit - room])
        lost = [slot for slot in slots if slot and slot not in shown][:room]
        return spelled[: limit - len(lost)] + lost

    def _spell_word(self, word: str) -> list[int | str]:
        """Token ids, with each rare character left as it is."""
        if word in self._spellings:
            return self._spellings[word]
        spelling: list[int | str] = []
        if self._is_span(word):
            spelling.append(self._span_ids.get(word, UNKNOWN))
        else:
            for common, characters in groupby(word + WORD_END, key=self._ids.__contains__):
                spelling += [token.id for token in self._bpe.tokenize("".join(characters))] if common else characters
        if len(self._spellings) < _MOST_CACHED_WORDS:
            self._spellings[word] = spelling
        return spelling


def _span_slots(spans: Iterable[str]) -> dict[str, str]:
    """The slot of each span, named after its kind and its place among those of that kind."""
    counts: Counter[Kind | None] = Counter()
    slots = {}
    for span in dict.fromkeys(word.strip() for word in spans):
        counts[kind := kind_of(span)] += 1
        slots[span] = f"[{kind}{counts[kind]}]"
    return slots


def _in_slot(word: str, slots: Mapping[str, str]) -> str:
    """The word with its slot in place of the post's span: all of it, or the amount of a price."""
    span = word.strip() if word.strip() in slots else amount_of(word)
    return word.replace(span, slots[span]) if span and span in slots else word


def _with_first_gap(words: Sequence[str], word_gap: str) -> list[str]:
    """A text's first word gets the same tokens as it would further in, so that it can be copied anywhere."""
    return [word_gap + words[0], *words[1:]] if words else []


def _fill_slots(spelled: Iterable[int | str], slots: Slots) -> list[int]:
    ids = {text: slot for slot, text in slots.items()}
    return [ids.get(token, UNKNOWN) if isinstance(token, str) else token for token in spelled]


def _common_characters(word_counts: Mapping[str, int]) -> set[str]:
    counts: Counter[str] = Counter()
    for word, count in word_counts.items():
        for character in word:
            counts[character] += count
    common: set[str] = set()
    wanted = _CHARACTER_COVERAGE * counts.total()
    for character, count in counts.most_common():
        if wanted <= 0 and len(common) >= _SMALL_ALPHABET:
            break
        common.add(character)
        wanted -= count
    return common
