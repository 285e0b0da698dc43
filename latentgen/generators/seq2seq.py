"""A pretrained encoder-decoder as the generator. It reads the latent as text after the post."""

from collections.abc import Iterable, Sequence
from pathlib import PurePath
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from latentgen.candidate import Latent, LatentForm
from latentgen.config import Choices, Config, GeneratorConfig
from latentgen.errors import UserError
from latentgen.generators.base import (
    LANGUAGE_MODEL_ONLY,
    SCRATCH_ONLY,
    Conditioning,
    EncodedPosts,
    Generator,
    Machine,
    Origin,
    Workload,
)
from latentgen.generators.seq2seq_export import Seq2SeqState, exported_step
from latentgen.generators.standalone import Standalone, greedy_generation
from latentgen.nn.packing import Sequences, pad
from latentgen.nn.pretrained import architecture_of, build_untrained, load_pretrained, tokenizer_json
from latentgen.runtimes.base import DecoderState, FullDistribution
from latentgen.runtimes.exported_function import ExportedFunction
from latentgen.runtimes.sessions import Runtime
from latentgen.text.pretrained_tokenizer import PretrainedTokenizer
from latentgen.text.tokenizer import END, RESERVED, Tokens, check_coverage

_SETTING = "generator.pretrained"
_PAIRS_ON_CPU, _PAIRS_ON_GPU = 16, 128  # padded together; more would waste a CPU, and fill a GPU with logits
_LONGEST_SOURCE = 2048  # tokens, for a model whose positions set no limit


class Inputs(NamedTuple):
    ids: Tensor  # [sources, C]; equal sources are encoded once
    mask: Tensor
    source: Tensor  # [R]


class Memory(NamedTuple):
    states: Tensor  # [R, C, D]
    mask: Tensor  # [R, C]
    cross: list[tuple[Tensor, Tensor]]  # each decoder layer's keys and values of those


