"""The peer trainers: a learning rate from short runs, then five minutes."""

from dataclasses import replace
from functools import partial

from cases import Case

PEERS = {"Eole": "train_eole", "Seq2SeqTrainer": "train_hugging_face"}
SECONDS = 300
_FIRST_RATE, _RATE_FACTOR = {"small": 4e-3, "paper": 5e-4}, 2
_TUNING_TOKENS = {"small": 180_000, "paper": 18_000}
_BATCH_TOKENS = {"small": 1024, "paper": 512}


def tuned_rate(case: Case, peer: str) -> float:
    """A rate that beats both its half and its double."""
    if case.size == "paper":  # too slow to tune for each corpus
        case = replace(case, corpus=case.corpus.with_name("circa"))

    def loss(rate: float) -> float:
        job = {"rate": rate, "tokens": _TUNING_TOKENS[case.size], "dev": "some-dev", "dropout": 0.0}
        return case.kept(f"{peer}-rate-{rate:g}", partial(_train, case, peer, **job))["dev_loss"]

    rate = _FIRST_RATE[case.size]
    while (best := min(rate, rate / _RATE_FACTOR, rate * _RATE_FACTOR, key=loss)) != rate:
        rate = best
    return rate


def timed_run(case: Case, peer: str) -> dict[str, float]:
    # Dropout only costs time, unless a run goes over its corpus several times.
    dropout = 0.1 if (case.corpus.name, case.size) == ("circa", "small") else 0.0
    job = {"rate": tuned_rate(case, peer), "seconds": SECONDS, "dev": "dev", "dropout": dropout}
    return case.kept(peer, partial(_train, case, peer, **job)) | job


def _train(case: Case, peer: str, **job: object) -> dict[str, float]:
    return case.run_peer(PEERS[peer], batch_tokens=_BATCH_TOKENS[case.size], out=str(case.path(peer)), **job)
