"""The judge: two logistic regressions on a reply's features. `eval/judge.py` fits their coefficients."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from pathlib import PurePath

from scipy.special import expit, log_expit

from latentgen.corpus.bags import Bag
from latentgen.judging.features import FeatureExtractor, Features
from latentgen.metrics.judge import Judgement

Weights = Mapping[str, float]  # by feature, with an "intercept"


class LogisticJudge:
    def __init__(self, features: FeatureExtractor, model: str, agreement: float | None) -> None:
        self.features, self.agreement = features, agreement
        weights = json.dumps([features.model.SENSE, features.model.FLUENCY]).encode()
        self.name = f"{PurePath(model).name}-{hashlib.sha256(weights).hexdigest()[:4]}"
        self.name += "-int8" * features.model.is_quantized

    def judge(self, bags: Sequence[Bag], replies: Sequence[Sequence[str]]) -> list[list[Judgement]]:
        sense, fluency = self.features.model.SENSE, self.features.model.FLUENCY
        return [[judgement(each, sense, fluency) for each in group] for group in self.features.extract(bags, replies)]


def judgement(features: Features | None, sense: Weights, fluency: Weights) -> Judgement:
    """`features` is None for a reply with no words."""
    if features is None:
        return Judgement(0.0, 0.0)
    features = with_fluency(features, fluency)
    return Judgement(
        sense=float(expit(logit(features, sense))) * originality(features),
        fluency=float(expit(logit(features, fluency))) * (1 - features["repetition"]),
    )


def originality(features: Features) -> float:
    """Language models reward copying and loops, so both scale sense down, and are not fitted."""
    return (1 - features["copying"]) * (1 - features["repetition"])


def with_fluency(features: Features, fluency: Weights) -> Features:
    return features | {"log_fluency": float(log_expit(logit(features, fluency)))}


def logit(features: Features, weights: Weights) -> float:
    return sum(weight if name == "intercept" else weight * features[name] for name, weight in weights.items())