class Seq2SeqGenerator(Generator):
    tokenizer_class = PretrainedTokenizer
    unused_settings = Choices("a pretrained generator of this kind", unused=SCRATCH_ONLY + LANGUAGE_MODEL_ONLY)
    graph: ExportedFunction | None = None

    def __init__(
        self,
        config: GeneratorConfig,
        tokenizer: PretrainedTokenizer,
        latent: Conditioning,
        architecture: dict[str, Any],
    ) -> None:
        super().__init__()
        self.model = build_untrained("AutoModelForSeq2SeqLM", architecture)
        encoder, decoder = self.model.get_encoder().config, self.model.get_decoder().config
        self.tokenizer, self.latent, self.width = tokenizer, latent, encoder.hidden_size
        self.description = f"from {PurePath(config.pretrained or '').name}"
        positions = getattr(encoder, "max_position_embeddings", None) or _LONGEST_SOURCE
        self.room = positions - len(tokenizer.opening) - len(tokenizer.closing)
        self.opening = [self.model.config.decoder_start_token_id, *tokenizer.opening]
        self.eos, positions = self.model.config.eos_token_id, getattr(decoder, "max_position_embeddings", None)
        self.most_tokens = positions and positions - len(self.opening)
        self.register_load_state_dict_pre_hook(_untie_stored)

    @classmethod
    def accepts(cls, settings: GeneratorConfig) -> bool:
        name = settings.base
        return bool(name and load_pretrained("AutoConfig", name, _SETTING).is_encoder_decoder)

    @classmethod
    def open(cls, settings: GeneratorConfig, replies: Sequence[str], machine: Machine) -> Origin:
        """An unsuitable tokenizer is refused before the weights are fetched."""
        name = settings.pretrained or ""
        loaded = load_pretrained("AutoTokenizer", name, _SETTING)
        tokenizer = PretrainedTokenizer(tokenizer_json(loaded, name, _SETTING))
        check_coverage(tokenizer, replies, name, "Choose a model for this language, such as google/mt5-small.")
        model = load_pretrained("AutoModelForSeq2SeqLM", name, _SETTING, dtype=torch.float32)
        marks = {"decoder_start_token_id": _start_token(model, loaded), "eos_token_id": _end_token(model, loaded)}
        if None in marks.values():
            raise UserError(f"{_SETTING}={name} does not give a token to start a reply and one to end it.")
        return Origin(tokenizer, architecture_of(model.config.to_dict()) | marks, model)

    @classmethod
    def defaults(cls, config: Config, origin: Origin, workload: Workload, form: LatentForm | None) -> Choices:
        is_t5, on_cpu = "t5" in (origin.architecture or {})["model_type"], workload.card_bytes is None
        rate = config.generator.learning_rate or (5e-4 if is_t5 else 1e-4)  # T5's weights are on a far larger scale
        return Choices(
            defaults={
                "generator.learning_rate": rate,
                "generator.batch_tokens": 192 if on_cpu else 2048 * workload.processes,
                "generator.unguided": 0.0,
                "joint.generator_learning_rate": rate / 5,
                "joint.batch_posts": 12 if on_cpu else 48,
            }
        )

    def adopt(self, origin: Origin) -> None:
        """The checkpoint, not its config, decides which weights are tied."""
        self.model = origin.model or self.model

    def use_runtime(self, runtime: Runtime) -> bool:
        self.graph = exported_step(self, runtime)
        return False

    def set_precision(self, bf16: bool, training: bool) -> None:
        if training:
            self.graph = None

    def unstored_weights(self) -> set[str]:
        """Each further name of a tied weight."""
        return dict(self.named_parameters(remove_duplicate=False)).keys() - dict(self.named_parameters()).keys()

    def standalone(self, reads_context: bool) -> Standalone:
        config, (start, *forced) = self.model.config, self.opening
        generation = greedy_generation(self.tokenizer, [self.eos], self.model.get_output_embeddings().out_features)
        padding = getattr(config, "pad_token_id", None)
        generation |= {"decoder_start_token_id": start, "eos_token_id": [self.eos]}
        generation["pad_token_id"] = self.eos if padding is None else padding
        if forced:  # a suppressed token could not be forced, and a bad word can
            generation["forced_bos_token_id"] = forced[0]
            generation["suppress_tokens"] = [token for token in generation["suppress_tokens"] if token != forced[0]]
            generation["bad_words_ids"].append(forced[:1])
        weights = self.model.state_dict()
        return Standalone("AutoModelForSeq2SeqLM", config.to_dict(), weights, self.tokenizer, generation)

    def encode(self, posts: Sequence[Tokens]) -> EncodedPosts:
        sources = [self._wrap(post, "") for post in posts]
        states, mask = self._encode(self._inputs(sources))
        return EncodedPosts(posts, Sequences.of(sources, self.device), states[mask.bool()])

    def forward(
        self, posts: Sequence[Tokens], replies: Sequence[Sequence[Tokens]], latents: Sequence[Latent]
    ) -> Tensor:
        sources = self._sources(posts, map(len, replies), latents)
        targets = [[*(token - RESERVED for token in reply), self.eos] for bag in replies for reply in bag]
        targets = [target[: self.most_tokens] for target in targets]
        order = sorted(range(len(targets)), key=lambda pair: len(sources[pair]) + len(targets[pair]))
        size = _PAIRS_ON_CPU if self.device.type == "cpu" else _PAIRS_ON_GPU
        found: dict[int, Tensor] = {}
        for start in range(0, len(order), size):
            pairs = order[start : start + size]
            log_probs = self._log_probs([sources[pair] for pair in pairs], [targets[pair] for pair in pairs])
            found |= zip(pairs, log_probs, strict=True)
        return torch.cat([found[pair] for pair in range(len(targets))])

    def prefill_inputs(self, posts: EncodedPosts, counts: Sequence[int], latents: Sequence[Latent]) -> Inputs:
        return self._inputs(self._sources(posts.tokens, counts, latents))

    def inputs_of(self, posts: Sequence[Tokens]) -> Inputs:
        """One request for each post, with no latent."""
        return self._inputs([self._wrap(post, "") for post in posts])

    def start(self, inputs: Inputs) -> DecoderState:
        return Seq2SeqState(self, self.graph, inputs) if self.graph else super().start(inputs)

    def prefill(self, inputs: Inputs) -> tuple[FullDistribution, Tensor, Memory]:
        states, mask = self._encode(inputs)
        distribution, cache = self._decode(mask.new_tensor(self.opening).expand(mask.shape[0], -1), states, mask, None)
        own = torch.stack([torch.stack([layer.keys, layer.values]) for layer in cache.self_attention_cache.layers])
        cross = [(layer.keys, layer.values) for layer in cache.cross_attention_cache.layers]
        return distribution, own.permute(4, 0, 2, 1, 3, 5), Memory(states, mask, cross)

    def step(self, tokens: Tensor, words: Tensor, cache: Tensor, memory: Memory) -> FullDistribution:
        from latentgen.nn.hf_cache import as_cache

        own = cache.permute(1, 3, 2, 4, 0, 5)  # [layers, 2, R, H, steps, D/H]
        layers = ((own[i, 0], own[i, 1]) for i in range(own.shape[0]))
        return self.advance(tokens, as_cache(layers, unfilled=1), memory)

    def advance(self, tokens: Tensor, own: Any, memory: Memory) -> FullDistribution:
        """`step`, on a transformers cache."""
        from transformers import EncoderDecoderCache

        from latentgen.nn.hf_cache import as_cache

        both = EncoderDecoderCache(own, as_cache(memory.cross))
        ids = (tokens[:, None] - RESERVED).clamp_(min=0)  # a finished reply idles on PAD
        if ids.is_cpu or self.model.get_decoder().config._attn_implementation != "sdpa":
            return self._decode(ids, memory.states, memory.mask, both)[0]
        # The model takes a 4-D mask as it is. It would read a 2-D one, which makes the host wait for a GPU.
        cross = memory.mask.bool()[:, None, None]
        written = ids.new_ones(len(ids), 1, 1, own.get_seq_length() + 1, dtype=torch.bool)
        return self._decode(ids, memory.states, cross, both, decoder_attention_mask=written)[0]

    def select(self, memory: Memory, rows: Tensor) -> Memory:
        cross = [(keys[rows], values[rows]) for keys, values in memory.cross]
        return Memory(memory.states[rows], memory.mask[rows], cross)

    def _sources(self, posts: Sequence[Tokens], counts: Iterable[int], latents: Sequence[Latent]) -> list[Tokens]:
        repeated = [post for post, count in zip(posts, counts, strict=True) for _ in range(count)]
        return list(map(self._wrap, repeated, map(self.latent.as_text, latents)))

    def _wrap(self, post: Tokens, latent: str) -> Tokens:
        """The encoder's input, in the model's own ids."""
        tail = self.tokenizer.encode_reply([latent], {})[: self.room * 3 // 4] if latent else []
        tokens = [*post[: self.room - len(tail)], *tail]
        return (*self.tokenizer.opening, *(token - RESERVED for token in tokens), *self.tokenizer.closing)

    def _inputs(self, sources: Sequence[Tokens]) -> Inputs:
        rows: dict[Tokens, int] = {}
        source = torch.tensor([rows.setdefault(source, len(rows)) for source in sources], device=self.device)
        ids, mask = pad(list(rows), source.device)
        return Inputs(ids, mask.long(), source)

    def _encode(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        """Each request's encoder states [R, C, D], and which of them are real."""
        states = self.model.get_encoder()(input_ids=inputs.ids, attention_mask=inputs.mask).last_hidden_state
        return states[inputs.source], inputs.mask[inputs.source]

    def _decode(
        self, ids: Tensor, states: Tensor, mask: Tensor, cache: Any, **more: Tensor
    ) -> tuple[FullDistribution, Any]:
        output = self.model(
            encoder_outputs=(states,), attention_mask=mask, decoder_input_ids=ids, cache=cache, use_cache=True, **more
        )
        own = output.logits[:, -1].softmax(-1, torch.float32)
        # The model's table may be longer than its tokenizer's.
        probs = F.pad(own, (RESERVED, len(self.tokenizer) - RESERVED - own.shape[1]))
        probs[:, END] = own[:, self.eos]
        return FullDistribution(probs), output.cache

    def _log_probs(self, sources: Sequence[Tokens], targets: Sequence[Tokens]) -> Sequence[Tensor]:
        states, mask = self._encode(self._inputs(sources))
        inputs, _ = pad([[*self.opening, *target[:-1]] for target in targets], self.device)
        output = self.model(encoder_outputs=(states,), attention_mask=mask, decoder_input_ids=inputs, use_cache=False)
        ids, real = pad(targets, self.device)
        logits = output.logits[:, len(self.opening) - 1 :][real].float()
        return (-F.cross_entropy(logits, ids[real], reduction="none")).split([len(target) for target in targets])


def _untie_stored(generator: Seq2SeqGenerator, weights: dict[str, Tensor], prefix: str, *_: Any) -> None:
    """A weight that the config ties to another gets its own place if it was stored, as Flan-T5's output layer is."""
    for name in generator.unstored_weights():
        if (stored := weights[prefix + name]) is not generator.get_parameter(name):
            owner, _dot, leaf = name.rpartition(".")
            setattr(generator.get_submodule(owner), leaf, nn.Parameter(torch.empty_like(stored)))


def _start_token(model: Any, tokenizer: Any) -> int | None:
    """As in `generate`, a decoder with no start token of its own begins with BOS. T5 has none, and begins with PAD."""
    configs = model.generation_config, model.config
    ids = _token_ids(configs, "decoder_start_token_id") or _token_ids([*configs, tokenizer], "bos_token_id")
    ids = ids or _token_ids([tokenizer], "cls_token_id") or _token_ids([*configs, tokenizer], "pad_token_id")
    return ids[0] if ids else None


def _end_token(model: Any, tokenizer: Any) -> int | None:
    """Of several, the one that the tokeniser ends a text with. BERT's has no EOS, and ends with SEP."""
    own = _token_ids([tokenizer], "eos_token_id") or _token_ids([tokenizer], "sep_token_id")
    ids = _token_ids([model.generation_config, model.config], "eos_token_id") or own
    return next((token for token in own if token in ids), ids[0] if ids else None)


def _token_ids(sources: Sequence[Any], name: str) -> list[int]:
    """From the first source that gives one id or a list of them."""
    for source in sources:
        ids = getattr(source, name, None)
        if ids := [ids] if isinstance(ids, int) else ids:
            return list(ids)
    return []
