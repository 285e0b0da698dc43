"""The policy gradient."""

from torch import Tensor


def reinforce_loss(log_probs: Tensor, rewards: Tensor) -> Tensor:
    """A loss whose gradient estimates minus that of the expected reward, from [posts, samples].

    A sample's baseline is the mean reward of the post's other samples, which keeps the estimate unbiased.
    """
    baseline = (rewards.sum(1, keepdim=True) - rewards) / (rewards.shape[1] - 1)
    return -((rewards - baseline) * log_probs).mean()
