"""LoRA beside TRL's `SFTTrainer`: latentgen's time to the dev loss that TRL reaches in so many minutes.

    python eval/speed/lora.py CORPUS OUT PEERS/bin/python

CORPUS has train.jsonl and dev.jsonl. Both train an adapter of rank 16 on the same ids, with `--latent none`'s prompt,
and one function judges both. Loading, preparing and judging are off both clocks. TRL's settings come from trials of a
tenth of its time. Every run is kept in OUT. On a GPU, both use it.
"""

import argparse
import json
import os
import sys
from functools import partial
from pathlib import Path

from cases import print_table
from jobs import best_way, describe, digest, kept, run_script

from latentgen.nn.hardware import choose_device, has_fast_bf16

_TRIAL_SHARE, _TIMES_ON_GPU = 0.1, 8


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("peer_python")
    parser.add_argument("--base", default="HuggingFaceTB/SmolLM2-360M-Instruct")
    parser.add_argument("--minutes", type=float, default=10, help="for TRL")
    parser.add_argument(
        "--shares",
        type=float,
        nargs="+",
        default=[0.125, 0.25, 0.5, 1],
        help="of those minutes, for runs of latentgen, until one gets there; a run's schedule depends on its budget",
    )
    parser.add_argument("--dev-posts", type=int, default=100)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--trl", type=json.loads, default={}, help='settings to fix, as in {"packing": false}')
    parser.add_argument("--again", action="store_true", help="measure latentgen again")
    return parser.parse_args()


def main() -> None:
    options, device = parse(), choose_device()
    os.environ["OMP_NUM_THREADS"] = str(options.threads)
    shared = {"base": options.base, "corpus": options.corpus.resolve(), "dev_posts": options.dev_posts}
    shared |= {"device": device.type, "bf16": has_fast_bf16(device)}
    out, seconds = options.out / digest(shared, options.threads), 60 * options.minutes
    shared |= {"data": out / "ids.json", "out": out / "run"}

    def own(share: float) -> dict:
        run = partial(run_script, sys.executable, "own_lora", **shared, seconds=share * seconds)
        return kept(out / f"latentgen-{share * seconds:g}.json", run, options.again)

    def trl(way: dict, share: float = _TRIAL_SHARE) -> dict:
        run = partial(run_script, options.peer_python, "peers/train_trl", **shared, **way, seconds=share * seconds)
        return kept(out / f"trl-{share * seconds:g}-{digest(way)}.json", run)

    first, *further = sorted(options.shares)
    runs = [own(first)]  # which writes the ids
    pairs = 16 * (1 if device.type == "cpu" else _TIMES_ON_GPU)
    choices = {"packing": (False, True), "layers": ("upper", "all"), "pairs": (pairs, pairs // 2, 2 * pairs)}
    choices |= {"rate": (3e-4, 1.5e-4, 6e-4, 1.2e-3)} | {name: (value,) for name, value in options.trl.items()}
    usual = {name: values[:1] for name, values in choices.items()}
    fastest = best_way(usual | {"packing": choices["packing"]}, lambda way: trl(way)["seconds"] / trl(way)["tokens"])
    way = best_way(choices | {"packing": (fastest["packing"],)}, lambda way: trl(way)["dev_loss"])
    peer = trl(way, 1)
    while further and runs[-1]["dev_loss"] > peer["dev_loss"]:
        runs.append(own(further.pop(0)))

    def row(name: str, run: dict) -> list[str]:
        sooner = f"{peer['seconds'] / run['seconds']:.1f}" if run["dev_loss"] <= peer["dev_loss"] else "not reached"
        rate, memory = run["tokens"] / run["seconds"], run["peak_bytes"] / 1e9
        return [name, f"{run['seconds']:.0f}", f"{run['dev_loss']:.3f}", f"{rate:,.0f}", f"{memory:.1f}", sooner]

    header = [f"LoRA on {options.base}", "Seconds", "Dev loss", "Reply tokens/s", "Peak GB", "Times sooner"]
    print_table(header, [row(f"TRL ({describe(way)})", peer), *(row("latentgen", run) for run in runs)])


if __name__ == "__main__":
    main()
