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
from latentgen.nn.packing import pad
from latentgen.runtimes.base import follow
from latentgen.text.tokenizer import END

_REPLIES = 5  # for each post


@torch.inference_mode()
def log_probs(responder: Responder, bags: list[Bag]) -> torch.Tensor:
    """Of every token of the references, by the steps that a search takes, with no latent and no examples."""
    generator, encode, found = responder.model.generator, responder.blueprint.tokenizer.encode_reply, []
    for prompt in map(responder.prompt, bags):
        replies = [encode(responder.language.split(text), prompt.slots) for text in prompt.bag.responses[:_REPLIES]]
        inputs = generator.prefill_inputs(generator.encode([prompt.tokens]), [len(replies)], [FREE] * len(replies))
        probs = torch.stack(list(follow(generator.start(inputs), replies, responder.model.rules.ends_word)), dim=1)
        targets, real = pad([[*reply, END] for reply in replies], generator.device)
        found.append(probs.gather(2, targets[..., None])[real].log())
    return torch.cat(found)


def main(model: str, dev: str, posts: str = "40") -> None:
    bags = evenly_sampled(list(read_references(Path(dev))), int(posts))
    found = {name: log_probs(Responder.from_pretrained(model, "cpu", name), bags) for name in ("eager", "int8")}
    losses = {name: -float(each.mean()) for name, each in found.items()}
    rows = [[name, f"{loss:.4f}", f"{loss / losses['eager'] - 1:+.2%}"] for name, loss in losses.items()]
    print_table(["Runtime", f"Loss on {len(found['eager']):,} tokens", "Against eager"], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
