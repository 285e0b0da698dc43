"""The model card."""

from importlib.metadata import version

from latentgen.storage import FORMAT_VERSION, Blueprint


def model_card(blueprint: Blueprint, stage: str, parameters: int) -> str:
    config = blueprint.config
    language = "" if config.tagger == "given" else f"language: {config.language}\n"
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
| Latent | {config.latent}, with {len(blueprint.candidates):,} patterns |
| Last training stage | {stage} |
| Training posts | {len(blueprint.training_posts):,} |
| Size | {parameters:,} parameters; width {config.generator.width}; {config.generator.layers} layers a side |
| Vocabulary | {len(blueprint.vocabulary):,} pieces |
| Written by | latentgen {version("latentgen")}, format {FORMAT_VERSION} |

The model has no knowledge beyond its corpus, and can repeat anything in it, including private or offensive text. This
folder lists the corpus's words, and a short hash of each training post. Share it only as you would share the corpus.
"""
