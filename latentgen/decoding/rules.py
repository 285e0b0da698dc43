"""Which pieces may come next, so that every reply is a string of whole, real and permitted words."""

import math
import re
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

import torch
from torch import Tensor, nn

from latentgen.config import DecodingConfig
from latentgen.models.generator import Pieces
from latentgen.text.backbone_vocabulary import BackboneVocabulary
from latentgen.text.vocabulary import END, PAD, SLOTS, START, Vocabulary

# Where in a word a reply stands.
OPENING, BETWEEN_WORDS, AFTER_SPACE, IN_WORD, OVERLONG = range(5)
_IN_SPAN = re.compile(r"\d|^\s*[/@_=&:#$€£¥%\[\]{}]+\s*$")
_MOST_PIECES_IN_WORD = 16
_LEAST_PROBABILITY = 1e-30  # an allowed piece stays possible even when the model's estimate underflows
_REPEATED = 1e-6  # all but impossible, since a pattern may leave no other way


class Rules(nn.Module):
    """What a vocabulary's pieces allow, whatever the request."""

    allowed: Tensor  # [place, V]
    place_after: Tensor  # [V]
    text_or_pad: Tensor  # [V]: each piece, or PAD for one that may repeat: a blank, or part of a span
    stops: Tensor  # [V]
    ends_word: Tensor  # [V]

    def __init__(self, vocabulary: Vocabulary | BackboneVocabulary, spans: Iterable[str] = ()) -> None:
        """`spans` are the protected spans that the model has learned. Their pieces may come any number of times."""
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
        self.counts_at_start = not vocabulary.marks_word_ends
        table = torch.stack(allowed).float()
        table[BETWEEN_WORDS, END], table[OVERLONG, END] = 1.0, self.counts_at_start
        buffers = {"allowed": table, "place_after": place_after, "ends_word": final}
        in_span = torch.tensor([bool(_IN_SPAN.search(piece)) for piece in pieces])
        in_span[sorted(vocabulary.span_pieces(spans))] = True
        buffers["text_or_pad"] = torch.arange(len(pieces)) * (has_text & ~in_span)
        buffers["stops"] = torch.isin(torch.arange(len(pieces)), torch.tensor([PAD, END]))
        for name, buffer in buffers.items():
            self.register_buffer(name, buffer, persistent=False)
        self._ends_word = final.tolist()

    def count_words(self, pieces: Pieces) -> int:
        """As the search counts them."""
        return sum(self._ends_word[piece] or (self.counts_at_start and not place) for place, piece in enumerate(pieces))


class Lanes(NamedTuple):
    """Replies in the making, one in each row."""

    request: Tensor
    history: Tensor  # [R, steps], opening with START
    score: Tensor
    done: Tensor
    place: Tensor
    words: Tensor
    pieces_in_word: Tensor
    least_words: Tensor
    most_words: Tensor
    slots: Tensor  # [R, slots]: a slot means a character only in a post that has filled it

    def take(self, rows: Tensor) -> "Lanes":
        return Lanes(*(column.index_select(0, rows) for column in self))


class Restrictions:
    """The rules, with one search's settings and the limits of each of its requests."""

    def __init__(
        self,
        rules: Rules,
        config: DecodingConfig,
        lengths: Sequence[range],
        filled_slots: Sequence[int],
        banned: Sequence[Pieces] = (),
        most_pieces: int | None = None,
    ) -> None:
        self.most_pieces = most_pieces
        self.rules, self.config, new = rules, config, rules.place_after.new_tensor
        self.banned = [new(list(group)) for _, group in groupby(sorted(banned, key=len), key=len)]
        least, most, filled = new([[words[0] for words in lengths], [words[-1] for words in lengths], filled_slots])
        zeros, request = torch.zeros_like(least), torch.arange(len(least), device=least.device)
        slots = (torch.arange(len(SLOTS), device=least.device) < filled[:, None]).float()
        opening = (zeros + START)[:, None], zeros.float(), zeros.bool(), zeros + OPENING
        self.start = Lanes(request, *opening, zeros, zeros, least, most, slots)

    def advance(self, lanes: Lanes, piece: Tensor, score: Tensor) -> Lanes:
        rules, opens = self.rules, lanes.history.shape[1] == 1
        ends_word = rules.ends_word[piece]
        if rules.counts_at_start and opens:
            ends_word = torch.ones_like(ends_word)
        words, pieces_in_word = lanes.words + ends_word, (lanes.pieces_in_word + 1).masked_fill_(ends_word, 0)
        place = rules.place_after[piece]
        if lanes.history.shape[1] >= _MOST_PIECES_IN_WORD:
            place.masked_fill_((place != AFTER_SPACE) & (pieces_in_word >= _MOST_PIECES_IN_WORD), OVERLONG)
        # A word that is counted at its start still has to be finished.
        full = words > lanes.most_words if rules.counts_at_start else words >= lanes.most_words
        if lanes.history.shape[1] == self.most_pieces:  # what has not ended now never can
            score = score.masked_fill(~rules.stops[piece], -torch.inf)
        done = rules.stops[piece] | full | score.isneginf()
        history = torch.cat([lanes.history, piece[:, None]], dim=1)
        limits = lanes.least_words, lanes.most_words, lanes.slots
        return Lanes(lanes.request, history, score, done, place, words, pieces_in_word, *limits)

    def apply(self, probs: Tensor, lanes: Lanes) -> Tensor:
        """Zero what cannot come next, and discourage repeats. `probs` may stop short of the rarer pieces."""
        rules, history, size = self.rules, lanes.history, probs.shape[1]
        if history.shape[1] > 1:
            self._discourage_repeats(probs, history[:, 1:])
        probs.clamp_(min=_LEAST_PROBABILITY).mul_(rules.allowed[:, :size].index_select(0, lanes.place))
        probs[:, SLOTS.start : SLOTS.stop].mul_(lanes.slots)
        probs[:, END].masked_fill_(lanes.words < lanes.least_words, 0.0)
        if rules.counts_at_start:
            probs.masked_fill_((lanes.words >= lanes.most_words)[:, None] & rules.ends_word[:size], 0.0)
        for spellings in self.banned:  # [B, length]
            if (start := history.shape[1] - spellings.shape[1] + 1) > 0:
                last = spellings[:, -1]
                begun = (history[:, None, start:] == spellings[:, :-1]).all(-1) & (last < size)
                probs.scatter_(1, last * begun, 0.0)
        return probs

    def _discourage_repeats(self, probs: Tensor, history: Tensor) -> None:
        """What is to be left alone is aimed at PAD, which is never allowed."""
        used = targets = self.rules.text_or_pad[history]
        if probs.shape[1] < len(self.rules.text_or_pad):
            targets = used.masked_fill(used >= probs.shape[1], PAD)
        before, factor = probs.gather(1, targets), math.exp(-self.config.repeat_penalty)
        probs.scatter_(1, targets, before * factor)
        if 0 < (size := self.config.no_repeat) <= history.shape[1]:
            # A blank is PAD in `used` alone, so a run that has one matches nothing.
            repeats = (used.unfold(1, size, 1)[..., :-1] == history[:, None, history.shape[1] - size + 1 :]).all(-1)
            probs.scatter_(1, targets[:, size - 1 :] * repeats, before[:, size - 1 :] * min(factor, _REPEATED))
