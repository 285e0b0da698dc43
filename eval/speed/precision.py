"""A model's loss on dev posts under each runtime, with the share of its adapter that answers.

python eval/speed/precision.py MODEL DEV [POSTS]
"""

import sys
from pathlib import Path

import torch
from cases import print_table

from latentgen import Responder
from latentgen.candidate import FREE
from latentgen.corpus.bags import Bag
from latentgen.corpus.reading import read_references
from latentgen.corpus.stored import evenly_sampled

_REPLIES = 5  # for each post


@torch.inference_mode()
def log_probs(responder: Responder, bags: list[Bag]) -> torch.Tensor:
    """Of every token of the references, written freely and with no examples."""
    prompts, language = [responder.prompt(bag) for bag in bags], responder.language
    encode = responder.blueprint.tokenizer.encode_reply
    replies = [[encode(language.split(text), each.slots) for text in each.bag.responses[:_REPLIES]] for each in prompts]
    return responder.model.generator([each.tokens for each in prompts], replies, [FREE] * sum(map(len, replies)))


def main(model: str, dev: str, posts: str = "40") -> None:
    bags = evenly_sampled(list(read_references(Path(dev))), int(posts))
    found = {name: log_probs(Responder.from_pretrained(model, "cpu", name), bags) for name in ("eager", "int8")}
    losses = {name: -float(each.mean()) for name, each in found.items()}
    rows = [[name, f"{loss:.4f}", f"{loss / losses['eager'] - 1:+.2%}"] for name, loss in losses.items()]
    print_table(["Runtime", f"Loss on {len(found['eager']):,} tokens", "Against eager"], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
