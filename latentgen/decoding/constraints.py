"""Which tokens may come next, so that every reply is a string of whole, real and permitted words."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from latentgen.config import DecodingConfig
from latentgen.text.tokenizer import END, PAD, SLOTS, START, Tokenizer, Tokens

# Where in a word a reply stands.
OPENING, BETWEEN_WORDS, AFTER_SPACE, IN_WORD, OVERLONG = range(5)
_IN_SPAN = re.compile(r"\d|^\s*[/@_=&:#$€£¥%\[\]{}]+\s*$")
_MOST_TOKENS_IN_WORD = 16
_LEAST_PROBABILITY = 1e-30  # an allowed token stays possible even when the model's estimate underflows
_REPEATED = 1e-6  # all but impossible, since a pattern may leave no other way


class TokenRules(nn.Module):
    """What a vocabulary's tokens allow, whatever the request."""

    allowed: Tensor  # [place, V]
    place_after: Tensor  # [V]
    text_or_pad: Tensor  # [V]: each token, or PAD for one that may repeat: a blank, or part of a span
    stops: Tensor  # [V]
    closes: Tensor  # [V]: it ends the line too, as ".\n" does
    ends_word: Tensor  # [V]

    def __init__(self, tokenizer: Tokenizer, spans: Iterable[str] = ()) -> None:
        """`spans` are the protected spans that the model has learned. Their tokens may come any number of times."""
        super().__init__()
        # A slot behaves like any other single character.
        tokens = [""] * SLOTS.start + ["?"] * len(SLOTS) + tokenizer.tokens
        is_token = torch.tensor([token != "" for token in tokens])
        has_text = torch.tensor([token.strip() != "" for token in tokens])
        spaced = torch.tensor([token.startswith(" ") for token in tokens])
        final = torch.tensor(tokenizer.ends_word())

        if tokenizer.marks_word_ends:
            opens_word, continues_word = has_text | spaced, is_token & ~spaced
            allowed = [opens_word, opens_word, has_text & ~spaced, continues_word, continues_word & final]
            place_after = torch.where(final, BETWEEN_WORDS, torch.where(has_text, IN_WORD, AFTER_SPACE))
        else:
            allowed = [is_token, is_token, has_text, is_token, has_text & final]
            place_after = torch.where(has_text, BETWEEN_WORDS, AFTER_SPACE)
        self.counts_at_start = not tokenizer.marks_word_ends
        table = torch.stack(allowed).float()
        table[BETWEEN_WORDS, END], table[OVERLONG, END] = 1.0, self.counts_at_start
        buffers = {"allowed": table, "place_after": place_after, "ends_word": final}
        in_span = torch.tensor([bool(_IN_SPAN.search(token)) for token in tokens])
        in_span[sorted(tokenizer.span_tokens(spans))] = True
        buffers["text_or_pad"] = torch.arange(len(tokens)) * (has_text & ~in_span)
        buffers["stops"] = torch.isin(torch.arange(len(tokens)), torch.tensor([PAD, END]))
        buffers["closes"] = torch.tensor(["\n" in token for token in tokens]) & self.counts_at_start
        for name, buffer in buffers.items():
            self.register_buffer(name, buffer, persistent=False)
        self._ends_word, self._text_or_pad = final.tolist(), buffers["text_or_pad"].tolist()

    def count_words(self, tokens: Tokens) -> int:
        """As the search counts them."""
        return sum(self._ends_word[token] or (self.counts_at_start and not place) for place, token in enumerate(tokens))

    def repeat_cost(self, tokens: Tokens, config: DecodingConfig) -> float:
        """The log-probability that a search took from these tokens for their repeats."""
        cost, size, used = 0.0, config.no_repeat, [self._text_or_pad[token] for token in tokens]
        for end, token in enumerate(used, start=1):
            if token != PAD and used.index(token) < end - 1:
                run = list(tokens[end - size : end])
                blocked = size and any(used[start : start + size] == run for start in range(end - size))
                cost += max(config.repeat_penalty, -math.log(_REPEATED) if blocked else 0.0)
        return cost


class BeamState(NamedTuple):
    """The partial replies of a search, one in each row."""

    request: Tensor
    history: Tensor  # [R, steps], opening with START
    score: Tensor
    done: Tensor
    place: Tensor
    words: Tensor
    tokens_in_word: Tensor
    least_words: Tensor
    most_words: Tensor
    slots: Tensor  # [R, slots]: a slot means a character only in a post that has filled it

    def take(self, rows: Tensor) -> "BeamState":
        return BeamState(*(column.index_select(0, rows) for column in self))


