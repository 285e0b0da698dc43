"""The detector of problem turns on DSTC 2: its test scores, or the learners that it was chosen among.

python eval/trouble_detector.py DSTC2_FOLDER             # train on train.jsonl.gz, report on test.jsonl.gz
python eval/trouble_detector.py DSTC2_FOLDER --learners  # cross-validation on train.jsonl.gz alone
"""

import argparse
import codecs
from pathlib import Path

import numpy as np
from scipy import special
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction import DictVectorizer
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, brier_score_loss, f1_score
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline

from latentgen.conversation.trouble.cues import MEASURE, echo_rates, next_cues, own_cues, scenes
from latentgen.conversation.trouble.logs import read_turns
from latentgen.conversation.trouble.tasks import TASKS, PaperFeatures
from latentgen.conversation.trouble.training import FOLDS, CueMatrix, best_f1, linear_model, train_trouble
from latentgen.conversation.trouble.turns import Turn, neighbours, words
from latentgen.conversation.trouble.validation import Scores, assign_folds, splits
from latentgen.corpus.reading import read_bags


def followed(turns):
    """The turns that "did the previous turn go wrong?" is asked about, and the turns at which it is asked."""
    pairs = [(position, after) for position, after in enumerate(neighbours(turns)[1]) if after is not None]
    return np.transpose(pairs)


def best_text(turns):
    return [turn._replace(user=turn.user[:1]) for turn in turns]


def foreign(turns):
    """The same dialogues in words that the detector has never seen."""
    return [
        turn._replace(system=codecs.encode(turn.system, "rot13"), user=(codecs.encode(turn.user[0], "rot13"),))
        for turn in turns
    ]


def without_next(detector, turns):
    """Each turn's verdict as it would be live, when the turn is the latest. No cue looks back more than one turn."""
    pairs, last = [], []
    for position, (turn, before) in enumerate(zip(turns, neighbours(turns)[0], strict=True)):
        pairs += [
            seen._replace(dialogue=str(position)) for seen in ([] if before is None else [turns[before]]) + [turn]
        ]
        last.append(len(pairs) - 1)
    verdicts = detector.detect(pairs)
    return [verdicts[position] for position in last]


def calibration_error(labels, probabilities):
    """The mean gap between probability and frequency, over ten bins with as many turns each."""
    bins = np.array_split(np.argsort(probabilities), 10)
    return np.mean([abs(labels[rows].mean() - probabilities[rows].mean()) for rows in bins])


def f1_interval(labels, predicted, dialogues):
    """95%, by resampling whole dialogues."""
    _, which = np.unique(dialogues, return_inverse=True)
    draws = np.random.default_rng(0).multinomial(which.max() + 1, np.full(which.max() + 1, 1 / (which.max() + 1)), 500)
    return np.percentile([f1_score(labels, predicted, sample_weight=counts[which]) for counts in draws], [2.5, 97.5])


def report(name, turns, predicted, probabilities=None):
    labels = np.array([turn.problem for turn in turns])
    scores = Scores.of(labels, predicted)
    low, high = f1_interval(labels, predicted, [turn.dialogue for turn in turns])
    cells = [f"{scores.precision:.3f}", f"{scores.recall:.3f}", f"{scores.f1:.3f} ({low:.2f}–{high:.2f})"]
    cells.append(f"{predicted[~labels].mean():.3f}")
    for measure in (brier_score_loss, calibration_error):
        cells.append("–" if probabilities is None else f"{measure(labels, probabilities):.3f}")
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def on_calm_talk(detector, corpus):
    """People's dialogues in another domain, with one speaker as a system that asks open questions and mishears none."""
    talks = [(*bag.context, bag.post, bag.responses[0]) for bag in read_bags(corpus) if len(bag.context) >= 2]
    turns = [
        Turn(str(number), turn, "O", talk[2 * turn], (talk[2 * turn + 1],))
        for number, talk in enumerate(talks)
        for turn in (0, 1)
    ]
    flagged = np.array([verdict.problem for verdict in detector.detect(turns)])
    with_next, alone = flagged.reshape(-1, 2).mean(axis=0)
    print(f"\nOf {len(talks)} calm dialogues, flagged: {with_next:.1%} with next, {alone:.1%} alone")


