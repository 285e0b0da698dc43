"""The line that says whether two scores can be compared."""

import hashlib
import json
from collections.abc import Sequence
from importlib.metadata import version

from latentgen.metrics.units import Splitter, Words


def signature(splitter: Splitter, references: Sequence[Sequence[Words]]) -> str:
    language = splitter.language
    fewest, most = min(map(len, references)), max(map(len, references))
    digest = hashlib.sha256()
    for bag in references:
        digest.update(json.dumps(bag).encode())
    fields = {
        "lang": language.name,
        "unit": splitter.unit,
        "tagger": "none" if language.tagger == "given" else f"{language.tagger}-{version(language.tagger)}",
        "case": "lower",
        "smooth": "none",
        "posts": len(references),
        "nrefs": most if fewest == most else f"{fewest}-{most}",
        "refs": digest.hexdigest()[:8],
        "sacrebleu": version("sacrebleu"),
        "latentgen": version("latentgen"),
    }
    return "|".join(f"{name}:{value}" for name, value in fields.items())
