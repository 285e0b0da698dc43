"""From the user's sources to tagged training and dev sets."""

import hashlib
import json
import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from latentgen.config import Config
from latentgen.corpus.bags import Bag
from latentgen.corpus.reading import read_bags
from latentgen.corpus.splitting import hold_out, without_posts
from latentgen.corpus.tagged import TaggedBag, tag_bags
from latentgen.errors import UserError
from latentgen.latents import form_of
from latentgen.storage import Blueprint
from latentgen.text.language import Language

logger = logging.getLogger(__name__)

DEMO = Path(__file__).parents[1] / "corpus" / "demo"


class Split(NamedTuple):
    train: list[Bag]
    dev: list[Bag]
    digests: dict[str, str]


def demo_corpus(language: str) -> Path:
    path = DEMO / f"{language}.jsonl"
    if not path.exists():
        raise UserError(f"There is no demo corpus in language '{language}'. Give --data, or choose zh or en.")
    return path


def read_split(data: Any, dev: Any, config: Config) -> Split:
    bags = read_bags(data, config.columns)
    given = [] if dev is None else read_bags(dev, config.columns)
    digests = {"data": _digest(bags), "dev": _digest(given)}
    if not given:
        return Split(*hold_out(bags, config.seed), digests)
    train = without_posts(bags, given)
    if not train:
        raise UserError("Every training post is also in the dev set. Leave out --dev, and some posts are held out.")
    if len(train) < len(bags):
        logger.warning("Left %s posts out of training, because they are in the dev set.", f"{len(bags) - len(train):,}")
    return Split(train, given, digests)


def unseen_dev(split: Split, blueprint: Blueprint) -> list[Bag]:
    """The dev set, less any posts that a model which the run started from had trained on."""
    unseen = blueprint.unseen(split.dev)
    if not unseen:
        raise UserError(
            "The `init` model has trained on every held-out post. Give --dev with posts that are new to it."
        )
    return unseen


def tag_usable(bags: Sequence[Bag], language: Language, config: Config, name: str) -> tuple[list[Bag], list[TaggedBag]]:
    """The bags with their words and tags, less the replies that are too long to train on."""
    limit = config.generator.max_reply_words
    usable, tagged_usable, too_long = [], [], []
    for bag, tagged in zip(bags, tag_bags(bags, language), strict=True):
        replies = dict(zip(bag.responses, tagged.replies, strict=True))
        if form_of(config.latent) == "tags" and (
            bare := [text for text, reply in replies.items() if not all(reply.tags)]
        ):
            raise UserError(
                f"With language=given, write each word of a reply as word/TAG. This is not: {bare[0][:80]!r}"
            )
        too_long += [text for text, reply in replies.items() if len(reply.words) > limit]
        if replies := {text: reply for text, reply in replies.items() if 0 < len(reply.words) <= limit}:
            usable.append(replace(bag, responses=tuple(replies)))
            tagged_usable.append(tagged._replace(replies=list(replies.values())))
    if not usable:
        raise UserError(f"Every {name} reply has over {limit} words. Raise generator.max_reply_words.")
    if too_long:
        message = "Left out %s %s replies of over %d words (generator.max_reply_words). The first begins %r."
        logger.warning(message, f"{len(too_long):,}", name, limit, too_long[0][:40])
    return usable, tagged_usable


def _digest(bags: Sequence[Bag]) -> str:
    digest = hashlib.sha256()
    for bag in bags:
        digest.update(json.dumps([bag.post, bag.responses, bag.context]).encode())
    return digest.hexdigest()
