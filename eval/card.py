"""Check a GPU: every generator and latent trains, resumes and decodes, and is timed beside TRL and `generate`.

    python -m eval.card [--peer-python PEERS/bin/python]
    python -m eval.card --device cpu

It trains on the English demo corpus, and exits with 1 if a check fails or is not reached. Downloads come first, and
are off the clock. TRL is timed if this Python has it, or the peers' does: see eval/speed/peers/requirements.txt.
"""

import argparse
import gc
import json
import logging
import math
import os
import signal
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from importlib.util import find_spec
from itertools import chain, product
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple
from unittest.mock import patch

import torch

import latentgen
from eval.speed.jobs import run_script
from latentgen.corpus.bags import Bag
from latentgen.decoding.methods import METHODS
from latentgen.latents import LATENTS
from latentgen.nn.hardware import choose_device, has_fast_bf16
from latentgen.nn.pretrained import load_pretrained
from latentgen.training.engine.loop import Loop
from latentgen.training.setup.data import demo_corpus

GENERATORS = ("scratch", "seq2seq", "causal_lm")
_LAST_START = 7 * 60  # seconds; no check begins later, which leaves time for TRL
_REPLIES, _TEMPERATURE = 5, 0.7
_MOST_GAP = 0.1  # from the CPU's log-probability, for each token; bf16 stays below it
_HEADER = ["Generator", "Latent", "Seconds", "ms, one post", "Posts/s, a batch", "Words a reply", "Result"]


class Size(NamedTuple):
    models: dict[str, str]  # for each pretrained generator, and the `encoder`
    bags: list[dict]
    posts: int  # held out, and answered as a batch
    words: int  # in a reply, at most
    steps: int  # of each stage
    lora_seconds: float
    scratch: dict[str, int]


def full_size(options: argparse.Namespace) -> Size:
    models = {"seq2seq": options.seq2seq, "causal_lm": options.causal_lm, "encoder": options.encoder}
    for name, auto_class in zip(
        models.values(), ("AutoModelForSeq2SeqLM", "AutoModelForCausalLM", "AutoModel"), strict=True
    ):
        load_pretrained("AutoTokenizer", name, "model")
        load_pretrained(auto_class, name, "model")
    bags = list(map(json.loads, demo_corpus("en").read_text(encoding="utf-8").splitlines()))
    return Size(models, bags, 16, 16, 3, 20, {"generator.width": 512, "generator.layers": 6})


def tiny_size(folder: Path) -> Size:
    """The tests' random models and toy task, which need no network."""
    from tests.toy import TINY, tiny_language_model, tiny_pretrained, toy_bags

    models = {"seq2seq": tiny_pretrained(folder / "t5", "t5"), "encoder": tiny_pretrained(folder / "bert", "bert")}
    return Size(
        models | {"causal_lm": tiny_language_model(folder / "llama", "llama")}, toy_bags()[::5], 2, 6, 2, 1, TINY
    )


@contextmanager
def stopping_in(stage: str) -> Iterator[list[tuple[str, int]]]:
    """Stop a run after that stage's first step, as Ctrl-C does. Gives the list of the steps that are taken."""
    taken, step = [], Loop._step

    def stopping(loop: Loop, batch: Any) -> None:
        taken.append((loop.task.name, loop.cursor.step))
        if taken[-1] == (stage, 0):
            loop.signals.append(signal.SIGINT)
        step(loop, batch)

    with patch.object(Loop, "_step", stopping):
        yield taken


def train_and_resume(train: Callable[[], latentgen.Responder], latent: str, steps: int) -> latentgen.Responder:
    """Stop in the last stage, whose checkpoint has every optimizer, and go on from there."""
    stages = ["generator"] if latent == "none" else ["generator", "predictor", "joint"]
    with stopping_in(stages[-1]) as taken:
        with suppress(KeyboardInterrupt, SystemExit):
            train()
        if (stages[-1], 0) not in taken:  # the user's own Ctrl-C
            raise KeyboardInterrupt
        assert taken[-1] == (stages[-1], 0), "The run did not stop."
        responder = train()
    assert taken == list(product(stages, range(steps))), f"The run did not resume where it stopped: {taken}"
    return responder


