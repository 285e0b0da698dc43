from types import SimpleNamespace

import torch

from latentgen.decoding.stragglers import Stragglers


def last_steps(lengths, counts):
    """The step at which each draft ends or is dropped, if it would end after so many."""
    constraint, ended = Stragglers(counts, 1, torch.device("cpu")), torch.tensor(lengths)
    for step in range(max(lengths)):
        beams = SimpleNamespace(
            request=torch.arange(len(lengths)), history=torch.zeros(1, step + 1), done=ended <= step
        )
        constraint(probs := torch.ones(len(lengths), 1), beams)
        ended = ended.where(probs[:, 0] > 0, ended.clamp(max=step))
    return ended.tolist()


def test_a_draft_that_runs_on_alone_is_dropped_and_other_posts_keep_theirs():
    assert last_steps([3, 4, 5, 60, 40, 45, 50, 60], [4, 4]) == [3, 4, 5, 15, 40, 45, 50, 60]


def test_long_drafts_stay_if_they_are_more_than_a_quarter():
    assert last_steps([2, 2, 50, 60], [4]) == [2, 2, 50, 60]
