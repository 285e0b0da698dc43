"""Scoring against sacrebleu: how long the same figures take, and whether they are the same.

python eval/scoring_speed.py                      # times, on seeded random text
python eval/scoring_speed.py --agree TEST_SET...  # the largest difference in BLEU on real corpora, in every unit
"""

import argparse
import logging
import time
from itertools import zip_longest
from pathlib import Path

import numpy as np
from sacrebleu.metrics import BLEU
from sacrebleu.significance import PairedTest

from latentgen import Candidate
from latentgen.corpus.bags import Bag
from latentgen.corpus.reading import read_bags
from latentgen.metrics.bleu import BLEU_NAMES, ORDERS, bleu_counts
from latentgen.metrics.measures import Scorer
from latentgen.metrics.significance import RESAMPLES, bootstrap
from latentgen.metrics.tally import Tally
from latentgen.metrics.units import UNITS, Splitter
from latentgen.reports.scorecard import build_scorecard
from latentgen.text.languages import detect_language, get_language

TOLERANCE = 0.01
GIVEN = get_language("given")


def random_test_set(posts):
    """Two systems' replies, and bags of 2 to 6 references. Texts have 3 to 15 words with Zipf's frequencies."""
    random = np.random.default_rng(0)

    def text():
        return " ".join(f"w{rank}" for rank in random.zipf(1.3, random.integers(3, 16)) % 20_000)

    bags = [Bag(text(), tuple(text() for _ in range(random.integers(2, 7)))) for _ in range(posts)]
    return {name: [text() for _ in bags] for name in ("first", "second")}, bags


def sacrebleu_metric(order, bags):
    streams = list(zip_longest(*bags))  # a short bag is padded with None
    return BLEU(
        lowercase=True, force=True, tokenize="none", smooth_method="none", max_ngram_order=order, references=streams
    )


def with_sacrebleu(systems, bags):
    """The second system's BLEU-1..4 and their p-values. A PairedTest keeps only one order, so it takes four."""
    results = []
    for order in ORDERS:
        metric = sacrebleu_metric(order, [bag.responses for bag in bags])
        test = PairedTest(list(systems.items()), {"BLEU": metric}, None, test_type="bs", n_samples=RESAMPLES)
        results.append(test()[1]["BLEU"][1])
    return [result.score for result in results], [result.p_value for result in results]


def with_latentgen(systems, bags):
    splitter = Splitter(GIVEN, "given")
    references = splitter.split_groups([bag.responses for bag in bags])
    replies = [splitter.split(texts) for texts in systems.values()]
    first, second = bootstrap([Tally(words, {"bleu": bleu_counts(words, references)}) for words in replies])
    first.intervals(), second.intervals()  # sacrebleu finds these too
    tests = second.compare(first)
    return [second.tally.scores[name] for name in BLEU_NAMES], [tests[name].p_value for name in BLEU_NAMES]


def whole_scorecard(systems, bags):
    candidates = {name: [[Candidate(text)] for text in texts] for name, texts in systems.items()}
    return build_scorecard(candidates, bags, GIVEN, unit="given").rows


def timed(label, job, systems, bags):
    wall, processor = time.perf_counter(), time.process_time()
    result = job(systems, bags)
    wall, processor = time.perf_counter() - wall, time.process_time() - processor
    print(
        f"{label:<30} {len(bags):>7,} posts {wall:7.2f} s {1e6 * wall / len(bags):5.0f} µs/post, CPU {processor:.2f} s"
    )
    return result, wall


def compare_times(sizes):
    for posts in sizes:
        test_set = random_test_set(posts)
        (scores, p_values), ours = timed("latentgen, BLEU and its test", with_latentgen, *test_set)
        if posts == sizes[0]:  # sacrebleu holds every resample in memory: 4 GB at 100,000 posts
            (expected, their_p_values), theirs = timed("sacrebleu, the same", with_sacrebleu, *test_set)
            np.testing.assert_allclose(scores, expected, atol=TOLERANCE, rtol=0)
            print(f"  ratio {ours / theirs:.3f}; p {np.round(p_values, 3)}, sacrebleu's {np.round(their_p_values, 3)}")
        timed("latentgen, whole scorecard", whole_scorecard, *test_set)


def segment(text):
    return " ".join(get_language("zh", "rjieba").words(text))


def compare_scores(path):
    """Each first reference is scored against the others."""
    corpus = [bag for bag in read_bags([path]) if len(bag.responses) > 1]
    language = get_language(detect_language([bag.post for bag in corpus]))
    # Bags are cut to different sizes, in case the corpus's own are all alike.
    bags = [Bag(bag.post, bag.responses[1 : max(2, len(bag.responses) - n % 3)]) for n, bag in enumerate(corpus)]
    as_units = {
        "word": lambda text: " ".join(language.words(text)),
        "char": lambda text: " ".join(language.normalize(text).lower()),
    }
    for unit in UNITS:
        # Chinese has no spaces to be given, so it gets them from another segmenter.
        spaced = segment if (unit, language.name) == ("given", "zh") else str
        texts = [spaced(bag.responses[0]) for bag in corpus]
        spaced_bags = [Bag(bag.post, tuple(map(spaced, bag.responses))) for bag in bags]
        ours = Scorer(spaced_bags, language, unit).measure([[Candidate(text)] for text in texts])["bleu"]
        replies = list(map(as_units.get(unit, str), texts))
        references = [list(map(as_units.get(unit, str), bag.responses)) for bag in spaced_bags]
        theirs = [sacrebleu_metric(order, references).corpus_score(replies, None).score for order in ORDERS]
        print(f"{path} {unit:<5} BLEU {np.round(ours, 2)} differs by {np.abs(np.subtract(ours, theirs)).max():.0e}")
        np.testing.assert_allclose(ours, theirs, atol=TOLERANCE, rtol=0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--posts", type=int, nargs="+", default=[10_000, 30_000, 100_000])
    parser.add_argument("--agree", type=Path, nargs="+", metavar="TEST_SET")
    arguments = parser.parse_args()
    logging.getLogger("sacrebleu").setLevel(logging.ERROR)
    if arguments.agree:
        for corpus_path in arguments.agree:
            compare_scores(corpus_path)
    else:
        compare_times(arguments.posts)
