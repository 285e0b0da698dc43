"""The classical baseline for dialogue acts: a linear SVM on TF-IDF word and character n-grams, tuned on dev."""

from collections.abc import Sequence

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import accuracy_score, f1_score
from sklearn.pipeline import make_union
from sklearn.svm import LinearSVC

Labelled = tuple[Sequence[str], Sequence[str]]  # texts, and their labels

COSTS = (0.03, 0.1, 0.3, 1.0, 3.0)


def scores(truth: Sequence[str], guesses: Sequence[str]) -> dict[str, float]:
    f1 = {f"{mean}_f1": f1_score(truth, guesses, average=mean, zero_division=0) for mean in ("weighted", "macro")}
    return {"accuracy": accuracy_score(truth, guesses), **f1}


def linear_baseline(train: Labelled, dev: Labelled, test: Labelled, measure: str, refit: bool) -> dict[str, float]:
    """Test scores at the cost and class weights with the best `measure` on dev. `refit` then trains on dev too."""
    features = make_union(
        TfidfVectorizer(token_pattern=r"[\u3400-\u9fff]|\w+|[^\w\s]", ngram_range=(1, 3), min_df=2, sublinear_tf=True),
        TfidfVectorizer(analyzer="char", ngram_range=(1, 4), min_df=2, sublinear_tf=True, lowercase=False),
    )
    seen, held_out = features.fit_transform(train[0]), features.transform(dev[0])
    tried = []
    for weights in (None,) if measure == "accuracy" else (None, "balanced"):
        previous = 0.0
        for cost in COSTS:
            model = LinearSVC(C=cost, class_weight=weights, tol=1e-2, random_state=0).fit(seen, train[1])
            merit = scores(dev[1], model.predict(held_out))[measure]
            tried.append((merit, model))
            if merit < previous:
                break
            previous = merit
    merit, model = max(tried, key=lambda trial: trial[0])
    if refit:
        model.fit(features.fit_transform([*train[0], *dev[0]]), [*train[1], *dev[1]])
    return scores(test[1], model.predict(features.transform(test[0]))) | {"cost": model.C, "dev": merit}
