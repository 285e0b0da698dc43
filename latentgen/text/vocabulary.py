"""One subword vocabulary for posts and replies.

Pieces keep case and the space before a word, never cross a word's boundary, and end in `WORD_END` when they finish one.
They are made of whole characters, so no reply can hold a broken one. A character too rare for a piece of its own takes
one of a few slots, which stands for it in that post and its replies, so it can still be copied.
"""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, groupby, repeat
from typing import Self

from tokenizers import Tokenizer, models, trainers

PAD, START, END, TURN, UNKNOWN = range(5)
SLOTS = range(5, 21)
RESERVED = SLOTS.stop
WORD_END = "\n"  # never part of a word
LONGEST_PIECE = 16  # characters

_CHARACTER_COVERAGE = 0.998
_MOST_CACHED_WORDS = 500_000
_SMALL_ALPHABET = 1000  # costs too little to be worth cutting


class Vocabulary:
    marks_word_ends = True

    def __init__(self, pieces: list[str], merges: list[list[str]], word_gap: str) -> None:
        self.pieces, self.merges, self.word_gap = pieces, merges, word_gap
        self._ids = {piece: RESERVED + place for place, piece in enumerate(pieces)}
        self._bpe = models.BPE(self._ids, [(left, right) for left, right in merges])
        self._spellings: dict[str, list[int | str]] = {}

    @classmethod
    def learn(cls, texts: Iterable[Sequence[str]], size: int, word_gap: str) -> Self:
        """Learn about `size` pieces from texts that are already split into words. Common pieces get low ids."""
        counts = Counter(chain.from_iterable(_with_first_gap(words, word_gap) for words in texts))
        alphabet = _common_characters(counts) | {" ", WORD_END}
        trainer = trainers.BpeTrainer(
            vocab_size=size,
            min_frequency=2,
            initial_alphabet=sorted(alphabet),
            max_token_length=LONGEST_PIECE,
            show_progress=False,
        )
        tokenizer = Tokenizer(models.BPE())
        spellable = (repeat(word + WORD_END, count) for word, count in counts.items() if alphabet.issuperset(word))
        tokenizer.train_from_iterator(chain.from_iterable(spellable), trainer)
        learned = json.loads(tokenizer.to_str())["model"]
        pieces = sorted(learned["vocab"], key=learned["vocab"].get)
        unordered = cls(pieces, learned["merges"], word_gap)
        uses: Counter[int | str] = Counter()
        for word, count in counts.items():
            for piece in unordered._spell_word(word):
                uses[piece] += count
        common_first = sorted(pieces, key=lambda piece: -uses[unordered._ids[piece]])
        return cls(common_first, learned["merges"], word_gap)

    def to_json(self) -> dict[str, object]:
        return {"pieces": self.pieces, "merges": self.merges, "word_gap": self.word_gap}

    def __len__(self) -> int:
        return RESERVED + len(self.pieces)

    def ends_word(self) -> list[bool]:
        """For each id, whether it is a word's last piece."""
        return [False] * RESERVED + [piece.endswith(WORD_END) for piece in self.pieces]

    def encode_post(self, turns: Sequence[Sequence[str]], limit: int) -> tuple[list[int], list[str]]:
        """The ids of a post and then its context, latest turn first, and the rare characters that fill its slots."""
        spelled: list[int | str] = []
        for words in turns:
            spelled += [TURN if spelled else START, *self._spell(words[:limit])]
        del spelled[limit:]
        rare = list(dict.fromkeys(piece for piece in spelled if isinstance(piece, str)))[: len(SLOTS)]
        return _fill_slots(spelled, rare), rare

    def encode_reply(self, words: Sequence[str], rare: Sequence[str]) -> list[int]:
        return _fill_slots(self._spell(words), rare)

    def decode(self, ids: Iterable[int], rare: Sequence[str]) -> str:
        return "".join(self.decode_words(ids, rare)).strip()

    def decode_words(self, ids: Iterable[int], rare: Sequence[str]) -> list[str]:
        pieces = [self.pieces[i - RESERVED] if i >= RESERVED else rare[i - SLOTS.start] for i in ids if i > UNKNOWN]
        return "".join(pieces).removesuffix(WORD_END).split(WORD_END)

    def _spell(self, words: Sequence[str]) -> list[int | str]:
        """Piece ids, with each rare character left as it is."""
        return [piece for word in _with_first_gap(words, self.word_gap) for piece in self._spell_word(word)]

    def _spell_word(self, word: str) -> list[int | str]:
        if word in self._spellings:
            return self._spellings[word]
        spelling: list[int | str] = []
        for common, characters in groupby(word + WORD_END, key=self._ids.__contains__):
            spelling += [token.id for token in self._bpe.tokenize("".join(characters))] if common else characters
        if len(self._spellings) < _MOST_CACHED_WORDS:
            self._spellings[word] = spelling
        return spelling


def _with_first_gap(words: Sequence[str], word_gap: str) -> list[str]:
    """A text's first word gets the same pieces as it would further in, so that it can be copied anywhere."""
    return [word_gap + words[0], *words[1:]] if words else []


def _fill_slots(spelled: Iterable[int | str], rare: Sequence[str]) -> list[int]:
    slots = dict(zip(rare, SLOTS, strict=False))
    return [slots.get(piece, UNKNOWN) if isinstance(piece, str) else piece for piece in spelled]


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
