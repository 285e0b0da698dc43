"""RIPPER's search for the rules of one class: grow, prune, and keep what shortens the description of the data."""

import math

import numpy as np
from scipy import sparse

Conditions = tuple[int, ...]

_SURPLUS_BITS = 64  # adding rules stops once the description is this much longer than the shortest so far
_REDUNDANCY = 0.5  # conditions repeat each other's information, so a rule costs only this share of its bits
_PRUNING_SHARE = 3  # one row in so many is kept from growing


class RuleSearch:
    """Learns the rules for one class, with sets of rows as boolean masks.

    A condition is a number: that of a symbol that a row must have or, past those, of a feature that must be 0.
    """

    def __init__(
        self,
        symbols: sparse.csr_array,
        features: np.ndarray,
        positive: np.ndarray,
        min_covered: int,
        random: np.random.RandomState,
    ) -> None:
        self.symbols, self.features, self.positive = symbols, features, positive
        self.min_covered, self.random = min_covered, random
        self._by_symbol = symbols.tocsc()
        self._masks: dict[int, np.ndarray] = {}
        self._possible = len(features) + len(np.unique(features))

    def learn(self, optimizations: int) -> list[Conditions]:
        rules = self._simplify(self._extend([]))
        for _ in range(optimizations):
            for position in range(len(rules)):
                rules[position] = self._best_variant(rules, position)
            rules = self._simplify(self._extend(rules))
        return rules

    def covers(self, rule: Conditions) -> np.ndarray:
        covered = np.ones(len(self.positive), bool)
        for condition in rule:
            covered &= self._holds(condition)
        return covered

    def _extend(self, rules: list[Conditions]) -> list[Conditions]:
        """Add rules for the positive rows that are not yet covered."""
        covered = self._any_covers(rules)
        shortest = self._description_length(rules, covered)
        while (self.positive & ~covered).any():
            growing, pruning = self._split(~covered)
            rule = self._prune_for_precision(self._grow((), growing), pruning)
            gained = self.covers(rule) & ~covered
            bits = self._description_length([*rules, rule], covered | gained)
            if not rule or bits > shortest + _SURPLUS_BITS or 2 * _count(gained & self.positive) <= _count(gained):
                break
            rules, covered, shortest = [*rules, rule], covered | gained, min(shortest, bits)
        return rules

    def _best_variant(self, rules: list[Conditions], position: int) -> Conditions:
        """Choose by description length among the rule, a replacement grown anew, and a revision grown from it."""
        earlier, rule, later = rules[:position], rules[position], rules[position + 1 :]
        growing, pruning = self._split(~self._any_covers(earlier))
        pruning &= ~self._any_covers(later)  # no variant changes what the set says of those rows
        grown = (self._grow(start, growing) for start in ((), rule))
        variants = dict.fromkeys([rule, *(self._prune_for_accuracy(variant, pruning) for variant in grown if variant)])

        def bits(variant: Conditions) -> float:
            kept = self._simplify([*earlier, variant, *later], first=position + 1)
            return self._description_length(kept, self._any_covers(kept))

        return min(variants, key=bits)

    def _simplify(self, rules: list[Conditions], first: int = 0) -> list[Conditions]:
        """Drop the rules that cost more bits than they save, from the last back to `first`."""
        masks, kept = [self.covers(rule) for rule in rules], list(rules)
        coverage = sum(masks, np.zeros(len(self.positive), np.int32))
        shortest = self._description_length(kept, coverage > 0)
        for position in reversed(range(first, len(rules))):
            without, remaining = kept[:position] + kept[position + 1 :], coverage - masks[position]
            if (bits := self._description_length(without, remaining > 0)) <= shortest:
                kept, coverage, shortest = without, remaining, bits
        return kept

    def _grow(self, rule: Conditions, rows: np.ndarray) -> Conditions:
        """Add the condition with the most FOIL gain, until no negative row is covered or none gains."""
        rows = rows & self.covers(rule)
        while (positives := _count(rows & self.positive)) and (negatives := _count(rows) - positives):
            right, wrong = self._tally(rows & self.positive), self._tally(rows & ~self.positive)
            # One row more on both sides keeps a condition that covers next to nothing from looking perfect.
            gain = right * np.log2((right + 1) / (right + wrong + 1) * (positives + negatives + 1) / (positives + 1))
            gain[right + wrong < self.min_covered] = 0
            if not len(gain) or gain[best := int(gain.argmax())] <= 1e-9:
                break
            rule, rows = (*rule, best), rows & self._holds(best)
        return rule

    def _tally(self, rows: np.ndarray) -> np.ndarray:
        """How many of the rows each condition holds for."""
        chosen = self.symbols[np.flatnonzero(rows)]
        having = np.bincount(chosen.indices, minlength=len(self.features))
        return np.concatenate([having, chosen.shape[0] - np.bincount(self.features, having)])

    def _prune_for_precision(self, rule: Conditions, rows: np.ndarray) -> Conditions:
        if not rule:
            return rule
        right, wrong = self._prefix_counts(rule, rows)
        return rule[: np.argmax((right + 1) / (right + wrong + 2)) + 1]

    def _prune_for_accuracy(self, rule: Conditions, rows: np.ndarray) -> Conditions:
        right, wrong = self._prefix_counts(rule, rows)
        return rule[: np.argmax(right - wrong) + 1]

    def _prefix_counts(self, rule: Conditions, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Count the positive and the negative rows that each prefix of the rule covers."""
        counts = []
        for condition in rule:
            rows = rows & self._holds(condition)
            counts.append((_count(rows & self.positive), _count(rows & ~self.positive)))
        right, wrong = np.transpose(counts)
        return right, wrong

    def _split(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Rows for growing and rows for pruning, with the same share of positives."""
        pruning = np.zeros_like(rows)
        for members in map(np.flatnonzero, (rows & self.positive, rows & ~self.positive)):
            pruning[self.random.permutation(members)[: len(members) // _PRUNING_SHARE]] = True
        return rows & ~pruning, pruning

    def _holds(self, condition: int) -> np.ndarray:
        if condition not in self._masks:
            feature = condition - len(self.features)
            start, end = (
                (condition, condition + 1) if feature < 0 else self.features.searchsorted([feature, feature + 1])
            )
            having = np.zeros(len(self.positive), bool)
            having[self._by_symbol.indices[self._by_symbol.indptr[start] : self._by_symbol.indptr[end]]] = True
            self._masks[condition] = having if feature < 0 else ~having
        return self._masks[condition]

    def _any_covers(self, rules: list[Conditions]) -> np.ndarray:
        return np.logical_or.reduce([np.zeros_like(self.positive), *map(self.covers, rules)])

    def _description_length(self, rules: list[Conditions], covered: np.ndarray) -> float:
        """Return the description length of the rules, and of the list of rows that they get wrong."""
        total, positives = len(covered), _count(self.positive)
        inside, right = _count(covered), _count(covered & self.positive)
        sides = [(inside, inside - right), (total - inside, positives - right)]
        # After Quinlan (1995): the larger side is coded by the share of the errors that it is expected to hold.
        expected = positives / max(total, 1) if 2 * inside > total else 1 - positives / max(total, 1)
        (larger, its_errors), (smaller, other_errors) = sides if 2 * inside > total else reversed(sides)
        errors = _subset_bits(larger, its_errors, expected * (its_errors + other_errors))
        errors += _subset_bits(smaller, other_errors, other_errors)
        return errors + _REDUNDANCY * sum(_rule_bits(len(rule), self._possible) for rule in rules)


def _rule_bits(length: int, possible: int) -> float:
    of_length = math.log2(max(length, 1))
    return of_length + 2 * math.log2(max(of_length, 1)) + _subset_bits(possible, length, length)


def _subset_bits(size: int, chosen: int, expected: float) -> float:
    """Return the bits needed to encode a subset of `chosen` out of `size` items, given its expected size."""
    share = min(max(expected / max(size, 1), 1e-12), 1 - 1e-12)
    return -chosen * math.log2(share) - (size - chosen) * math.log2(1 - share)


def _count(rows: np.ndarray) -> int:
    return int(np.count_nonzero(rows))
