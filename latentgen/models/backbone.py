"""A pretrained encoder-decoder as the generator. It reads the latent as text after the post."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from latentgen.candidate import Latent, LatentForm
from latentgen.models.generator import Generator, Known, Pieces, Posts
from latentgen.models.packing import Sequences, pad
from latentgen.text.backbone_vocabulary import BackboneVocabulary
from latentgen.text.vocabulary import END, RESERVED

_PAIRS_ON_CPU, _PAIRS_ON_GPU = 16, 128  # padded together; more would waste a CPU, and fill a GPU with logits
_LONGEST_SOURCE = 2048  # pieces, for a model whose positions set no limit


def architecture_of(config: Mapping[str, Any]) -> dict[str, Any]:
    """A transformers config without the keys that name a path, or code to fetch and run."""
    return {key: value for key, value in config.items() if not key.startswith(("_", "auto_map")) and "_impl" not in key}


class Backbone(Generator):
    def __init__(self, config: Mapping[str, Any], vocabulary: BackboneVocabulary, follows: LatentForm | None) -> None:
        from transformers import AutoConfig, AutoModelForSeq2SeqLM

        super().__init__()
        settings = AutoConfig.for_model(**architecture_of(config))
        self.model = AutoModelForSeq2SeqLM.from_config(settings, dtype=torch.float32, trust_remote_code=False)
        encoder = self.model.get_encoder().config
        self.vocabulary, self.follows, self.width = vocabulary, follows, encoder.hidden_size
        positions = getattr(encoder, "max_position_embeddings", None) or _LONGEST_SOURCE
        self.room = positions - len(vocabulary.opening) - len(vocabulary.closing)
        self.opening, self.eos = [settings.decoder_start_token_id, *vocabulary.opening], settings.eos_token_id
        positions = getattr(self.model.get_decoder().config, "max_position_embeddings", None)
        self.most_pieces = positions and positions - len(self.opening)
        self.register_state_dict_post_hook(_drop_aliases)
        self.register_load_state_dict_pre_hook(_restore_aliases)

    def adopt(self, model: torch.nn.Module) -> None:
        """Take a pretrained model's weights. Its checkpoint, not its config, decides which of them are tied."""
        self.model = model

    def encode(self, posts: Sequence[Pieces]) -> Posts:
        sources = [self._wrap(post, None) for post in posts]
        states, mask = self._read(sources)
        return Posts(posts, Sequences.of(sources, self.device), states[mask])

    def forward(
        self, posts: Sequence[Pieces], replies: Sequence[Sequence[Pieces]], latents: Sequence[Latent] | None
    ) -> Tensor:
        sources = self._sources([post for post, bag in zip(posts, replies, strict=True) for _ in bag], latents)
        targets = [[*(piece - RESERVED for piece in reply), self.eos] for bag in replies for reply in bag]
        targets = [target[: self.most_pieces] for target in targets]
        order = sorted(range(len(targets)), key=lambda pair: len(sources[pair]) + len(targets[pair]))
        size = _PAIRS_ON_CPU if self.device.type == "cpu" else _PAIRS_ON_GPU
        found: dict[int, Tensor] = {}
        for start in range(0, len(order), size):
            pairs = order[start : start + size]
            log_probs = self._log_probs([sources[pair] for pair in pairs], [targets[pair] for pair in pairs])
            found |= zip(pairs, log_probs, strict=True)
        return torch.cat([found[pair] for pair in range(len(targets))])

    def writer(self, posts: Posts, counts: Sequence[int], latents: Sequence[Latent] | None) -> "_Writer":
        sources = self._sources(
            [post for post, count in zip(posts.pieces, counts, strict=True) for _ in range(count)], latents
        )
        return _Writer(self, *self._read(sources))

    def _sources(self, posts: Sequence[Pieces], latents: Sequence[Latent] | None) -> list[tuple[int, ...]]:
        return [self._wrap(post, latents[i] if latents else None) for i, post in enumerate(posts)]

    def _wrap(self, post: Pieces, latent: Latent | None) -> tuple[int, ...]:
        tail: list[int] = []
        if latent is not None and self.follows is not None:
            text = f" Tags: {' '.join(latent)}" if self.follows == "tags" else f" Like: {''.join(latent)}"
            tail = self.vocabulary.encode_reply([text], {})[: self.room * 3 // 4]
        pieces = [*post[: self.room - len(tail)], *tail]
        return (*self.vocabulary.opening, *(piece - RESERVED for piece in pieces), *self.vocabulary.closing)

    def _read(self, sources: Sequence[tuple[int, ...]]) -> tuple[Tensor, Tensor]:
        """The encoder's states [R, C, D], and which of them are real. Equal sources are encoded once."""
        rows: dict[tuple[int, ...], int] = {}
        row_of = [rows.setdefault(source, len(rows)) for source in sources]
        ids, mask = pad(list(rows), self.device)
        states = self.model.get_encoder()(input_ids=ids, attention_mask=mask.long()).last_hidden_state
        return states[row_of], mask[row_of]

    def _log_probs(self, sources: Sequence[tuple[int, ...]], targets: Sequence[Pieces]) -> Sequence[Tensor]:
        states, mask = self._read(sources)
        inputs, _ = pad([[*self.opening, *target[:-1]] for target in targets], self.device)
        output = self.model(
            encoder_outputs=(states,), attention_mask=mask.long(), decoder_input_ids=inputs, use_cache=False
        )
        ids, real = pad(targets, self.device)
        logits = output.logits[:, len(self.opening) - 1 :][real].float()
        return (-F.cross_entropy(logits, ids[real], reduction="none")).split([len(target) for target in targets])


class _Writer:
    def __init__(self, backbone: Backbone, states: Tensor, mask: Tensor) -> None:
        self.backbone, self.states, self.mask = backbone, states, mask.long()
        self.cache: Any = None

    def step(self, previous: Tensor, position: int, word: Tensor) -> Known:
        backbone = self.backbone
        ids = (previous[:, None] - RESERVED).clamp_(min=0)  # a finished reply idles on PAD
        if position == 0:
            ids = previous.new_tensor([backbone.opening] * len(previous))
        output = backbone.model(
            encoder_outputs=(self.states,),
            attention_mask=self.mask,
            decoder_input_ids=ids,
            cache=self.cache,
            use_cache=True,
        )
        self.cache, own = output.cache, output.logits[:, -1].softmax(-1, torch.float32)
        # The model's table may be longer than its tokeniser's.
        probs = F.pad(own, (RESERVED, len(backbone.vocabulary) - RESERVED - own.shape[1]))
        probs[:, END] = own[:, backbone.eos]
        return Known(probs)

    def keep(self, replies: Tensor) -> None:
        self.states, self.mask = self.states[replies], self.mask[replies]
        self.reorder(replies)

    def reorder(self, replies: Tensor) -> None:
        self.cache.reorder_cache(replies)


def _aliases(module: torch.nn.Module, prefix: str) -> dict[str, str]:
    """For each further name of a tied weight, its first."""
    first: dict[Tensor, str] = {}
    named = module.named_parameters(prefix.removesuffix("."), remove_duplicate=False)
    return {name: first[weight] for name, weight in named if first.setdefault(weight, name) != name}


def _drop_aliases(module: torch.nn.Module, weights: dict[str, Tensor], prefix: str, *_: Any) -> None:
    for alias in _aliases(module, prefix):
        del weights[alias]


def _restore_aliases(module: torch.nn.Module, weights: dict[str, Tensor], prefix: str, *_: Any) -> None:
    for alias, first in _aliases(module, prefix).items():
        if alias in weights:  # not tied in this checkpoint
            owner, _dot, name = alias.removeprefix(prefix).rpartition(".")
            setattr(module.get_submodule(owner), name, torch.nn.Parameter(torch.empty_like(weights[alias])))
        else:
            weights[alias] = weights[first]
