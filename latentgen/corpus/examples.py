"""Tagged bags as piece ids, ready to train on."""

from collections.abc import Callable
from typing import NamedTuple

from latentgen.candidate import Latent
from latentgen.corpus.tagged import TaggedBag
from latentgen.text.backbone_vocabulary import BackboneVocabulary
from latentgen.text.language import Tagged
from latentgen.text.vocabulary import Vocabulary

# A larger bag becomes several examples, so that no single one overruns a batch.
_MOST_REPLIES = 32


class Example(NamedTuple):
    post: list[int]
    rare: list[str]  # the characters in the post's slots
    replies: list[list[int]]
    latents: list[Latent]  # what each reply is trained under
    bag: TaggedBag  # whole, for the reward

    @property
    def size(self) -> int:
        """Its cost in a batch. A long post with a short reply must not pass for cheap."""
        return max(sum(map(len, self.replies)), len(self.post) // 4)


def encode_bag(
    bag: TaggedBag, vocabulary: Vocabulary | BackboneVocabulary, max_post_pieces: int, label: Callable[[Tagged], Latent]
) -> list[Example]:
    post, rare = vocabulary.encode_post(bag.turns, max_post_pieces)
    examples = []
    for start in range(0, len(bag.replies), _MOST_REPLIES):
        replies = bag.replies[start : start + _MOST_REPLIES]
        pieces = [vocabulary.encode_reply(reply.words, rare) for reply in replies]
        examples.append(Example(post, rare, pieces, list(map(label, replies)), bag))
    return examples
