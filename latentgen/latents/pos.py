"""`pos-sample` and `pos-generate`: the latent is a pattern, with a part-of-speech tag for each word of the reply."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import Any, ClassVar

from latentgen.candidate import Candidate, Draft, Latent, Reply
from latentgen.config import Config
from latentgen.errors import UserError
from latentgen.latents.base import Inventory, Labeller, LatentKind, check_length
from latentgen.metrics.faithfulness import pos_edit_distance
from latentgen.predictors.pattern_classifier import PatternClassifier
from latentgen.predictors.tag_decoder import TagDecoder
from latentgen.text.language import Language, Tagged
from latentgen.text.spans import MASK

_ESTABLISHED = 2  # different replies with the pattern
_WIDEST_COLUMN = 40  # a few long patterns must not push every example off the screen


class Pos(LatentKind):
    form, needs_tags, shares_generator_with = "tags", True, ("pos-sample", "pos-generate")
    settings: ClassVar[tuple[str, ...]] = ("generator.append_tags", "generator.unguided")
    heading: ClassVar[str]

    def __init__(self, inventory: Inventory, language: Language) -> None:
        super().__init__(inventory, language)
        self.deviation_name = None if language.tagger == "given" else "pos_edit_distance"

    @classmethod
    def learn(cls, replies: Sequence[Tagged], config: Config) -> Inventory:
        assert config.predictor.candidates
        by_length = config.predictor.by_length and "predictor.by_length" in cls.settings
        choose, tags = commonest_by_length if by_length else commonest, {tag for each in replies for tag in each.tags}
        patterns = choose(count_patterns(replies), config.predictor.candidates)
        return Inventory(sorted(tags), patterns, examples_of(patterns, replies))

    def labeller(self, replies: Iterable[Tagged], dev: Iterable[Tagged], config: Config) -> Labeller:
        return lambda reply: reply.tags

    def as_text(self, latent: Latent) -> str:
        return f" Tags: {' '.join(latent)}"

    def parse(self, pattern: str | Latent | None, like: Tagged | None, lengths: range, longest: int) -> Latent:
        if like is not None and not all(like.tags):
            raise UserError("This model has no tagger, so write the example as word/TAG word/TAG.")
        tags = like.tags if like else pattern.split() if isinstance(pattern, str) else list(pattern or ())
        if unknown := [tag for tag in check_length(tags, lengths, "A pattern") if tag not in self.tags]:
            asked = f"'{unknown[0]}'" + ("" if like is None else f", which the example has ({' '.join(tags)})")
            raise UserError(f"This model has no tag {asked}. Its tags are:\n{' '.join(self.tags)}")
        return tags

    def deviation(self, latent: Latent, reply: Reply) -> float:
        return pos_edit_distance(latent, reply.tags) if latent and reply.tags is not None else 0.0

    def candidate(self, draft: Draft, score: float) -> Candidate:
        tags = draft.latent or draft.reply.tags
        return Candidate(draft.reply.text, list(tags) if tags else None, score=score, sketch=not draft.latent)

    def stored_text(self) -> str:
        return "one training sentence as an example of each pattern, " if self.examples else ""

    def summary(self) -> dict[str, Any]:
        meanings, patterns = self.language.tag_meanings, zip_longest(self.candidates, self.examples)
        return {
            # The tagger gives a few words two tags at once, as in NN|JJ.
            "tags": {tag: " or ".join(meanings.get(part, "") for part in tag.split("|")) or None for tag in self.tags},
            "patterns": [{"tags": list(tags), "example": example} for tags, example in patterns],
        }

    def describe(self) -> Iterator[str]:
        tags, patterns = self.summary().values()
        yield "Tags"
        yield from (f"  {tag:<6} {meaning or ''}" for tag, meaning in tags.items())
        source = "each with a training reply" if self.examples else "whose examples this model did not keep"
        yield f"{self.heading} ({len(patterns):,}), {source}"
        yield from (f"  {' '.join(each['tags']):<{_WIDEST_COLUMN}}  {each['example'] or ''}" for each in patterns)


class PosSample(Pos):
    settings, heading = (*Pos.settings, "predictor.by_length"), "Patterns"

    def build_predictor(self, width: int) -> PatternClassifier:
        return PatternClassifier(self.candidates, width)


class PosGenerate(Pos):
    heading = "Commonest patterns of the corpus"

    def build_predictor(self, width: int) -> TagDecoder:
        return TagDecoder(self.candidates, width, self.tags)


def count_patterns(replies: Sequence[Tagged]) -> Counter[Latent]:
    """A stock reply counts once, so that a common pattern is one that many different replies follow."""
    return Counter(tags for _, tags in dict.fromkeys((tuple(reply.words), tuple(reply.tags)) for reply in replies))


def commonest(counts: Counter[Latent], count: int) -> list[Latent]:
    return [pattern for pattern, _ in counts.most_common(count)]


def commonest_by_length(counts: Counter[Latent], count: int) -> list[Latent]:
    """The commonest of each length, in proportion to how often that length occurs.

    The commonest overall would all be short. A rare pattern comes last whatever its length: it is the accident of
    one reply, and other words seldom fill it fluently.
    """
    by_length: dict[int, list[Latent]] = defaultdict(list)
    for pattern, _ in counts.most_common():
        by_length[len(pattern)].append(pattern)
    claims: dict[Latent, tuple[int, float]] = {}
    for group in by_length.values():
        replies = sum(counts[pattern] for pattern in group)
        for place, pattern in enumerate(group[:count]):
            claims[pattern] = min(counts[pattern], _ESTABLISHED), replies / (place + 0.5)
    return sorted(claims, key=claims.__getitem__, reverse=True)[:count]


def examples_of(patterns: Sequence[Latent], replies: Sequence[Tagged]) -> list[str]:
    """The reply given most often in each pattern, which is also the least likely to be private."""
    wanted = set(patterns)
    texts = Counter((tags, reply.text) for reply in replies if (tags := tuple(reply.tags)) in wanted)
    unmasked_first = sorted((pair for pair, _ in texts.most_common()), key=lambda pair: bool(MASK.search(pair[1])))
    example = dict(reversed(unmasked_first))
    return [example[tuple(pattern)] for pattern in patterns]
