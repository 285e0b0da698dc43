"""A corpus at a model size, and how the peers are run on it."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from jobs import kept, run_script

import latentgen
from latentgen.corpus.bags import Bag
from latentgen.corpus.reading import read_bags
from latentgen.nn.hardware import choose_device, has_fast_bf16

SIZES = {"small": {"width": 128, "layers": 2, "heads": 4}, "paper": {"width": 512, "layers": 6, "heads": 8}}
CORPORA = {"circa": {}, "weibo": {"tagger": "rjieba"}}
_PATTERN_MODEL_MINUTES = 0.5


@dataclass
class Case:
    corpus: Path
    size: str
    out: Path
    peer_python: str

    def __str__(self) -> str:
        return f"{self.corpus.name}, {self.size}"

    def path(self, name: str) -> Path:
        return self.out / f"{self.corpus.name}-{self.size}" / name

    def kept(self, name: str, measure: Callable[[], Any]) -> Any:
        return kept(self.path(f"{name}.json"), measure)

    def bags(self, split: str) -> list[Bag]:
        return read_bags(self.corpus / f"{split}.jsonl")

    def train(self, folder: Path, generator: dict | None = None, **settings: Any) -> latentgen.Responder:
        files = {"data": self.corpus / "train.jsonl", "dev": self.corpus / "dev.jsonl"}
        shutil.rmtree(folder, ignore_errors=True)  # a resumed run would be timed only in part
        shape = SIZES[self.size] | (generator or {})
        return latentgen.train(
            **files, out=folder, quiet=True, generator=shape, **CORPORA[self.corpus.name], **settings
        )

    @cached_property
    def pattern_model(self) -> Path:
        if not (folder := self.path("latentgen-patterns")).joinpath("report.html").exists():
            self.train(folder, minutes=_PATTERN_MODEL_MINUTES, decoding={"method": "greedy"})
        return folder

    @cached_property
    def pieces(self) -> Path:
        """The corpus as lines of latentgen's own piece ids, so that every system has the same subwords."""
        folder = self.out / f"{self.corpus.name}-pieces"
        if not (folder / "size").exists():
            model = self.train(folder / "model", SIZES["small"], latent="none", steps=1, decoding={"method": "greedy"})
            splits = {split: encode(model, self.bags(split)) for split in ("train", "dev", "test")}
            for split, bags in (splits | {"some-dev": splits["dev"][::4]}).items():
                pairs = [(post, reply) for post, replies in bags for reply in replies[: 1 if split == "test" else None]]
                for side, rows in zip(("post", "reply"), zip(*pairs, strict=True), strict=True):
                    (folder / f"{split}.{side}").write_text("".join(" ".join(map(str, row)) + "\n" for row in rows))
            (folder / "size").write_text(str(len(model.blueprint.tokenizer)))
        return folder

    def read_pieces(self, name: str) -> list[list[int]]:
        return [list(map(int, line.split())) for line in (self.pieces / name).read_text().splitlines()]

    def run_peer(self, script: str, **job: Any) -> Any:
        device = choose_device()
        job |= SIZES[self.size] | {"device": device.type, "bf16": has_fast_bf16(device)}
        job |= {"data": str(self.pieces), "vocabulary": int((self.pieces / "size").read_text())}
        return run_script(self.peer_python, f"peers/{script}", **job)


def encode(model: latentgen.Responder, bags: list[Bag]) -> list[tuple[list[int], list[list[int]]]]:
    """Each post's pieces, with those of its replies that are short enough to train on."""
    language, tokenizer, most = model.language, model.blueprint.tokenizer, model.blueprint.most_words
    encoded = []
    for bag, prompt in zip(bags, map(model.prompt, bags), strict=True):
        replies = [language.split(language.tidy(reply)) for reply in bag.responses]
        pieces = [tokenizer.encode_reply(words, prompt.slots) for words in replies if 0 < len(words) <= most]
        encoded.append((prompt.tokens, pieces))
    return encoded


def print_table(header: list[str], rows: list[list[object]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)
