"""The peer trainers: a learning rate from short runs, then five minutes."""

from dataclasses import replace
from functools import partial

from cases import Case

from latentgen.nn.hardware import choose_device

PEERS = {"Eole": "train_eole", "Seq2SeqTrainer": "train_hugging_face"}
SECONDS, _SHORT_SECONDS = 300, 45
FIRST_RATE, _RATE_FACTOR = {"small": 4e-3, "paper": 5e-4}, 2
_TUNING_TOKENS = {"small": 180_000, "paper": 18_000}
_BATCH_TOKENS = {"small": 1024, "paper": 512}
_TIMES_ON_GPU = 8


def tuned(case: Case, peer: str) -> tuple[float, float]:
    """The dev loss of a short run, at a rate that beats both its half and its double; and that rate."""
    if case.size == "paper":  # too slow to tune for each corpus
        case = replace(case, corpus=case.corpus.with_name("circa"))

    def loss(rate: float) -> float:
        job = {"rate": rate, "tokens": _TUNING_TOKENS[case.size], "dev": "some-dev", "dropout": 0.0, "looks": 1}
        return case.kept(f"{peer}-rate-{rate:g}", partial(_train, case, peer, **job))["dev_loss"]

    rate = FIRST_RATE[case.size]
    while (best := min(rate, rate / _RATE_FACTOR, rate * _RATE_FACTOR, key=loss)) != rate:
        rate = best
    return loss(rate), rate


def short_run(case: Case, peer: str, seconds: int) -> dict[str, float]:
    """For its speed alone, so its rate is not tuned."""
    return _train(case, peer, rate=FIRST_RATE[case.size], seconds=seconds, dev="some-dev", dropout=0.0, looks=1)


def timed_runs(case: Case) -> dict[str, dict[str, float]]:
    """A peer that learns less from the same tokens, and is also slower, is run only long enough to show that."""
    ahead, behind = sorted(PEERS, key=partial(tuned, case))
    runs = {ahead: _timed_run(case, ahead, SECONDS), behind: _timed_run(case, behind, _SHORT_SECONDS)}
    if runs[behind]["tokens_per_second"] > runs[ahead]["tokens_per_second"]:
        runs[behind] = _timed_run(case, behind, SECONDS)
    return {peer: runs[peer] for peer in PEERS}


def _timed_run(case: Case, peer: str, seconds: int) -> dict[str, float]:
    # Dropout only costs time, unless a run goes over its corpus several times.
    # Such a run may also pass its best, so it is judged five times, off the clock.
    dropout, looks = (0.1, 5) if (case.corpus.name, case.size) == ("circa", "small") else (0.0, 1)
    job = {"rate": tuned(case, peer)[1], "seconds": seconds, "dev": "dev", "dropout": dropout, "looks": looks}
    return case.kept(f"{peer}-{seconds}", partial(_train, case, peer, **job)) | job


def _train(case: Case, peer: str, **job: object) -> dict[str, float]:
    batch_tokens = _BATCH_TOKENS[case.size] * (1 if choose_device().type == "cpu" else _TIMES_ON_GPU)
    return case.run_peer(PEERS[peer], batch_tokens=batch_tokens, out=str(case.path(peer)), **job)