def check(generator: str, latent: str, size: Size, device: torch.device, folder: Path) -> latentgen.Responder:
    settings: dict[str, Any] = {"latent": latent, "steps": size.steps, "generator.max_reply_words": size.words}
    settings |= {"generator.pretrained": size.models[generator]} if generator in size.models else size.scratch
    settings |= {"generator.batch_tokens": 16 * size.words} | ({} if latent == "none" else {"joint.batch_posts": 4})
    if latent == "sentence" or (generator == "causal_lm" and latent != "none"):
        settings["predictor.encoder"] = size.models["encoder"]
    data, dev = size.bags[size.posts :], size.bags[:2]
    train = partial(latentgen.train, data=data, dev=dev, out=folder, device=str(device), quiet=True, **settings)
    with patch("latentgen.training.roles.final_evaluation"):  # it would take longer than the rest
        responder = train_and_resume(train, latent, size.steps)
    on_cpu = latentgen.Responder.from_pretrained(folder, "cpu", "eager")
    for method in METHODS:
        asked = {"posts": [bag["post"] for bag in dev], "n": 2, "settings": {"method": method}}
        replies = list(chain(*responder.generate_many(**asked)))
        assert all(each.text and not math.isnan(each.score) for each in replies), f"A reply by {method} is broken."
        # After so few steps, a model may finish no sentence within the limit on any device.
        assert replies or not any(on_cpu.generate_many(**asked)), f"Only the CPU finds a reply by {method}."
    gap = float((reference_log_probs(responder, dev) - reference_log_probs(on_cpu, dev)).abs().mean())
    assert gap < _MOST_GAP, f"Log-probabilities are {gap:.2f} from the CPU's."
    return responder


@torch.inference_mode()
def reference_log_probs(responder: latentgen.Responder, bags: list[dict]) -> torch.Tensor:
    """Of each token of each bag's first reply."""
    split, encode = responder.language.split, responder.blueprint.tokenizer.encode_reply
    prompts = [responder.prompt(Bag(bag["post"])) for bag in bags]
    replies = [[encode(split(bag["responses"][0]), each.slots)] for bag, each in zip(bags, prompts, strict=True)]
    latents = [next(iter(responder.blueprint.latent.candidates), ())] * len(bags)
    return responder.model.generator([each.tokens for each in prompts], replies, latents).float().cpu()


def timed(answer: Callable[[list[str]], list[str]], size: Size) -> list[str]:
    """From text to text, so the card has finished when the clock is read."""
    posts, seconds = [bag["post"] for bag in size.bags[: size.posts]], []
    for some in (posts[:1], posts[1:2], posts):  # the first warms up
        started = time.perf_counter()
        replies = answer(some)
        seconds.append(time.perf_counter() - started)
    words = f"{fmean(len(reply.split()) for reply in replies):.1f}" if replies else "no reply"
    return [f"{1000 * seconds[1]:,.0f}", f"{len(posts) / seconds[2]:,.1f}", words]


def own_answers(responder: latentgen.Responder, latent: str, posts: list[str]) -> list[str]:
    """Plain samples without a latent. With one, the model's own method, from proposing to ranking."""
    settings = {"method": "sample", "temperature": _TEMPERATURE, "min_p": 0.0} if latent == "none" else {}
    return [each.text for each in chain(*responder.generate_many(posts, _REPLIES, settings=settings))]


def hugging_face(responder: latentgen.Responder, size: Size, folder: Path) -> Callable[[list[str]], list[str]]:
    """Plain samples by `generate`, from the exported weights in the same precision."""
    responder.export(folder)
    generator, device = responder.model.generator, responder.model.device
    causal, dtype = generator.is_language_model, generator.model.get_input_embeddings().weight.dtype
    model = load_pretrained(f"AutoModelFor{'CausalLM' if causal else 'Seq2SeqLM'}", str(folder), "export", dtype=dtype)
    tokenizer = load_pretrained("AutoTokenizer", str(folder), "export", padding_side="left" if causal else "right")
    tokenizer.pad_token = tokenizer.convert_ids_to_tokens(model.generation_config.pad_token_id)
    sampling = {"do_sample": True, "temperature": _TEMPERATURE, "top_k": 0, "num_return_sequences": _REPLIES}
    model.to(device)

    def answer(posts: list[str]) -> list[str]:
        if causal:
            chats = [[{"role": "user", "content": post}] for post in posts]
            posts = tokenizer.apply_chat_template(chats, tokenize=False, add_generation_prompt=True)
        inputs = tokenizer(posts, padding=True, add_special_tokens=not causal, return_tensors="pt").to(device)
        most = size.words * 3 // 2  # as far as latentgen's search goes
        ids = model.generate(inputs.input_ids, attention_mask=inputs.attention_mask, max_new_tokens=most, **sampling)
        return tokenizer.batch_decode(ids[:, inputs.input_ids.shape[1] * causal :], skip_special_tokens=True)

    return answer


