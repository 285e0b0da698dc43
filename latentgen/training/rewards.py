"""The rewards of REINFORCE. A reward is any callable from an `Attempt` to a number."""

import math
import pkgutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from numbers import Real

from latentgen.errors import UserError
from latentgen.metrics import overlap
from latentgen.text.lexicon import Lexicon
from latentgen.training.fingerprint import fingerprint


@dataclass(frozen=True)
class Attempt:
    """A reply with what it is judged against. Words are lower-cased, as the measures count them."""

    text: str
    words: list[str]
    post: str
    post_words: list[str]
    references: list[str]
    reference_words: list[list[str]]
    lexicon: Lexicon


Reward = Callable[[Attempt], float]


def max_f1(attempt: Attempt) -> float:
    """The paper's reward."""
    return overlap.max_f1(set(attempt.words), map(set, attempt.reference_words))


def specific_f1(attempt: Attempt) -> float:
    """Max F1, less half of what the reply would get for any post. Taking off all of it gave up too much overlap."""
    return max_f1(attempt) - 0.5 * attempt.lexicon.chance_f1(set(attempt.words))


REWARDS: dict[str, Reward] = {"max_f1": max_f1, "specific_f1": specific_f1}

# A reward may count its calls or fill a cache. From its fingerprint after training to the one that it began with.
_BEFORE_TRAINING: dict[str, str] = {}


def name_of(reward: Reward) -> str:
    """What a run records of a callable, to tell whether a later command continues it: `module:name#fingerprint`."""
    named = reward if hasattr(reward, "__qualname__") else type(reward)
    return f"{named.__module__}:{named.__qualname__}#{_fingerprint_of(reward)}"


def same_reward(name: str, other: str) -> bool:
    """A reward that was given by name, or recorded by an earlier release, has no fingerprint to compare."""
    (base, _, mark), (other_base, _, other_mark) = name.partition("#"), other.partition("#")
    return base == other_base and (mark == other_mark or not mark or not other_mark)


@contextmanager
def keeping_name(reward: Reward) -> Iterator[None]:
    """Keep the reward's name through whatever it changes in itself meanwhile, so that this process can resume."""
    before = _fingerprint_of(reward)
    try:
        yield
    finally:
        if _declared_fingerprint(reward) is None:
            _BEFORE_TRAINING[fingerprint(reward)] = before


def _declared_fingerprint(reward: Reward) -> str | None:
    declared = getattr(reward, "fingerprint", None)
    return declared if isinstance(declared, str) else None


def _fingerprint_of(reward: Reward) -> str:
    if (declared := _declared_fingerprint(reward)) is not None:
        return declared
    found = fingerprint(reward)
    return _BEFORE_TRAINING.get(found, found)


def find_reward(name: str) -> Reward:
    if name in REWARDS:
        return REWARDS[name]
    if ":" not in name:
        raise UserError(f"There is no reward '{name}'. Choose {', '.join(REWARDS)}, or your own as module:function.")
    sys.path.append("")  # the installed command does not look in the working folder
    try:
        reward = pkgutil.resolve_name(name.partition("#")[0])
    except (ImportError, AttributeError, ValueError) as error:
        raise UserError(f"The reward '{name}' could not be imported: {error}.") from None
    finally:
        sys.path.pop()
    if not callable(reward):
        raise UserError(f"The reward '{name}' is not a function.")
    return reward


def compute_reward(reward: Reward, attempt: Attempt) -> float:
    earned = reward(attempt)
    if not isinstance(earned, Real) or not math.isfinite(earned):
        raise UserError(f"The reward gave {earned!r} for the reply {attempt.text!r}. It must give a finite float.")
    return float(earned)
