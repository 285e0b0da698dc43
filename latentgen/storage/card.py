"""The model card."""

from importlib.metadata import version

from latentgen.model import Blueprint, Model
from latentgen.storage.migration import FORMAT_VERSION


def model_card(model: Model, blueprint: Blueprint) -> str:
    config = blueprint.config
    language = "" if config.tagger == "given" else f"language: {config.language}\n"
    predictor, held = model.predictor.parameters() if model.predictor else (), blueprint.latent.stored_text()
    parameters = model.generator_size + sum(each.numel() for each in predictor)
    if config.indexed_posts:
        held = f"{config.indexed_posts:,} training posts with their replies, word for word (`pairs.arrow`), {held}"
    left_out = (
        "The selector's training pairs were left out. " if config.selector_width and not config.indexed_posts else ""
    )
    source = "its corpus or its base model" if config.generator.base else "its corpus"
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
| Latent | {config.latent}, with {len(blueprint.latent.candidates):,} candidates |
| Last training stage | {model.stage} |
| Training posts | {len(blueprint.training_posts):,} |
| Size | {parameters:,} parameters; {model.generator.description} |
| Vocabulary | {len(blueprint.tokenizer):,} tokens |
| Written by | latentgen {version("latentgen")}, format {FORMAT_VERSION} |

The model can repeat anything in {source}, including private or offensive text. This
folder holds {held}a list of the corpus's words and common word pairs, and a short hash of each training post.
{left_out}{masking} Share it only as you would share the corpus.
"""
