"""Fit the judge's coefficients, and print them for its model's class in latentgen/judging.

    python eval/judge.py en --ratings DATA/ratings/dev/en-*.jsonl --readings circa.jsonl dailydialog.jsonl

`--ratings` are people's, each file on its own scale. `--readings` come from `eval/reading.py tally --ratings` on dev
posts, and set the scale: there a mark of 2 or more is an accepted reply. Their people's replies also give controls,
which count as not accepted: shuffled, moved to another post, or replaced by the post or by a stock reply.
"""

import argparse
import json
import random
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit
from scipy.stats import rankdata, spearmanr
from sklearn.linear_model import LogisticRegression

from latentgen.corpus.bags import Bag
from latentgen.files.text import read_lines
from latentgen.judging import DEFAULTS, load_judge
from latentgen.judging.features import FeatureExtractor, Features
from latentgen.judging.logistic import Weights, judgement, originality, with_fluency
from latentgen.text.languages import get_language

STOCK = {"en": ["I don't know.", "Thank you.", "Me too."], "zh": ["我也是", "哈哈哈", "不知道"]}
REPLIES_OF_A_FILE = 400
# Of a reading, where a file of ratings has 1 and controls have half a reading's. More sets people further above small
# models, and costs agreement with the ratings.
READING_WEIGHT = {"en": 2.0, "zh": 1.0}
RIDGE = 2e-4

Rows = dict[Bag, list[dict]]


class Rated(NamedTuple):
    name: str
    features: list[Features]
    ratings: np.ndarray
    systems: np.ndarray


def read(path: Path) -> Rows:
    by_post = defaultdict(list)
    for row in map(json.loads, read_lines(path)):
        by_post[Bag(row["post"], context=tuple(row.get("context", ())))].append(row)
    return by_post


def sample(by_post: Rows) -> Rows:
    posts = list(by_post.items())
    random.Random(0).shuffle(posts)
    return dict(posts[: np.searchsorted(np.cumsum([len(rows) for _, rows in posts]), REPLIES_OF_A_FILE) + 1])


def controls(by_post: Rows, language: str) -> Rows:
    draw, split, gap = random.Random(0), get_language(language).words, get_language(language).word_gap
    people = {bag: [row["response"] for row in rows if row["system"] == "people"] for bag, rows in by_post.items()}
    made = {}
    for bag, own in people.items():
        other = draw.choice([replies for each, replies in people.items() if each != bag])
        replies = [("other post", draw.choice(other)), ("parrot", bag.post), ("stock", draw.choice(STOCK[language]))]
        for words in [words for words in map(split, own) if len(words) >= 4][:2]:
            replies.append(("shuffled", gap.join(draw.sample(words, len(words)))))
        made[bag] = [{"system": system, "response": text, "rating": 0} for system, text in replies]
    return made


def measure(name: str, by_post: Rows, extractor: FeatureExtractor) -> Rated:
    found = extractor.extract(list(by_post), [[row["response"] for row in rows] for rows in by_post.values()])
    pairs = (pair for groups in zip(by_post.values(), found, strict=True) for pair in zip(*groups, strict=True))
    rows, features = zip(*(pair for pair in pairs if pair[1]), strict=True)
    ratings, systems = [row["rating"] for row in rows], [row.get("system", "") for row in rows]
    return Rated(name, list(features), np.array(ratings, float), np.array(systems))


def fit_fluency(names: list[str], files: list[Rated]) -> Weights:
    """People's replies, against the same with their words shuffled."""
    rows = [row for each in files for row in zip(each.features, each.systems, strict=True)]
    rows = [(features, system) for features, system in rows if system in ("people", "shuffled")]
    model = LogisticRegression(C=100, class_weight="balanced", max_iter=2000)
    model.fit([[features[name] for name in names] for features, _ in rows], [system == "people" for _, system in rows])
    return rounded(names, [*model.intercept_, *model.coef_[0]])


def fit_sense(
    names: list[str], fluency: Weights, rated: list[Rated], marked: list[Rated], made: list[Rated], weight: float
) -> Weights:
    """All files give the features' proportions. Then the marks and controls alone give the scale."""

    def inputs(each: Rated) -> np.ndarray:
        return np.array([[1, *map(with_fluency(row, fluency).get, names)] for row in each.features])

    def soft(ratings: np.ndarray) -> np.ndarray:
        return ratings if set(ratings) <= {0, 1} else rankdata(ratings) / len(ratings)

    files = [*marked, *made, *rated]
    ours = len(marked) + len(made)
    matrices, caps = list(map(inputs, files)), [np.array(list(map(originality, each.features))) for each in files]
    targets = [each.ratings >= 2 for each in files[:ours]] + [soft(each.ratings) for each in rated]
    shares = [weight] * len(marked) + [weight / 2] * len(made) + [1.0] * len(rated)

    def loss(logits: list[np.ndarray]) -> float:
        total = 0.0
        for each, cap, accepted, share in zip(logits, caps, targets, shares, strict=False):
            chance = expit(each) * cap
            total -= share * np.mean(accepted * np.log(chance + 1e-3) + (1 - accepted) * np.log(1 - chance + 1e-3))
        return total

    def pooled(values: np.ndarray) -> float:
        """The last values are an offset for each file of ratings."""
        weights, offsets = values[: len(names) + 1], [0.0] * ours + list(values[len(names) + 1 :])
        return (
            loss([x @ weights + offset for x, offset in zip(matrices, offsets, strict=True)]) + RIDGE * values @ values
        )

    weights = minimize(pooled, np.zeros(len(names) + 1 + len(rated))).x[: len(names) + 1]
    scale, shift = minimize(lambda line: loss([line[0] * (x @ weights) + line[1] for x in matrices[:ours]]), [1, 0]).x
    return rounded(names, [scale * weights[0] + shift, *(scale * weights[1:])])


def rounded(names: list[str], values: list[float]) -> Weights:
    return {name: round(float(value), 3) for name, value in zip(["intercept", *names], values, strict=True)}


def report(sense: Weights, fluency: Weights, rated: list[Rated], marked: list[Rated], made: list[Rated]) -> None:
    print(f"SENSE = {sense}\nFLUENCY = {fluency}")
    for files, correlate, by_system in ((rated, True, False), (marked, True, True), (made, False, True)):
        for each in files:
            scores = np.array([judgement(row, sense, fluency) for row in each.features])
            if correlate:
                print(f"{each.name}: Spearman {spearmanr(scores[:, 0], each.ratings)[0]:.2f}")
            for system in dict.fromkeys(each.systems) if by_system else ():
                print("  {}: sense {:.2f}, fluency {:.2f}".format(system, *scores[each.systems == system].mean(0)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("language", choices=list(DEFAULTS))
    parser.add_argument("--ratings", type=Path, nargs="+", required=True)
    parser.add_argument("--readings", type=Path, nargs="+", required=True)
    options = parser.parse_args()
    extractor = load_judge(options.language).features
    rated = [measure(path.name, sample(read(path)), extractor) for path in options.ratings]
    marked = [measure(path.name, read(path), extractor) for path in options.readings]
    made = [measure(path.name, controls(read(path), options.language), extractor) for path in options.readings]
    fluency = fit_fluency(list(extractor.model.FLUENCY)[1:], marked + made)
    sense = fit_sense(list(extractor.model.SENSE)[1:], fluency, rated, marked, made, READING_WEIGHT[options.language])
    report(sense, fluency, rated, marked, made)


if __name__ == "__main__":
    main()
