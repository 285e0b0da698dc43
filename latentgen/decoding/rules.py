"""Which pieces may come next, so that every reply is a string of whole, real words."""

import math

import torch
from torch import Tensor, nn

from latentgen.models.generator import Posts
from latentgen.text.vocabulary import END, RESERVED, SLOTS, WORD_END, Vocabulary

# Where in a word a reply stands.
OPENING, BETWEEN_WORDS, AFTER_SPACE, IN_WORD, OVERLONG = range(5)
_MOST_PIECES_IN_WORD = 16
_LEAST_PROBABILITY = 1e-30  # an allowed piece stays possible even when the model's estimate underflows


class Rules(nn.Module):
    allowed: Tensor  # [place, V]
    place_after: Tensor  # [V]
    has_text: Tensor  # [V]

    def __init__(self, vocabulary: Vocabulary, guided: bool) -> None:
        super().__init__()
        # A slot behaves like any other single character.
        pieces = [""] * SLOTS.start + ["?"] * len(SLOTS) + vocabulary.pieces
        is_piece = torch.tensor([piece != "" for piece in pieces])
        has_text = torch.tensor([piece.strip() != "" for piece in pieces])
        spaced = torch.tensor([piece.startswith(" ") for piece in pieces])
        final = torch.tensor([piece.endswith(WORD_END) for piece in pieces])

        opens_word, continues_word = has_text | spaced, is_piece & ~spaced
        allowed = torch.stack([opens_word, opens_word, has_text & ~spaced, continues_word, continues_word & final])
        allowed[BETWEEN_WORDS, END] = not guided
        place_after = torch.where(final, BETWEEN_WORDS, torch.where(has_text, IN_WORD, AFTER_SPACE))
        self.register_buffer("allowed", allowed.float(), persistent=False)
        self.register_buffer("place_after", place_after, persistent=False)
        self.register_buffer("has_text", has_text, persistent=False)

    def filled_slots(self, posts: Posts) -> Tensor:
        """[P, slots]: a slot means a character only in a post that has filled it."""
        ids, owner = posts.sequences.ids, posts.sequences.owner
        present = torch.zeros(len(posts.sequences), RESERVED + 1, device=ids.device)
        present[owner, ids.clamp(max=RESERVED)] = 1.0
        return present[:, SLOTS.start : SLOTS.stop]

    def restrict(
        self, probs: Tensor, history: Tensor, pieces_in_word: Tensor, slots: Tensor, repeat_penalty: float
    ) -> Tensor:
        """Zero what cannot follow each `history` [R, steps], which opens with START, and discourage repeats."""
        last = history[:, -1]
        place = self.place_after[last] if history.shape[1] > 1 else torch.full_like(last, OPENING)
        place = torch.where((place == IN_WORD) & (pieces_in_word >= _MOST_PIECES_IN_WORD), OVERLONG, place)

        used = history[:, 1:]
        repeats_pair = (history[:, :-1] == last[:, None]) & self.has_text[last, None]
        factor = torch.where(repeats_pair, 1e-6, math.exp(-repeat_penalty)).masked_fill_(~self.has_text[used], 1.0)
        probs.scatter_reduce_(1, used, probs.gather(1, used) * factor, "amin")

        probs.clamp_(min=_LEAST_PROBABILITY).mul_(self.allowed[place])
        probs[:, SLOTS.start : SLOTS.stop] *= slots
        return probs
