"""The systems of the blind reading. Each gives five candidates for every post."""

import gc
import json
import os
import shutil
import subprocess
import sys
import tarfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path

import torch
import transformers

import latentgen
from latentgen import Candidate, Responder
from latentgen.corpus.bags import Bag
from latentgen.corpus.tagged import turns_of
from latentgen.files.atomic import write_json
from latentgen.nn.hardware import has_fast_bf16, in_batches
from latentgen.nn.packing import pad
from latentgen.text.tokenizer import RESERVED

ROOT = Path(__file__).parents[2]
CANDIDATES = 5
RELEASE = "ae88324"  # 0.3.0
_FAST_SHARE = 0.25  # of the default's minutes
_MOST_NEW_TOKENS = 48

Answers = Iterable[list[Candidate]]


@dataclass
class Setup:
    corpus: Path
    out: Path
    minutes: float
    posts_file: Path
    posts: list[Bag]

    def file(self, split: str) -> Path:
        return next(self.corpus.glob(f"{split}.jsonl*")).resolve()

    def model(self, name: str) -> Responder:
        """Trained on first use."""
        folder, fast = self.out / f"{name}-model", name == "fast"
        if (folder / "report.html").exists():
            return Responder.from_pretrained(folder)
        files = {"data": self.file("train"), "dev": self.file("dev")}
        config, minutes = (ROOT / "configs/fast.yaml", _FAST_SHARE * self.minutes) if fast else (None, self.minutes)
        return latentgen.train(config, **files, out=folder, minutes=minutes)

    def untuned(self, name: str) -> Responder:
        """The same model with none of its adapter."""
        self.model(name)
        folder = shutil.copytree(self.out / f"{name}-model", self.out / f"{name}-untuned-model", dirs_exist_ok=True)
        config = json.loads((folder / "config.json").read_bytes())
        config["generator"]["adapter_weight"] = 0
        write_json(folder / "config.json", config)
        return Responder.from_pretrained(folder)


def written(name: str, adapter: bool = True, **settings: object) -> Callable[[Setup], Answers]:
    def answer(setup: Setup) -> Answers:
        responder = setup.model(name) if adapter else setup.untuned(name)
        return responder.generate_many(setup.posts, CANDIDATES, settings=settings)

    return answer


def retrieval(setup: Setup) -> Answers:
    """The replies to the nearest training posts, by the default's own sentence encoder."""
    responder = setup.model("default")
    selector = responder.model.selector
    vectors, _ = selector.select([responder.prompt(bag).text for bag in setup.posts], responder.model.device)
    for near in selector.index.nearest(vectors, 2 * CANDIDATES):
        replies = dict.fromkeys(reply for each in near for reply in each.replies)
        yield [Candidate(reply, source="selected") for reply in list(replies)[:CANDIDATES]]


def base_samples(setup: Setup, posts_at_once: int = 8) -> Answers:
    """Hugging Face `generate` on the untuned base, with the default's prompt but no examples."""
    responder = setup.model("default")
    config, tokenizer, device = responder.blueprint.config, responder.blueprint.tokenizer, responder.model.device
    turns = ([[turn] for turn in turns_of(bag)] for bag in setup.posts)
    prompts = [tokenizer.prompt(tokenizer.encode_post(each, config.generator.max_post_pieces)[0]) for each in turns]
    ends = [*responder.model.generator.ends.tolist(), *(i - RESERVED for i in tokenizer.closing_tokens)]
    del responder
    gc.collect()  # or both models would be in memory
    dtype = torch.bfloat16 if has_fast_bf16(device) else torch.float32
    model = transformers.AutoModelForCausalLM.from_pretrained(config.generator.base, dtype=dtype).to(device)
    sampling = {"do_sample": True, "temperature": 0.7, "min_p": 0.05}
    limits = {"max_new_tokens": _MOST_NEW_TOKENS, "min_new_tokens": 1, "eos_token_id": ends, "pad_token_id": ends[0]}

    @torch.inference_mode()
    def answer(some: Sequence[list[int]]) -> list[list[Candidate]]:
        ids, real = (each.flip(1) for each in pad([prompt[::-1] for prompt in some], device))
        # `num_return_sequences` would read each prompt once for every sample.
        read = {"attention_mask": real[:, :-1].long(), "position_ids": (real[:, :-1].cumsum(1) - 1).clamp(min=0)}
        cache = model(ids[:, :-1], use_cache=True, logits_to_keep=1, **read).cache
        cache.batch_repeat_interleave(CANDIDATES)
        ids, mask = (each.repeat_interleave(CANDIDATES, dim=0) for each in (ids, real.long()))
        rows = model.generate(ids, attention_mask=mask, cache=cache, use_cache=True, **sampling, **limits)
        rows = rows[:, ids.shape[1] :] + RESERVED
        return [[Candidate(tokenizer.decode(row, {})) for row in own.tolist()] for own in rows.split(CANDIDATES)]

    torch.manual_seed(0)
    return in_batches(answer, prompts, posts_at_once, workers=1)


def release(setup: Setup) -> Answers:
    """Release 0.3.0's default, from the repository's history."""
    code, folder = setup.out.resolve() / "release-code", setup.out.resolve() / "release-model"
    archive = subprocess.run(["git", "archive", RELEASE, "latentgen"], cwd=ROOT, capture_output=True, check=True)
    with tarfile.open(fileobj=BytesIO(archive.stdout)) as files:
        files.extractall(code, filter="data")

    def run(*arguments: object) -> str:
        command, environment = [sys.executable, "-m", "latentgen", *map(str, arguments)], {"PYTHONPATH": str(code)}
        return subprocess.check_output(command, cwd=code, env=os.environ | environment, encoding="utf-8")

    if not (folder / "report.html").exists():
        run(
            "train",
            "--data",
            setup.file("train"),
            "--dev",
            setup.file("dev"),
            "--out",
            folder,
            "--minutes",
            setup.minutes,
        )
    lines = run("generate", folder, "--input", setup.posts_file.resolve(), "-n", CANDIDATES, "--json").splitlines()
    return ([Candidate(each["text"]) for each in json.loads(line)["candidates"]] for line in lines)


SYSTEMS: dict[str, Callable[[Setup], Answers]] = {
    "default": written("default"),
    "held": written("default", sketches=0, sources="written"),
    "untuned": written("default", adapter=False),
    "fast": written("fast"),
    "fast-untuned": written("fast", adapter=False),
    "retrieval": retrieval,
    "base": base_samples,
    "release": release,
}
