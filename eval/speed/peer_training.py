"""The peer trainers: a learning rate from short runs, then five minutes."""

from dataclasses import replace
from functools import partial

from cases import Case

from latentgen.models.hardware import choose_device

PEERS = {"Eole": "train_eole", "Seq2SeqTrainer": "train_hugging_face"}
SECONDS = 300
_FIRST_RATE, _RATE_FACTOR = {"small": 4e-3, "paper": 5e-4}, 2
_TUNING_TOKENS = {"small": 180_000, "paper": 18_000}
_BATCH_TOKENS = {"small": 1024, "paper": 512}
_TIMES_ON_GPU = 8


def tuned_rate(case: Case, peer: str) -> float:
    """A rate that beats both its half and its double."""
    if case.size == "paper":  # too slow to tune for each corpus
        case = replace(case, corpus=case.corpus.with_name("circa"))

    def loss(rate: float) -> float:
        job = {"rate": rate, "tokens": _TUNING_TOKENS[case.size], "dev": "some-dev", "dropout": 0.0, "looks": 1}
        return case.kept(f"{peer}-rate-{rate:g}", partial(_train, case, peer, **job))["dev_loss"]

    rate = _FIRST_RATE[case.size]
    while (best := min(rate, rate / _RATE_FACTOR, rate * _RATE_FACTOR, key=loss)) != rate:
        rate = best
    return rate


def timed_run(case: Case, peer: str) -> dict[str, float]:
    # Dropout only costs time, unless a run goes over its corpus several times.
    # Such a run may also pass its best, so it is judged five times, off the clock.
    dropout, looks = (0.1, 5) if (case.corpus.name, case.size) == ("circa", "small") else (0.0, 1)
    job = {"rate": tuned_rate(case, peer), "seconds": SECONDS, "dev": "dev", "dropout": dropout, "looks": looks}
    return case.kept(peer, partial(_train, case, peer, **job)) | job


def _train(case: Case, peer: str, **job: object) -> dict[str, float]:
    batch_tokens = _BATCH_TOKENS[case.size] * (1 if choose_device().type == "cpu" else _TIMES_ON_GPU)
    return case.run_peer(PEERS[peer], batch_tokens=batch_tokens, out=str(case.path(peer)), **job)
