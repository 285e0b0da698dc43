"""Tiny runs on tiny language models, which the tests of a session share."""

from contextlib import nullcontext
from pathlib import Path
from unittest.mock import patch

import latentgen
from tests.toy import chinese_bags, tagged_bags, tiny_language_model, toy_bags

SPELLINGS = {"qwen2": "closing", "llama": "pieces"}  # the other families spell in bytes
BAGS = {"given": tagged_bags, "en": lambda: toy_bags()[::4], "zh": chinese_bags}
# Whatever the tests depend on is set here, and not left to the defaults.
DECODING = {"drafts": 4, "choices": 4, "search": "sample", "sketches": 0.5, "temperature": 1.0}
DECODING |= {"no_repeat": 0, "repeat_penalty": 0.0, "min_p": 0.0, "method": "mbr"}
SETTINGS = {"steps": 2, "generator.max_reply_words": 6, "generator.batch_tokens": 48, "generator.learning_rate": 0.02}
SETTINGS |= {f"decoding.{name}": value for name, value in DECODING.items()}
WITH_LATENT = {"decoding.selected": 0, "joint.batch_posts": 3, "joint.samples": 2, "predictor.batch_posts": 8}


class LanguageModels:
    def __init__(self, folders, encoder):
        self.folders, self.encoder, self._bases, self._runs = folders, encoder, {}, {}

    def base(self, family="qwen2", language="en"):
        key = family, "chinese" if language == "zh" else SPELLINGS.get(family, "bytes")
        if key not in self._bases:
            self._bases[key] = tiny_language_model(self.folders.mktemp(family), *key)
        return self._bases[key]

    def settings(self, family="qwen2", latent="pos-sample", language="given", **more):
        bags, own = BAGS[language](), {"generator.pretrained": self.base(family, language)}
        own |= {"data": bags[2:], "dev": bags[:2], "latent": latent, "language": language}
        own |= {} if latent == "none" else WITH_LATENT | {"predictor.encoder": self.encoder}
        if latent == "word":  # which is forced only where a reply would end, and a tiny adapter is never sure of that
            own |= {"steps": 24, "generator.lora_rank": 0}
        return SETTINGS | own | more

    def train(self, out, *kind, **more):
        """Without the final report, which would take a third of the time, unless no setting is changed."""
        reporting = patch("latentgen.training.roles.final_evaluation") if more else nullcontext()
        with reporting, patch("gc.collect"):
            return latentgen.train(out=out, quiet=True, **self.settings(*kind, **more))

    def run(self, family="qwen2", latent="pos-sample", language="given", **more) -> tuple[Path, latentgen.Responder]:
        """A finished run's folder and model. Tests must change neither."""
        key = family, latent, language, *sorted(more.items())
        if key not in self._runs:
            folder = self.folders.mktemp("run")
            self._runs[key] = folder, self.train(folder, family, latent, language, **more)
        return self._runs[key]

    def plain(self, family="qwen2", language="given", **more):
        """Without a latent, and trained until most replies end."""
        return self.run(family, "none", language, **{"steps": 12, "decoding.method": "greedy"} | more)
