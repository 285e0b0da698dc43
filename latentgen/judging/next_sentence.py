"""Features of a reply from BERT: its next-sentence head, and its likelihood with some tokens masked."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import ClassVar

import torch
from torch import Tensor
from torch.nn import functional as F

from latentgen.errors import UserError
from latentgen.judging.packing import Group, Segment, pack
from latentgen.nn.pretrained import load_pretrained

_POST_TOKENS, _REPLY_TOKENS = 80, 40
_MASKINGS = 3  # each masks every third token, where exact pseudo-likelihood would take a pass for each token


class NextSentenceModel:
    """The post is read again with each reply: when its tokens cannot see the reply, the head agrees far less."""

    # Fitted to bert-base-chinese.
    SENSE: ClassVar = {
        "intercept": 0.697,
        "next_sentence": 0.148,
        "similarity": 1.772,
        "log_fluency": 0.788,
        "blandness": -2.139,
        "log_length": -0.591,
    }
    FLUENCY: ClassVar = {"intercept": 3.654, "likelihood_alone": 1.296, "inverse_length": 12.108}

    variant = ""

    def __init__(self, folder: Path, device: torch.device) -> None:
        self._tokenizer = load_pretrained("AutoTokenizer", str(folder), "judge")
        model, loaded = load_pretrained(
            "BertForPreTraining", str(folder), "judge", dtype=torch.float32, output_loading_info=True
        )
        if loaded["missing_keys"]:
            raise UserError(f"judge={folder} cannot judge: this BERT lacks its next-sentence or masked-token head.")
        self._model = model.to(device).eval()
        self._cased = "A" in self._tokenizer.tokenize("A")  # Chinese BERT has no capital letters

    def features(
        self, dialogues: Sequence[Sequence[str]], replies: Sequence[Sequence[str]]
    ) -> Iterator[dict[str, float]]:
        """For each reply, in order. A dialogue's turns end with the post."""
        posts = [self._ids(" ".join(turns))[-_POST_TOKENS:] for turns in dialogues]
        pairs = [
            (post, tuple(self._ids(reply)[:_REPLY_TOKENS] or [self._tokenizer.unk_token_id]))
            for post, group in zip(posts, replies, strict=True)
            for reply in group
        ]
        distinct = list(dict.fromkeys(reply for _, reply in pairs))
        alone = dict(zip(distinct, self._masked_log_probs(distinct), strict=True))
        for (_, reply), states in zip(pairs, self._states([self._pair(*pair) for pair in pairs]), strict=True):
            follows, unrelated = self._model.cls.seq_relationship(self._model.bert.pooler(states[None]))[0].tolist()
            yield {
                "next_sentence": follows - unrelated,
                "likelihood_alone": float(alone[reply].mean()),
                "log_length": math.log(len(alone[reply])),
                "inverse_length": 1 / len(alone[reply]),
            }

    def _ids(self, text: str) -> list[int]:
        text = text if self._cased else text.lower()
        return self._tokenizer(text, add_special_tokens=False, split_special_tokens=True, verbose=False).input_ids

    def _pair(self, post: Sequence[int], reply: Sequence[int]) -> Segment:
        first = [self._tokenizer.cls_token_id, *post, self._tokenizer.sep_token_id]
        ids = [*first, *reply, self._tokenizer.sep_token_id]
        return Segment(ids, range(len(ids)), [int(place >= len(first)) for place in range(len(ids))])

    def _masked_log_probs(self, replies: Sequence[Sequence[int]]) -> Iterator[Tensor]:
        """The log-probability of each token but the last, which is the final stop unless the reply was cut."""

        def scored(reply: Sequence[int]) -> range:
            return range(max(1, len(reply) - 1))

        def masked(reply: Sequence[int], turn: int) -> Segment:
            ids = list(reply)
            for place in scored(reply)[turn::_MASKINGS]:
                ids[place] = self._tokenizer.mask_token_id
            return Segment([self._tokenizer.cls_token_id, *ids, self._tokenizer.sep_token_id], range(len(ids) + 2))

        states = self._states([masked(reply, turn) for reply in replies for turn in range(_MASKINGS)])
        for reply in replies:
            copies = [next(states) for _ in range(_MASKINGS)]
            logits = self._model.cls.predictions(torch.stack([copies[i % _MASKINGS][i + 1] for i in scored(reply)]))
            yield -F.cross_entropy(
                logits, torch.tensor(reply[: len(logits)], device=logits.device), reduction="none"
            ).cpu()

    def _states(self, texts: Sequence[Segment]) -> Iterator[Tensor]:
        for row in pack([Group(Segment((), ()), texts)], causal=False, device=self._model.device):
            states = self._model.bert(
                input_ids=row.ids, position_ids=row.positions, token_type_ids=row.types, attention_mask=row.mask
            ).last_hidden_state[0]
            yield from (states[text.start : text.stop] for text in row.suffixes)
