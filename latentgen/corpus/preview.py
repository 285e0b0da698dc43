"""A look at what training would learn from some bags, once their private details are masked."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from latentgen.corpus.bags import Bag
from latentgen.text.language import Language

_EXAMPLES = 5


@dataclass(frozen=True)
class Preview:
    replies: int
    changed: int  # by masking, those left out among them
    left_out: int
    examples: list[tuple[str, str]]  # posts and replies


def preview(bags: Sequence[Bag], speakers: Iterable[str], language: Language) -> Preview:
    # These import Arrow and the lists of names, which `inspect` needs only for a chat.
    from latentgen.corpus.masked import mask_corpus, public_details
    from latentgen.corpus.stored import StoredBags, evenly_sampled
    from latentgen.text.masking import Masker
    from latentgen.text.speaker_names import SpeakerNames

    stored, names = StoredBags.of(bags), SpeakerNames(speakers)
    kept, counts = mask_corpus(stored, Masker(language, public_details(stored, language, names), names))
    examples = [(bag.post, bag.responses[0]) for bag in evenly_sampled(kept.bags, _EXAMPLES)]
    return Preview(counts.replies, counts.changed, counts.left_out, examples)