# Zeroes, in place, the probabilities [R, V] of tokens that may not come next. They may stop short of the rarer tokens.
Constraint = Callable[[Tensor, BeamState], None]


class Constraints:
    """The token rules, with one search's settings, the limits of each of its requests, and any further constraints."""

    def __init__(
        self,
        rules: TokenRules,
        config: DecodingConfig,
        lengths: Sequence[range],
        filled_slots: Sequence[int],
        further: Sequence[Constraint] = (),
        most_tokens: int | None = None,
    ) -> None:
        self.rules, self.config, self.further, self.most_tokens = rules, config, further, most_tokens
        self.allowed, self.has_minimum = rules.allowed, any(words[0] > 1 for words in lengths)
        new = rules.place_after.new_tensor
        least, most, filled = new([[words[0] for words in lengths], [words[-1] for words in lengths], filled_slots])
        zeros, request = torch.zeros_like(least), torch.arange(len(least), device=least.device)
        slots = (torch.arange(len(SLOTS), device=least.device) < filled[:, None]).float()
        opening = (zeros + START)[:, None], zeros.float(), zeros.bool(), zeros + OPENING
        self.start = BeamState(request, *opening, zeros, zeros, least, most, slots)

    def advance(self, beams: BeamState, token: Tensor, score: Tensor) -> BeamState:
        rules, opens = self.rules, beams.history.shape[1] == 1
        ends_word, stops = rules.ends_word.index_select(0, token), rules.stops.index_select(0, token)
        if rules.counts_at_start and opens:
            ends_word = torch.ones_like(ends_word)
        words, tokens_in_word = beams.words + ends_word, (beams.tokens_in_word + 1).masked_fill_(ends_word, 0)
        place = rules.place_after.index_select(0, token)
        if beams.history.shape[1] >= _MOST_TOKENS_IN_WORD:
            place.masked_fill_((place != AFTER_SPACE) & (tokens_in_word >= _MOST_TOKENS_IN_WORD), OVERLONG)
        # A word that is counted at its start still has to be finished.
        full = words > beams.most_words if rules.counts_at_start else words >= beams.most_words
        if beams.history.shape[1] == self.most_tokens:  # what has not ended now never can
            score = score.masked_fill(~stops, -torch.inf)
        done = stops | full | score.isneginf()
        history = torch.cat([beams.history, token.unsqueeze(1)], dim=1)
        limits = beams.least_words, beams.most_words, beams.slots
        return BeamState(beams.request, history, score, done, place, words, tokens_in_word, *limits)

    def apply(self, probs: Tensor, beams: BeamState) -> Tensor:
        """Zero what cannot come next, and discourage repeats. `probs` may stop short of the rarer tokens."""
        rules, history, size = self.rules, beams.history, probs.shape[1]
        if history.shape[1] > 1:
            self._discourage_repeats(probs, history[:, 1:])
        allowed = self.allowed if size == self.allowed.shape[1] else self.allowed[:, :size]
        probs.clamp_(min=_LEAST_PROBABILITY).mul_(allowed.index_select(0, beams.place))
        probs.narrow(1, SLOTS.start, len(SLOTS)).mul_(beams.slots)
        if self.has_minimum:  # the rules alone see to the first word
            probs.select(1, END).masked_fill_(beams.words < beams.least_words, 0.0)
            probs.masked_fill_((beams.words + 1 < beams.least_words)[:, None] & rules.closes[:size], 0.0)
        if rules.counts_at_start:
            probs.masked_fill_((beams.words >= beams.most_words)[:, None] & rules.ends_word[:size], 0.0)
        for constraint in self.further:
            constraint(probs, beams)
        return probs

    def _discourage_repeats(self, probs: Tensor, history: Tensor) -> None:
        """What is to be left alone is aimed at PAD, which is never allowed."""
        text_or_pad = self.rules.text_or_pad
        used = targets = text_or_pad[history]
        if probs.shape[1] < text_or_pad.shape[0]:
            targets = used.masked_fill(used >= probs.shape[1], PAD)
        before, factor = probs.gather(1, targets), math.exp(-self.config.repeat_penalty)
        probs.scatter_(1, targets, before * factor)
        if 0 < (size := self.config.no_repeat) <= history.shape[1]:
            # A blank is PAD in `used` alone, so a run that has one matches nothing.
            repeats = (used.unfold(1, size, 1)[..., :-1] == history[:, None, history.shape[1] - size + 1 :]).all(-1)
            probs.scatter_(1, targets[:, size - 1 :] * repeats, before[:, size - 1 :] * min(factor, _REPEATED))
