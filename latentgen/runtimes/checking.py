"""An export is used only if it predicts a few short dialogues as the model itself does."""

import logging
from collections.abc import Sequence

import torch
from torch import Tensor

from latentgen.errors import UserError
from latentgen.runtimes.base import DecoderState, follow
from latentgen.runtimes.sessions import NotExportableError, Runtime

logger = logging.getLogger(__name__)

PROBES = {  # posts and replies, by the gap between words
    " ": [("Do you like jazz?", "Only when it is played live."), ("My order is late.", "I am sorry. Let me check.")],
    "": [("你喜欢爵士乐吗？", "只喜欢听现场的。"), ("我的快递还没到", "很抱歉，我帮您查一下。")],
}
_MOST_LOSS = 0.02  # the share by which an export may raise the model's expected loss
_LEAST_PROBABILITY = 1e-30


def check_loss(expected: Tensor, found: Tensor) -> None:
    """Refuse an export by its KL divergence, as a share of the entropy. Both are logits [tokens, V]."""
    expected, found = expected.log_softmax(-1, torch.float32), found.log_softmax(-1)
    cost = float((expected.exp() * (expected - found)).sum() / torch.special.entr(expected.exp()).sum())
    if not cost <= _MOST_LOSS:
        raise NotExportableError(f"it would raise the loss by {cost:.1%}")


def check_states(
    eager: DecoderState, exported: DecoderState, replies: Sequence[Sequence[int]], ends_word: Tensor
) -> None:
    """`check_loss` on two searches that are given the same replies."""
    probs = (torch.cat(list(follow(state, replies, ends_word))) for state in (eager, exported))
    check_loss(*(each.clamp(min=_LEAST_PROBABILITY).log() for each in probs))


def report_refusal(runtime: Runtime, error: NotExportableError) -> None:
    """An error if that runtime was asked for by name."""
    if runtime != "auto":
        raise UserError(f"This model cannot run as {runtime}: {error}.") from None
    logger.warning("Running in PyTorch, which is slower, because the model could not be exported: %s.", error)
