"""One sentence on which system is better, by what, and how surely."""

from collections.abc import Collection, Mapping

from latentgen.metrics.judge import Judge
from latentgen.metrics.judged import LEAST_AGREEMENT, Judging
from latentgen.metrics.significance import SIGNIFICANCE, Interval, Resampled


def is_weak(judge: Judge) -> bool:
    return judge.agreement is not None and judge.agreement < LEAST_AGREEMENT


def verdict(
    systems: Mapping[str, Resampled], human: Resampled | None, judging: Judging, warned: Collection[str]
) -> str:
    """`warned` names the systems that drew a warning."""
    judge, (name, first), alone = judging.judge, next(iter(systems.items())), len(systems) == 1
    if judge is None or "sense" not in first.draws:
        reason = judging.why_not if judge is None else "the posts are not known"
        outcome = "these scores do not show whether the replies are good" if alone else "no system is named better"
        return f"Sense was not measured, because {reason}, so {outcome}{'' if alone else ' overall'}."

    if alone:
        sentence = f"{name} scores {_sense(first):.2f} on sense ({_range(first.intervals()['sense'])})"
        sentence += f", against {_sense(human):.2f} for people's replies" if human else ""
        if is_weak(judge):
            sentence += f", but the judge agrees only weakly with people (Spearman {judge.agreement:.2f})"
    elif is_weak(judge):
        sentence = (
            "No system is named better, because the judge of sense agrees only weakly with people "
            f"(Spearman {judge.agreement:.2f}, where {LEAST_AGREEMENT:.2f} is needed)"
        )
    else:
        sentence = _contest(systems, warned)
    return sentence + ("; this judge's agreement with people was not measured." if judge.agreement is None else ".")


def _contest(systems: Mapping[str, Resampled], warned: Collection[str]) -> str:
    """The leader on sense wins only if it is significantly ahead of every other system."""
    leader, *others = sorted(systems, key=lambda name: -_sense(systems[name]))
    tests = {name: systems[leader].compare(systems[name], ["sense"])["sense"] for name in others}
    close = [name for name in others if not tests[name].significant]
    rival = (close or others)[0]
    test = tests[rival]
    figures = (
        f"{_sense(systems[leader]):.2f} against {_sense(systems[rival]):.2f} for {rival} "
        f"(difference {test.difference:z.2f}, {_range(test.interval)}, p = {test.p_value:.3f})"
    )
    if close:
        beaten = ", ".join(name for name in others if name not in close)
        sentence = f"No system is clearly {'best' if len(others) > 1 else 'better'} on sense: {leader} scores {figures}"
        return sentence + (f", though it does beat {beaten}" if beaten else "")
    sentence = f"{leader} is {'best' if len(others) > 1 else 'better'} on sense, with {figures}"
    return sentence + (", but see the warnings about it" if leader in warned else "")


def _sense(system: Resampled) -> float:
    return system.tally.scores["sense"]


def _range(interval: Interval) -> str:
    return f"{1 - SIGNIFICANCE:.0%} interval {interval.low:z.2f} to {interval.high:z.2f}"
