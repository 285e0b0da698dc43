"""A judge that needs no model, for posts about `thingN` whose right replies name `kindN`."""

import re

import numpy as np

from latentgen import judging
from latentgen.judging import bertscore
from latentgen.metrics.judge import Judgement


class FakeJudge:
    """A reply is fluent if it ends in a full stop, and makes sense if it also has the post's number."""

    name = "fake"

    def __init__(self, agreement=0.5):
        self.agreement = agreement
        self.calls, self.loads = [], []

    def judge(self, bags, replies):
        self.calls.append((bags, replies))
        return [[self._judge(bag.post, reply) for reply in group] for bag, group in zip(bags, replies, strict=True)]

    def _judge(self, post, reply):
        fluent = reply.endswith(".")
        return Judgement(float(fluent and re.findall(r"\d+", post) == re.findall(r"\d+", reply)), float(fluent))


class SameWords:
    name = "same-words"

    def compare(self, replies, references):
        return [
            np.array([[float(set(reply.split()) == set(reference.split())) for reference in bag] for reply in group])
            for group, bag in zip(replies, references, strict=True)
        ]


def install(monkeypatch):
    judge = FakeJudge()
    monkeypatch.setattr(judging, "load_judge", lambda *arguments: judge.loads.append(arguments) or judge)
    monkeypatch.setattr(bertscore, "load_bertscore", lambda *_: SameWords())
    return judge
