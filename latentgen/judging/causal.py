"""Features of a reply from a causal language model: how likely it is, and how much the post makes it so."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import ClassVar

import torch
from torch import Tensor
from torch.nn import functional as F

from latentgen.errors import UserError
from latentgen.judging.packing import Group, Segment, pack
from latentgen.nn.embedding import version_of
from latentgen.nn.pretrained import load_pretrained
from latentgen.runtimes.exported_lm import exported_runner
from latentgen.runtimes.exported_runner import Exported
from latentgen.runtimes.sessions import PORTABLE_BITS, Runtime

_TURNS, _POST_TOKENS, _REPLY_TOKENS = 3, 80, 48
_NO_POST = "A: ...\nB:"
_OPENING_TOKENS = 4
_PROBE = "A: Do you like jazz?\nB: Only when it is played live.", "B: My order is late.\nA: I am sorry. Let me check."


class CausalModel:
    # Fitted to SmolLM2-135M, in English.
    SENSE: ClassVar = {
        "intercept": 3.001,
        "likelihood": 0.945,
        "pmi": 1.403,
        "opening_pmi": 0.03,
        "similarity": 1.417,
        "blandness": -3.131,
    }
    FLUENCY: ClassVar = {"intercept": 42.273, "likelihood_alone": 4.728, "commonness": -3.294}
    _exported: Exported | None = None

    def __init__(self, folder: Path, device: torch.device, runtime: Runtime) -> None:
        self._tokenizer = load_pretrained("AutoTokenizer", str(folder), "judge")
        self._model = (
            load_pretrained("AutoModelForCausalLM", str(folder), "judge", dtype=torch.float32).to(device).eval()
        )
        start = self._tokenizer.bos_token_id
        self._start = [] if start is None else [start]
        if not self._packs_exactly():
            raise UserError(
                f"judge={folder} cannot judge: it must be a BERT, or a causal language model that takes position ids "
                "and an attention mask, as Llama, Qwen and GPT-2 do."
            )
        probe, key = (
            [self._start + self._ids(text) for text in _PROBE],
            [str(folder.resolve()), version_of(str(folder))],
        )
        self._exported = exported_runner(
            runtime, self._model.num_parameters(), key, lambda: self._model, probe, PORTABLE_BITS
        )
        self.is_quantized = bool(self._exported) and runtime != "fp32"
        if self._exported:
            del self._model

    def features(
        self, dialogues: Sequence[Sequence[str]], replies: Sequence[Sequence[str]]
    ) -> Iterator[dict[str, float]]:
        """For each reply, in order. A dialogue's turns end with the post."""
        ids = [[self._ids(f" {reply}")[:_REPLY_TOKENS] + self._ids("\n") for reply in group] for group in replies]
        every = [reply for group in ids for reply in group]
        distinct = list(dict.fromkeys(map(tuple, every)))
        alone = dict(zip(distinct, self._log_probs([self._group(_NO_POST, distinct)]), strict=True))
        in_dialogue = self._log_probs(list(map(self._group, map(_transcript, dialogues), ids)))
        for reply, given_post in zip(every, in_dialogue, strict=True):
            without_post = alone[tuple(reply)]
            pmi = given_post - without_post
            yield {
                "likelihood": float(given_post.mean()),
                "pmi": float(pmi.mean()),
                "opening_pmi": float(pmi[:_OPENING_TOKENS].sum()),
                "likelihood_alone": float(without_post.mean()),
            }

    @torch.inference_mode()
    def _packs_exactly(self) -> bool:
        """Whether a reply that is packed behind another has the likelihood that it has alone."""
        reply = self._ids(" Yes, I do.")
        group = self._group("A: Do you like tea?\nB:", [self._ids(" No, thank you."), reply])
        ids = torch.tensor([*group.prefix.ids, *reply], device=self._model.device)
        try:
            *_, packed = self._log_probs([group])
            logits = self._model(input_ids=ids[None]).logits[0, -len(reply) - 1 : -1]
        except (TypeError, ValueError, IndexError, RuntimeError):
            return False
        return torch.allclose(-packed, F.cross_entropy(logits, ids[-len(reply) :], reduction="none").cpu(), atol=0.01)

    def _ids(self, text: str) -> list[int]:
        return self._tokenizer(text, add_special_tokens=False, split_special_tokens=True, verbose=False).input_ids

    def _group(self, prompt: str, replies: Sequence[Sequence[int]]) -> Group:
        prefix = self._start + self._ids(prompt)[-_POST_TOKENS:]
        suffixes = [Segment(reply, range(len(prefix), len(prefix) + len(reply))) for reply in replies]
        return Group(Segment(prefix, range(len(prefix))), suffixes)

    def _log_probs(self, groups: Sequence[Group]) -> Iterator[Tensor]:
        """Of each token of each reply."""
        return self._packed_log_probs(groups) if self._exported is None else _exported_log_probs(self._exported, groups)

    def _packed_log_probs(self, groups: Sequence[Group]) -> Iterator[Tensor]:
        for row in pack(groups, self._model.device):
            before = [i for reply, end in zip(row.suffixes, row.prefix_ends, strict=True) for i in (end, *reply[:-1])]
            logits = self._model(
                input_ids=row.ids,
                position_ids=row.positions,
                attention_mask=row.mask,
                logits_to_keep=row.ids.new_tensor(before),
                use_cache=False,
            ).logits[0]
            targets = row.ids[0, [i for reply in row.suffixes for i in reply]]
            yield from (-F.cross_entropy(logits, targets, reduction="none")).cpu().split(list(map(len, row.suffixes)))


def _exported_log_probs(runner: Exported, groups: Sequence[Group]) -> Iterator[Tensor]:
    for prefix, suffixes in (group for group in groups if group.suffixes):
        replies = [suffix.ids for suffix in suffixes]
        for logits, reply in zip(runner.logits_apart(prefix.ids, replies), replies, strict=True):
            yield -F.cross_entropy(logits, torch.tensor(reply), reduction="none")


def _transcript(turns: Sequence[str]) -> str:
    turns = turns[-_TURNS:]
    return "".join(f"{'BA'[(len(turns) - place) % 2]}: {turn}\n" for place, turn in enumerate(turns)) + "B:"
