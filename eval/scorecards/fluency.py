"""A pretrained model's loss on replies, in nats for each token. It is never a reward, and never ranks."""

from collections.abc import Sequence
from functools import cache

import torch
from torch.nn import functional as F

from latentgen.nn.pretrained import load_pretrained

JUDGES = {"en": "openai-community/gpt2", "zh": "google-bert/bert-base-chinese"}
POSTS_JUDGED = {"en": 120, "zh": 40}  # pseudo-likelihood takes a pass for every character


@cache
def _judge(language: str) -> tuple:
    kind = "AutoModelForCausalLM" if language == "en" else "AutoModelForMaskedLM"
    return tuple(load_pretrained(auto, JUDGES[language], "judge") for auto in ("AutoTokenizer", kind))


@torch.no_grad()
def fluency_loss(replies: Sequence[str], language: str) -> float:
    tokenizer, model = _judge(language)
    by_length: dict[int, list[list[int]]] = {}
    for reply in replies:
        ids = [tokenizer.bos_token_id] * (language == "en") + tokenizer(reply).input_ids
        by_length.setdefault(len(ids), []).append(ids)
    measure = _next_token_losses if language == "en" else _masked_token_losses
    batches = (batch for rows in by_length.values() for batch in torch.tensor(rows).split(32))
    return torch.cat([measure(tokenizer, model, batch) for batch in batches]).mean().item()


def _next_token_losses(tokenizer, model, ids: torch.Tensor) -> torch.Tensor:
    return F.cross_entropy(model(ids[:, :-1]).logits.flatten(0, 1), ids[:, 1:].flatten(), reduction="none")


def _masked_token_losses(tokenizer, model, ids: torch.Tensor) -> torch.Tensor:
    masks = torch.eye(ids.shape[1], dtype=torch.bool)[1:-1].repeat(len(ids), 1)
    copies = ids.repeat_interleave(ids.shape[1] - 2, dim=0)
    states = model.base_model(copies.masked_fill(masks, tokenizer.mask_token_id)).last_hidden_state
    return F.cross_entropy(model.cls(states[masks]), copies[masks], reduction="none")