def check_and_time(generator: str, latent: str, size: Size, device: torch.device) -> None:
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        responder = check(generator, latent, size, device, Path(folder, "run"))
        seconds = f"{time.perf_counter() - started:.0f}"
        show(generator, latent, seconds, *timed(partial(own_answers, responder, latent), size), "ok")
        if latent == "none" and generator in size.models:
            peer = hugging_face(responder, size, Path(folder, "export"))
            show(generator, "Hugging Face `generate`", "", *timed(peer, size), "")


def time_lora(size: Size, device: torch.device, peer_python: str | None, folder: Path) -> None:
    """The two jobs of eval/speed/lora.py, once each, with TRL's settings untuned."""
    for name, bags in (("train", size.bags[size.posts :]), ("dev", size.bags[: size.posts])):
        (folder / f"{name}.jsonl").write_text("".join(json.dumps(bag) + "\n" for bag in bags), encoding="utf-8")
    job = {"base": size.models["causal_lm"], "corpus": folder, "dev_posts": size.posts, "seconds": size.lora_seconds}
    job |= {"device": device.type, "bf16": has_fast_bf16(device), "data": folder / "ids.json", "out": folder / "lora"}
    way = {"rate": 3e-4, "pairs": 16 if device.type == "cpu" else 128, "packing": False, "layers": "upper"}
    only_device = {"CUDA_VISIBLE_DEVICES": visible_name(device)}
    trainers = {"latentgen": (sys.executable, "own_lora"), "TRL `SFTTrainer`": (peer_python, "peers/train_trl")}
    show_header("LoRA", "Seconds", "Reply tokens/s", "Dev loss", "Peak GB")
    for name, (python, script) in trainers.items():
        if python is None:
            show(name, "not installed", "", "", "")
            continue
        run = run_script(python, script, only_device, **job, **way)
        rate, memory = run["tokens"] / run["seconds"], run["peak_bytes"] / 1e9
        show(name, f"{run['seconds']:.0f}", f"{rate:,.0f}", f"{run['dev_loss']:.3f}", f"{memory:.1f}")


def visible_name(device: torch.device) -> str:
    """What `CUDA_VISIBLE_DEVICES` must be for a job to see only this device."""
    if device.type != "cuda":
        return ""
    index, visible = device.index or 0, os.environ.get("CUDA_VISIBLE_DEVICES")
    return visible.split(",")[index] if visible else str(index)


def show(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def show_header(*names: str) -> None:
    print()
    show(*names)
    print("|---" * len(names) + "|")


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--device", help="such as cuda:1 or cpu; by default a GPU")
    parser.add_argument(
        "--tiny", action="store_true", help="random tiny models, which need no network; always on a CPU"
    )
    parser.add_argument("--generators", nargs="+", choices=GENERATORS, default=GENERATORS)
    parser.add_argument("--latents", nargs="+", choices=LATENTS, default=list(LATENTS))
    parser.add_argument("--seq2seq", default="google/flan-t5-small")
    parser.add_argument("--causal-lm", default="HuggingFaceTB/SmolLM2-360M-Instruct")
    parser.add_argument("--encoder", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--peer-python", default=sys.executable if find_spec("trl") else None, help="one that has TRL")
    return parser.parse_args()


def main() -> None:
    options = parse()
    device, failed = choose_device(options.device), 0
    if device.type == "cpu" and not options.device:
        sys.exit("There is no GPU that PyTorch can use. To try the command itself, give --device cpu.")
    logging.getLogger("latentgen").setLevel(logging.ERROR)  # a model of a few steps draws every warning
    with tempfile.TemporaryDirectory() as folder:
        size = tiny_size(Path(folder)) if options.tiny or device.type == "cpu" else full_size(options)
        started = time.monotonic()
        print(f"{torch.cuda.get_device_name(device) if device.type == 'cuda' else device}, PyTorch {torch.__version__}")
        show_header(*_HEADER)
        # Latent by latent from `none`, so that a slow card still gets to every generator.
        for latent, generator in product(reversed(options.latents), options.generators):
            try:
                if time.monotonic() - started > _LAST_START:
                    raise TimeoutError("Not reached. Choose it with --generators and --latents.")
                check_and_time(generator, latent, size, device)
            except Exception as error:
                failed += 1
                traceback.print_exc()
                show(generator, latent, "", "", "", "", "FAILED: " + repr(error)[:120])
            gc.collect()
        if "causal_lm" in options.generators:
            torch.cuda.empty_cache()
            time_lora(size, device, options.peer_python, Path(folder))
    print(f"\n{failed} failed, in {(time.monotonic() - started) / 60:.1f} minutes.")
    sys.exit(bool(failed))


if __name__ == "__main__":
    main()
