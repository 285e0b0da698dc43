"""From the user's sources to tagged training and dev sets."""

import logging
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from latentgen.config import Config, configure
from latentgen.corpus.bags import Bag
from latentgen.corpus.masked import mask_corpus
from latentgen.corpus.speakers import hashed_speaker
from latentgen.corpus.splitting import held_out_keys
from latentgen.corpus.stored import StoredBags, read_stored
from latentgen.corpus.tagged import TaggedCorpus
from latentgen.errors import UserError
from latentgen.latents import get_latent
from latentgen.model import Blueprint
from latentgen.text.language import Language
from latentgen.text.masking import Masker
from latentgen.text.spans import replace_spans
from latentgen.text.speaker_names import NO_SPEAKERS, SpeakerNames

logger = logging.getLogger(__name__)

DEMO = Path(__file__).parents[2] / "corpus" / "demo"
MOST_REPLY_WORDS = 512


class Split(NamedTuple):
    train: StoredBags
    dev: StoredBags
    digests: dict[str, str]
    speakers: SpeakerNames = NO_SPEAKERS
    is_demo: bool = False

    def masker(self, blueprint: Blueprint) -> Masker | None:
        """The model's masker, knowing the speakers' names too, which the model never stores."""
        return blueprint.masker and Masker(blueprint.language, blueprint.masker.public, self.speakers)


def demo_corpus(language: str) -> Path:
    path = DEMO / f"{language}.jsonl"
    if not path.exists():
        raise UserError(f"There is no demo corpus in language '{language}'. Give --data, or choose zh or en.")
    return path


def read_split(data: Any, dev: Any, config: Config) -> Split:
    whole = read_stored(data, config.columns, config.encoding, config.reply_as)
    given = StoredBags.of([]) if dev is None else read_stored(dev, config.columns, config.encoding, config.reply_as)
    digests, keys = {"data": whole.digest, "dev": given.digest}, whole.keys()
    speakers = SpeakerNames([*whole.speakers, *given.speakers])
    dev_keys = set(given.keys()) or held_out_keys(keys, config.seed)
    in_dev = np.array([key in dev_keys for key in keys])
    if dev is None:
        return Split(whole.where(~in_dev), whole.where(in_dev), digests, speakers)
    if in_dev.all():
        raise UserError("Every training post is also in the dev set. Leave out --dev, and some posts are held out.")
    if in_dev.any():
        logger.warning("Left %s posts out of training, because they are in the dev set.", f"{in_dev.sum():,}")
    return Split(whole.where(~in_dev), given, digests, speakers)


def without_speakers(config: Config, speakers: SpeakerNames) -> Config:
    """The settings as a run stores them: `reply_as` hashed, and no speaker's name in the path of a file."""

    def unnamed(source: str) -> str:
        found = list(speakers.find(source))
        return replace_spans(source, found, ["NAME"] * len(found))

    stored = {"data": list(map(unnamed, config.data)), "dev": list(map(unnamed, config.dev))}
    stored["reply_as"] = list(map(hashed_speaker, config.reply_as))
    changed = {name: value for name, value in stored.items() if value != getattr(config, name)}
    return configure(config, changed) if config.mask_private and changed else config


def unseen_dev(split: Split, blueprint: Blueprint) -> list[Bag]:
    """The dev set, masked, less any posts that a model which the run started from had trained on."""
    unseen = blueprint.unseen(list(split.dev.bags))
    if not unseen:
        raise UserError(
            "The `init` model has trained on every held-out post. Give --dev with posts that are new to it."
        )
    return list(masked(StoredBags.of(unseen), split.masker(blueprint), "dev").bags)


def masked(bags: StoredBags, masker: Masker | None, name: str = "training", report: bool = False) -> StoredBags:
    if masker is None:
        return bags
    kept, counts = mask_corpus(bags, masker)
    if not len(kept.rows):
        raise UserError(
            f"Every {name} reply has a private detail that its post lacks, so masking leaves none. "
            "Give more data, or --set mask_private=false if the details may be learned."
        )
    if report:
        logger.info(
            f"Masked {counts.details:,} private details, which changed {counts.changed:,} of {counts.replies:,} "
            f"replies and left {counts.left_out:,} of those out. --set mask_private=false turns this off."
        )
    return kept


def tag_usable(bags: StoredBags, language: Language, config: Config, name: str) -> TaggedCorpus:
    """The bags with their words and tags, less the replies that are too long to train on."""
    limit = config.generator.max_reply_words or MOST_REPLY_WORDS
    corpus = TaggedCorpus(bags, language, limit)
    if get_latent(config.latent).needs_tags and corpus.untagged is not None:
        raise UserError(
            f"With language=given, write each word of a reply as word/TAG. This is not: {corpus.untagged[:80]!r}"
        )
    if not corpus.bags:
        raise UserError(f"Every {name} reply has over {limit} words. Raise generator.max_reply_words.")
    if len(corpus.too_long):
        message = "Left out %s %s replies of over %d words (generator.max_reply_words). The first begins %r."
        logger.warning(message, f"{len(corpus.too_long):,}", name, limit, corpus.first_too_long()[:40])
    return corpus
