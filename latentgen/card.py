"""The model card."""

from importlib.metadata import version
from pathlib import PurePath

from latentgen.storage import FORMAT_VERSION, Blueprint


def model_card(blueprint: Blueprint, stage: str, parameters: int) -> str:
    config = blueprint.config
    language = "" if config.tagger == "given" else f"language: {config.language}\n"
    shape = f"width {config.generator.width}; {config.generator.layers} layers a side"
    origin = f"from {PurePath(config.generator.pretrained).name}" if config.generator.pretrained else shape
    held = "one training sentence as an example of each pattern, " if blueprint.examples else ""
    if config.latent == "sentence":
        held = f"{len(blueprint.candidates):,} training sentences, word for word, "
    masking = "Private details were masked where rules could find them."
    if blueprint.masker is None:
        masking = "Private details were not masked."
    return f"""---
library_name: latentgen
{language}tags: [conversational]
---

# A latentgen reply model

```python
import latentgen

responder = latentgen.Responder.from_pretrained("path/to/this/folder")
candidates = responder.generate("...", n=5)
```

| | |
|---|---|
| Language and tagger | {config.language}, {config.tagger} |
| Latent | {config.latent}, with {len(blueprint.candidates):,} candidates |
| Last training stage | {stage} |
| Training posts | {len(blueprint.training_posts):,} |
| Size | {parameters:,} parameters; {origin} |
| Vocabulary | {len(blueprint.vocabulary):,} pieces |
| Written by | latentgen {version("latentgen")}, format {FORMAT_VERSION} |

The model has no knowledge beyond its corpus, and can repeat anything in it, including private or offensive text. This
folder holds {held}a list of the corpus's words and common word pairs, and a short hash of each training post.
{masking} Share it only as you would share the corpus.
"""