def on_test(detector, test):
    asked_about, asked_at = followed(test)
    everything = np.arange(len(test))
    # What it would cost to have no judge of single texts.
    one_judge = detector.model_copy(
        update={"judges": detector.judges | {"text with next": detector.judges["lists with next"]}}
    )
    print("| | Precision | Recall | F1 (95% interval) | False alarms | Brier | Calibration error |")
    print("|---" * 7 + "|")
    report("System knows", [test[row] for row in asked_about], np.array([test[row].system_knows for row in asked_at]))
    for name, verdicts, rows in [
        ("Lists with next", detector.detect(test), asked_about),
        ("Text with next", detector.detect(best_text(test)), asked_about),
        ("Lists alone", without_next(detector, test), everything),
        ("Text alone", without_next(detector, best_text(test)), everything),
        ("Shape with next", detector.detect(foreign(test)), asked_about),
        ("Shape alone", without_next(detector, foreign(test)), everything),
        ("Text with next, by the judge of lists", one_judge.detect(best_text(test)), asked_about),
    ]:
        _, _, probabilities, predicted, _ = zip(*(verdicts[row] for row in rows), strict=True)
        report(name, [test[row] for row in rows], np.array(predicted), np.array(probabilities))


def compare_learners(train):
    rows, following = followed(train)
    labels = np.array([train[row].problem for row in rows])
    parts = splits(assign_folds(train, FOLDS, seed=0)[rows], labels)
    seen = scenes(train, lists=True)
    echo = echo_rates(seen)
    cues = [own_cues(seen[row], echo) | next_cues(seen[row], echo) for row in rows]
    matrix = CueMatrix(cues)
    of_words = [not name.startswith(MEASURE) for name in matrix.names]

    def bag(turn, kind):
        names = [*words(" ".join(turn.user)), *(f"prompt {word}" for word in words(turn.system)), f"Q {turn.question}"]
        return {f"{kind} {name}": 1 for name in names}

    def held_out(model, values):
        probabilities = cross_val_predict(model, values, labels, cv=parts, method="predict_proba")[:, 1]
        return special.logit(probabilities.clip(1e-6, 1 - 1e-6))

    bags = [bag(train[row], "this") | bag(train[after], "next") for row, after in zip(rows, following, strict=True)]
    trees = HistGradientBoostingClassifier(
        max_iter=150, learning_rate=0.06, max_leaf_nodes=20, max_features=0.3, max_bins=32, l2_regularization=5
    ).set_params(early_stopping=False, random_state=0)
    kernel = make_pipeline(
        Nystroem(gamma=0.3, n_components=300, random_state=0), LogisticRegression(C=10, max_iter=500)
    )
    plain = LogisticRegression(C=0.3, max_iter=500)
    scores = {
        "Logistic regression on task 8's features": held_out(plain, PaperFeatures(train).patterns(TASKS[-1]).values),
        "The same on both turns' words, prompts and question types": held_out(
            make_pipeline(DictVectorizer(), plain), bags
        ),
        "The same on the word cues": (by_words := held_out(linear_model(0.3), matrix.values[:, of_words])),
        "An RBF kernel on the measures": held_out(kernel, matrix.measures),
        "Boosted trees on the measures": held_out(trees, matrix.measures),
        "Boosted trees on the measures and the word cues' score": (
            stacked := held_out(trees, np.column_stack([matrix.measures, by_words]))
        ),
        "Logistic regression on word cues and measures": (linear := held_out(linear_model(0.3), matrix.values)),
        "The last two, averaged": stacked + linear,
    }
    print("| Learner | Best F1 | Average precision |\n|---|---|---|")
    for name, score in scores.items():
        print(f"| {name} | {best_f1(labels, score):.3f} | {average_precision_score(labels, score):.3f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--learners", action="store_true")
    parser.add_argument("--calm", type=Path, metavar="CORPUS", help="also count false alarms on a corpus with context")
    options = parser.parse_args()
    training_turns = read_turns(options.folder / "train.jsonl.gz", labelled=True)
    if options.learners:
        compare_learners(training_turns)
    else:
        trained = train_trouble(training_turns)
        on_test(trained, read_turns(options.folder / "test.jsonl.gz", labelled=True))
        if options.calm:
            on_calm_talk(trained, options.calm)
