"""The models of one corpus. Each is trained when it is first asked for."""

from pathlib import Path

import latentgen
from latentgen.training.engine.budget import SHARES
from latentgen.training.engine.folder import TWO_STAGE
from latentgen.training.run import read_record

MINUTES = {"circa": 5, "dailydialog-pp": 10, "weibo": 15}
PRETRAINED, PRETRAINED_MINUTES = "google/flan-t5-small", 6


class Runs:
    def __init__(self, corpus: Path, out: Path) -> None:
        self.corpus, self.out, self.minutes = corpus, out, MINUTES[corpus.name]
        self.seeds = range(3 if corpus.name == "circa" else 1)

    def default(self, seed: int = 0) -> Path:
        return self._whole(f"default-{seed}", seed=seed)

    def plain(self, seed: int = 0) -> Path:
        return self._whole(f"none-{seed}", seed=seed, latent="none")

    def sentence(self) -> Path:
        return self._whole("sentence", latent="sentence")

    def word(self) -> Path:
        return self._whole("word", latent="word")

    def pretrained(self) -> Path:
        return self._train("pretrained", "joint", minutes=PRETRAINED_MINUTES, generator={"pretrained": PRETRAINED})

    def pos_generate(self) -> Path:
        return self._branch("pos-generate", ["predictor", "joint"], latent="pos-generate")

    def with_candidates(self, count: int) -> Path:
        return self._branch(f"k{count}", ["predictor", "joint"], predictor={"candidates": count})

    def papers_loss(self) -> Path:
        return self._branch("papers-loss", ["joint"], joint={"sampled_loss": 1})

    def _whole(self, name: str, **settings: object) -> Path:
        last = "generator" if settings.get("latent") == "none" else "joint"
        return self._train(name, last, minutes=self.minutes, **settings)

    def _branch(self, name: str, stages: list[str], **settings: object) -> Path:
        """The default run's later stages again, from its pretrained generator and for as long."""
        start = self.default() / TWO_STAGE
        for stage in stages:
            folder = self._train(name, stage, stage=stage, init=start, minutes=self.minutes * SHARES[stage], **settings)
        return folder

    def _train(self, name: str, last_stage: str, **settings: object) -> Path:
        folder = self.out / f"{self.corpus.name}-{name}"
        record = read_record(folder)
        if record is None or last_stage not in record.finished:
            files = {"data": self.corpus / "train.jsonl", "dev": self.corpus / "dev.jsonl"}
            scratch = {} if "generator" in settings else {"pretrained": "none"}
            latentgen.train(**files, out=folder, quiet=True, **scratch, **settings)
        return folder
