"""What `inspect` shows of a model."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from latentgen.latents import form_of
from latentgen.reports.console import plain
from latentgen.storage import Blueprint
from latentgen.text.languages import get_language

_WIDEST_COLUMN = 40  # a few long patterns must not push every example off the screen


def summarize_model(folder: Path) -> dict[str, Any]:
    blueprint = Blueprint.load(folder)
    config, form = blueprint.config, form_of(blueprint.config.latent)
    meanings = get_language(config.language, config.tagger).tag_meanings
    examples: Sequence[str | None] = blueprint.examples or [None] * len(blueprint.candidates)
    patterns = zip(blueprint.candidates, examples, strict=True) if form == "tags" else ()
    return {
        "model": str(folder),
        "language": config.language,
        "latent": config.latent,
        # The tagger gives a few words two tags at once, as in NN|JJ.
        "tags": {tag: " or ".join(meanings.get(part, "") for part in tag.split("|")) or None for tag in blueprint.tags},
        "patterns": [{"tags": list(tags), "example": example} for tags, example in patterns],
        "sentences": ["".join(words) for words in blueprint.candidates if form == "sentence"],
    }


def describe_model(summary: dict[str, Any]) -> str:
    return "\n".join(plain(line).plain.rstrip() for line in _lines(summary))


def _lines(summary: dict[str, Any]) -> Iterator[str]:
    yield f"{summary['model']}: language {summary['language']}, latent {summary['latent']}"
    if summary["tags"]:
        yield "Tags"
        yield from (f"  {tag:<6} {meaning or ''}" for tag, meaning in summary["tags"].items())
    if patterns := summary["patterns"]:
        shown = "Commonest patterns of the corpus" if summary["latent"] == "pos-generate" else "Patterns"
        source = "each with a training reply" if patterns[0]["example"] else "whose examples this model did not keep"
        yield f"{shown} ({len(patterns):,}), {source}"
        yield from (f"  {' '.join(each['tags']):<{_WIDEST_COLUMN}}  {each['example'] or ''}" for each in patterns)
    if summary["sentences"]:
        yield f"Sentences ({len(summary['sentences']):,})"
        yield from (f"  {sentence}" for sentence in summary["sentences"])
