"""The score signature, as in sacreBLEU: two scores can be compared if theirs are equal."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from importlib.metadata import version

from latentgen.metrics.units import Splitter, Words


def signature(
    splitter: Splitter, posts: Sequence[Words], references: Sequence[Sequence[Words]], models: Mapping[str, str]
) -> str:
    language = splitter.language
    fewest, most = min(map(len, references)), max(map(len, references))
    digest = hashlib.sha256()
    for post, bag in zip(posts, references, strict=True):
        digest.update(json.dumps(bag or post).encode())
    fields = {
        "lang": language.name,
        "unit": splitter.unit,
        "tagger": "none" if language.tagger == "given" else f"{language.tagger}-{version(language.tagger)}",
        "case": "lower",
        "smooth": "none",
        "posts": len(references),
        "nrefs": most if fewest == most else f"{fewest}-{most}",
        "refs": digest.hexdigest()[:8],
        **models,
        "sacrebleu": version("sacrebleu"),
        "latentgen": version("latentgen"),
    }
    return "|".join(f"{name}:{value}" for name, value in fields.items())
