"""Plain words for the ways in which a system can score well and still be useless."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean

import numpy as np

from latentgen.metrics.diversity import collapsed, stutters
from latentgen.metrics.measures import Candidates, References, Scorer, best_candidates
from latentgen.metrics.overlap import f1
from latentgen.metrics.significance import Resampled
from latentgen.metrics.tally import Tally
from latentgen.metrics.units import Words

# Each limit is a share of the way from what the references do to doing it in every reply.
_ECHO_LIMIT = 0.4
_COPY_LIMIT = 0.2
_STUTTER_LIMIT = 0.2
# For each judged measure: the fault, the least share of people's score, and the least score where people have none.
_JUDGED_LIMITS = {"sense": ("makes little sense", 0.75, 0.35), "fluency": ("is not fluent", 0.7, 0.5)}
_NEAR_COPY = 0.8  # F1 between a reply and its post
_FEW_POSTS = 30
_QUOTED_LENGTH = 40
_USUAL_ECHO = 0.25  # stands for people's where there are no references


def system_faults(
    name: str, candidates: Candidates, system: Resampled, references: References, controls: Mapping[str, Resampled]
) -> list[str]:
    faults = [
        *_emptiness(system.tally),
        *_nonsense(system.tally, controls.get("human")),
        *_collapse(system.tally, candidates, references),
        *_repetition(system.tally, references),
        *_irrelevance(system, controls),
        *_stuttering(system.tally, references),
    ]
    return [f"{name} {fault}" for fault in faults]


def unit_faults(scorer: Scorer) -> list[str]:
    """Chinese that was never segmented has one "given" word a sentence, and scores next to nothing."""
    if (scorer.splitter.language.name, scorer.splitter.unit) != ("zh", "given"):
        return []
    unspaced = [len(reference) == 1 for bag in scorer.references.bags for reference in bag]
    if not unspaced or fmean(unspaced) < 0.5:
        return []
    return ["Most references have no spaces, so unit 'given' takes each for one word. Use unit 'word' or 'char'."]


def _emptiness(tally: Tally) -> Iterator[str]:
    if empty := tally.replies.count(()):
        yield f"gave an empty reply to {empty:,} of {len(tally.replies):,} posts. They are scored, not dropped."


def _nonsense(tally: Tally, human: Resampled | None) -> Iterator[str]:
    for measure, (fault, share, floor) in _JUDGED_LIMITS.items():
        if (score := tally.scores.get(measure)) is None:
            continue
        if human and score < share * (usual := human.tally.scores[measure]):
            yield f"{fault}: its {measure} is {score:.2f}, against {usual:.2f} for people's replies to the same posts."
        elif not human and score < floor:
            yield f"{fault}: its {measure} is {score:.2f}, on a scale from 0 to 1."


def _collapse(tally: Tally, candidates: Candidates, references: References) -> Iterator[str]:
    replies = tally.replies
    if not all(references.bags):  # a post may then recur, and giving it the same reply again is no fault
        asked = (post or place for place, post in enumerate(references.posts))
        replies = [reply for _, reply in dict.fromkeys(zip(asked, replies, strict=True))]
    if collapsed(replies, references.bags):
        counts = Counter(tally.replies)
        text = best_candidates(candidates)[tally.replies.index(counts.most_common(1)[0][0])].text
        quoted = text[:_QUOTED_LENGTH] + "…" * (len(text) > _QUOTED_LENGTH)
        yield (
            f"has collapsed onto a few replies, like the constant control: {len(counts):,} different for "
            f'{len(tally.replies):,} posts, and {tally.scores["top_share"]:.0%} of posts get "{quoted}".'
        )


def _repetition(tally: Tally, references: References) -> Iterator[str]:
    if "echo" not in tally.scores:
        return
    echo, copies = tally.scores["echo"], _copy_share(tally.replies, references.posts)
    people = _people(references)
    usual_echo = float(np.nanmean(references.echoes(people))) if people else _USUAL_ECHO
    usual_copies = _copy_share(people, references.posts) if people else 0.0
    if _exceeds(echo, usual_echo, _ECHO_LIMIT):
        against = f", against {usual_echo:.0%} in the references" if people else ""
        yield f"repeats the post, like the parrot control: {echo:.0%} of its words come from the post{against}."
    elif _exceeds(copies, usual_copies, _COPY_LIMIT):
        against = f", against {usual_copies:.0%} of the references" if people else ""
        yield f"repeats the post, like the parrot control: {copies:.0%} of its replies are near copies of it{against}."


def _irrelevance(system: Resampled, controls: Mapping[str, Resampled]) -> Iterator[str]:
    if "lift" not in system.draws:
        return
    lift, (low, high) = system.tally.scores["lift"], system.intervals()["lift"]
    retrieval = controls.get("retrieval")
    if low <= 0:
        doubt = _doubt_about_lift(system.tally, controls)
        verdict = f"may ignore the post, though {doubt}" if doubt else "ignores the post"
        yield (
            f"{verdict}: its replies are not measurably closer to their own references than to other posts' "
            f"(lift {lift:.3f}, interval {low:.3f} to {high:.3f}; the constant control has 0)."
        )
    elif retrieval and (gap := system.compare(retrieval, ["lift"])["lift"]).significant and gap.difference < 0:
        yield (
            f"follows the post less than the retrieval control, which only looks up a training reply "
            f"(lift {lift:.3f} against {retrieval.tally.scores['lift']:.3f})."
        )


def _doubt_about_lift(tally: Tally, controls: Mapping[str, Resampled]) -> str | None:
    """Why a lift of nothing may be the test's fault."""
    if tally.scores["top_share"] > 0.5:
        return None
    if len(tally.replies) < _FEW_POSTS:
        return "there are too few posts to be sure"
    lifts = [controls[name].intervals().get("lift") for name in ("human", "retrieval") if name in controls]
    if "human" in controls and "max_f1" in controls["human"].draws and not any(lift and lift.low > 0 for lift in lifts):
        return "the human control shows no lift on this test set either"
    return None


def _stuttering(tally: Tally, references: References) -> Iterator[str]:
    people = _people(references)
    share, usual = tally.scores["stutter"], fmean(map(stutters, people)) if people else 0.0
    if _exceeds(share, usual, _STUTTER_LIMIT):
        against = f", against {usual:.0%} of the references" if people else ""
        yield f"stutters: {share:.0%} of its replies repeat a pair of words{against}."


def _people(references: References) -> list[Words]:
    """Each post's first reference, or nothing unless every post has one."""
    return [bag[0] for bag in references.bags] if all(references.bags) else []


def _copy_share(replies: Sequence[Words], posts: Sequence[Words]) -> float:
    return fmean(f1(set(reply), set(post)) >= _NEAR_COPY for reply, post in zip(replies, posts, strict=True) if post)


def _exceeds(share: float, usual: float, limit: float) -> bool:
    return share > usual + limit * (1 - usual)
