"""Features of a reply from BERT: its next-sentence head, and its likelihood with some tokens masked."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import ClassVar

import torch
from torch import Tensor
from torch.nn import functional as F

from latentgen.errors import UserError
from latentgen.nn.pretrained import load_pretrained
from latentgen.runtimes.checking import PROBES
from latentgen.runtimes.exported_bert import bert_states, exported_bert
from latentgen.runtimes.sessions import Runtime

_POST_TOKENS, _REPLY_TOKENS = 80, 40
_MASKINGS = 3  # each masks every third token, where exact pseudo-likelihood would take a pass for each token
_TOKENS_IN_BATCH = 1024

Text = tuple[list[int], list[int]]  # ids, and the segment of each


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

    def __init__(self, folder: Path, device: torch.device, runtime: Runtime) -> None:
        self._tokenizer = load_pretrained("AutoTokenizer", str(folder), "judge")
        model, loaded = load_pretrained(
            "BertForPreTraining", str(folder), "judge", dtype=torch.float32, output_loading_info=True
        )
        if loaded["missing_keys"]:
            raise UserError(f"judge={folder} cannot judge: this BERT lacks its next-sentence or masked-token head.")
        self._model = model.to(device).eval()
        self._cased = "A" in self._tokenizer.tokenize("A")  # Chinese BERT has no capital letters
        probe = torch.tensor(self._pair(*map(self._ids, PROBES[""][0])))[:, None]
        probe[0, 0, 2::_MASKINGS] = self._tokenizer.mask_token_id
        self._exported = exported_bert(runtime, self._model, folder, probe)
        self.is_quantized = bool(self._exported) and runtime != "fp32"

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

    def _pair(self, post: Sequence[int], reply: Sequence[int]) -> Text:
        first = [self._tokenizer.cls_token_id, *post, self._tokenizer.sep_token_id]
        ids = [*first, *reply, self._tokenizer.sep_token_id]
        return ids, [int(place >= len(first)) for place in range(len(ids))]

    def _masked_log_probs(self, replies: Sequence[Sequence[int]]) -> Iterator[Tensor]:
        """The log-probability of each token but the last, which is the final stop unless the reply was cut."""

        def scored(reply: Sequence[int]) -> range:
            return range(max(1, len(reply) - 1))

        def masked(reply: Sequence[int], turn: int) -> Text:
            ids = list(reply)
            for place in scored(reply)[turn::_MASKINGS]:
                ids[place] = self._tokenizer.mask_token_id
            return [self._tokenizer.cls_token_id, *ids, self._tokenizer.sep_token_id], [0] * (len(ids) + 2)

        states = self._states([masked(reply, turn) for reply in replies for turn in range(_MASKINGS)])
        for reply in replies:
            copies = [next(states) for _ in range(_MASKINGS)]
            logits = self._model.cls.predictions(torch.stack([copies[i % _MASKINGS][i + 1] for i in scored(reply)]))
            yield -F.cross_entropy(
                logits, torch.tensor(reply[: len(logits)], device=logits.device), reduction="none"
            ).cpu()

    def _states(self, texts: Sequence[Text]) -> Iterator[Tensor]:
        """Texts of one length go together. With no padding, a text's rounding does not depend on the others."""
        states: dict[int, Tensor] = {}
        lengths = [len(ids) for ids, _ in texts]
        for length, group in groupby(sorted(range(len(texts)), key=lengths.__getitem__), lengths.__getitem__):
            for places in torch.tensor(list(group)).split(max(1, _TOKENS_IN_BATCH // length)):
                ids, types = torch.tensor([texts[place] for place in places], device=self._model.device).unbind(1)
                found = self._exported(ids, types) if self._exported else bert_states(self._model, ids, types)
                states.update(zip(places.tolist(), found, strict=True))
        return (states[place] for place in range(len(texts)))
