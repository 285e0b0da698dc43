"""Which pieces may come next, so that every reply is a string of whole, real and permitted words."""

import math
from collections.abc import Sequence
from itertools import groupby

import torch
from torch import Tensor, nn

from latentgen.config import DecodingConfig
from latentgen.models.generator import Pieces
from latentgen.text.backbone_vocabulary import BackboneVocabulary
from latentgen.text.vocabulary import END, SLOTS, Vocabulary

# Where in a word a reply stands.
OPENING, BETWEEN_WORDS, AFTER_SPACE, IN_WORD, OVERLONG = range(5)
_MOST_PIECES_IN_WORD = 16
_LEAST_PROBABILITY = 1e-30  # an allowed piece stays possible even when the model's estimate underflows
_REPEATED = 1e-6  # all but impossible, since a pattern may leave no other way


class Rules(nn.Module):
    """What a vocabulary's pieces allow, whatever the request."""

    allowed: Tensor  # [place, V]
    place_after: Tensor  # [V]
    has_text: Tensor  # [V]
    ends_word: Tensor  # [V]

    def __init__(self, vocabulary: Vocabulary | BackboneVocabulary) -> None:
        super().__init__()
        # A slot behaves like any other single character.
        pieces = [""] * SLOTS.start + ["?"] * len(SLOTS) + vocabulary.pieces
        is_piece = torch.tensor([piece != "" for piece in pieces])
        has_text = torch.tensor([piece.strip() != "" for piece in pieces])
        spaced = torch.tensor([piece.startswith(" ") for piece in pieces])
        final = torch.tensor(vocabulary.ends_word())

        if vocabulary.marks_word_ends:
            opens_word, continues_word = has_text | spaced, is_piece & ~spaced
            allowed = [opens_word, opens_word, has_text & ~spaced, continues_word, continues_word & final]
            place_after = torch.where(final, BETWEEN_WORDS, torch.where(has_text, IN_WORD, AFTER_SPACE))
        else:
            allowed = [is_piece, is_piece, has_text, is_piece, has_text & final]
            place_after = torch.where(has_text, BETWEEN_WORDS, AFTER_SPACE)
        self.register_buffer("allowed", torch.stack(allowed).float(), persistent=False)
        self.counts_at_start = not vocabulary.marks_word_ends
        self.allowed[BETWEEN_WORDS, END], self.allowed[OVERLONG, END] = 1.0, self.counts_at_start
        self.register_buffer("place_after", place_after, persistent=False)
        self.register_buffer("has_text", has_text, persistent=False)
        self.register_buffer("ends_word", final, persistent=False)


class Restrictions:
    """The rules, with one search's settings and the limits of each of its requests."""

    def __init__(
        self,
        rules: Rules,
        config: DecodingConfig,
        lengths: Sequence[range],
        filled_slots: Sequence[int],
        banned: Sequence[Pieces] = (),
    ) -> None:
        self.rules, self.config, new = rules, config, rules.place_after.new_tensor
        self.least_words, self.most_words = new([(words[0], words[-1]) for words in lengths]).unbind(1)
        # A slot means a character only in a post that has filled it.
        self.slots = new(range(len(SLOTS))) < new(filled_slots)[:, None]
        self.banned = [new(list(group)) for _, group in groupby(sorted(banned, key=len), key=len)]

    def counts_word(self, piece: Tensor, step: int) -> Tensor:
        return self.rules.ends_word[piece] | (self.rules.counts_at_start and step == 0)

    def full(self, request: Tensor, words: Tensor) -> Tensor:
        """A word that is counted at its start still has to be finished."""
        return words >= self.most_words[request] + self.rules.counts_at_start

    def apply(self, probs: Tensor, history: Tensor, request: Tensor, words: Tensor, pieces_in_word: Tensor) -> Tensor:
        """Zero what cannot follow each `history` [R, steps], which opens with START, and discourage repeats."""
        last = history[:, -1]
        place = self.rules.place_after[last] if history.shape[1] > 1 else torch.full_like(last, OPENING)
        place = torch.where((place != AFTER_SPACE) & (pieces_in_word >= _MOST_PIECES_IN_WORD), OVERLONG, place)

        self._discourage_repeats(probs, history[:, 1:])
        probs.clamp_(min=_LEAST_PROBABILITY).mul_(self.rules.allowed[place])
        probs[:, SLOTS.start : SLOTS.stop] *= self.slots[request]
        probs[:, END] *= words >= self.least_words[request]
        if self.rules.counts_at_start:
            probs.masked_fill_((words >= self.most_words[request])[:, None] & self.rules.ends_word, 0.0)
        for spellings in self.banned:  # [B, length]
            if (start := history.shape[1] - spellings.shape[1] + 1) > 0:
                lane, spelling = (history[:, None, start:] == spellings[:, :-1]).all(-1).nonzero(as_tuple=True)
                probs[lane, spellings[spelling, -1]] = 0.0
        return probs

    def _discourage_repeats(self, probs: Tensor, used: Tensor) -> None:
        factor = torch.full_like(used, math.exp(-self.config.repeat_penalty), dtype=probs.dtype)
        if 0 < (size := self.config.no_repeat) <= used.shape[1]:
            ending = used[:, None, used.shape[1] - size + 1 :]
            repeats = (used.unfold(1, size, 1)[..., :-1] == ending).all(-1) & self.rules.has_text[ending].all(-1)
            factor[:, size - 1 :].masked_fill_(repeats, _REPEATED)
        factor.masked_fill_(~self.rules.has_text[used], 1.0)
        probs.scatter_reduce_(1, used, probs.gather(1, used) * factor, "amin")
