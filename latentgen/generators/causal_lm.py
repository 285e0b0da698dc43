"""A pretrained decoder-only language model as the generator, tuned by LoRA or in full."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import PurePath
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from latentgen.candidate import Latent, LatentForm, Pair
from latentgen.config import Choices, Config, GeneratorConfig
from latentgen.corpus.tagged import TaggedBag
from latentgen.errors import UserError
from latentgen.generators import base_model
from latentgen.generators.base import SCRATCH_ONLY, Conditioning, EncodedPosts, Generator, Machine, Origin, Workload
from latentgen.generators.causal_defaults import LARGE, adapter_share, causal_defaults
from latentgen.generators.lora import weigh_adapter, with_adapter
from latentgen.generators.standalone import Standalone, greedy_generation, merged_weights
from latentgen.nn.causal_runners import Packed, Unpacked
from latentgen.nn.packing import Sequences
from latentgen.nn.pretrained import build_untrained
from latentgen.runtimes.base import FullDistribution
from latentgen.runtimes.checking import PROBES
from latentgen.runtimes.exported_lm import exported_runner
from latentgen.runtimes.exported_runner import Exported
from latentgen.runtimes.sessions import Runtime, weight_bits, weights_digest
from latentgen.text.chat_template import chat_template
from latentgen.text.dialogue_tokenizer import DialogueTokenizer
from latentgen.text.tokenizer import END, RESERVED, START, Tokens

_ROW_TOKENS, _ROW_TOKENS_ON_GPU = 320, 2048  # in a longer row, attention would cost more than packing gains
_ROWS_ON_CPU, _ROWS_ON_GPU = 64, 256


class CausalLMGenerator(Generator):
    """It reads a sentence or a word as a line after the post. It does not read tags: constraints hold it to them."""

    tokenizer_class = DialogueTokenizer
    unused_settings = Choices("a pretrained generator", unused=SCRATCH_ONLY)
    is_language_model = True
    most_tokens: int
    ends: Tensor  # the model's ids that end a reply
    adapter_weight: Tensor  # the share of the adapter that answers, unless a setting gives it
    closes: Tensor  # [V]: whether a token ends its line too

    def __init__(
        self, config: GeneratorConfig, tokenizer: DialogueTokenizer, latent: Conditioning, architecture: dict[str, Any]
    ) -> None:
        super().__init__()
        self.tokenizer, self.latent, self.settings, self.rank = tokenizer, latent, config, config.lora_rank
        self.reads_latent = latent.form != "tags"
        self.writes_freely = not self.reads_latent or bool(config.unguided)
        name, revision = PurePath(architecture["base"]).name, architecture["revision"]
        how = f"a LoRA adapter of rank {self.rank} on" if self.rank else "tuned in full from"
        self.description = f"{how} {architecture['base'] + ', revision ' + revision if revision else name}"
        if self.rank:
            self.needed_base = architecture["base"]
        self.architecture = architecture
        self.model: Any = None  # until `_load_model`, which an exported model does without
        self.exported: Exported | None = None
        self._weights: dict[str, Tensor] | None = None  # that were loaded, held until `model` is built
        self.register_load_state_dict_pre_hook(_hold_weights)
        self.register_state_dict_post_hook(_add_held_weights)
        self.width, self.positions = base_model.width_and_positions(architecture["config"])
        self.most_tokens = self.positions // 3
        ends = sorted({*tokenizer.line_breaks, *architecture["eos"]})
        self.register_buffer("adapter_weight", torch.tensor(1.0), persistent=self._is_calibrated)
        self.register_buffer("ends", torch.tensor(ends), persistent=False)
        closes = torch.zeros(len(tokenizer), dtype=torch.bool)
        closes[tokenizer.closing_tokens] = True
        self.register_buffer("closes", closes, persistent=False)

    @classmethod
    def accepts(cls, settings: GeneratorConfig) -> bool:
        return bool(settings.base and base_model.is_causal(settings.base))

    @classmethod
    def open(cls, settings: GeneratorConfig, replies: Sequence[str], machine: Machine) -> Origin:
        return base_model.open_base(settings, replies, machine)

    @classmethod
    def defaults(cls, config: Config, origin: Origin, workload: Workload, form: LatentForm | None) -> Choices:
        return causal_defaults(config, (origin.architecture or {})["parameters"], workload, form)

    @classmethod
    def fit_tokenizer(
        cls, origin: Origin, settings: GeneratorConfig, bags: Sequence[TaggedBag], gap: str
    ) -> DialogueTokenizer:
        assert isinstance(origin.tokenizer, DialogueTokenizer)
        return origin.tokenizer if origin.is_trained else origin.tokenizer.for_language(gap)

    @property
    def runner(self) -> Packed | Unpacked | Exported:
        return self.exported or (Packed if self.architecture["packs"] else Unpacked)(self.model)

    @property
    def size(self) -> int:
        return self.architecture["parameters"]

    @property
    def device(self) -> torch.device:
        return self.ends.device

    @property
    def notice(self) -> str | None:
        if not self.rank or self.settings.adapter_weight is not None or self.adapter_weight == 1:
            return None
        return (
            f"This corpus is hard to predict, so replies use {float(self.adapter_weight):.0%} of the adapter, and keep "
            "closer to the base model. To use it all, set adapter_weight to 1 in its config.json."
        )

    @property
    def most_rows(self) -> int:
        """In bf16, other posts in the row would change a post's rounding, and so its samples. A CPU spares it that."""
        if self.device.type != "cpu":
            return _ROWS_ON_GPU
        if self.exported:
            return _ROWS_ON_CPU
        return _ROWS_ON_CPU if self.model.get_input_embeddings().weight.dtype == torch.float32 else 1

    def adopt(self, origin: Origin) -> None:
        self.model = origin.model or self._build()

    def use_runtime(self, runtime: Runtime) -> bool:
        if runtime in ("int8", "fp32") and not self.architecture["packs"]:
            raise UserError(f"This model cannot run as {runtime}, since its attention takes no mask.")
        if runtime != "eager" and self.architecture["packs"]:
            key = [
                self.architecture["checksum"],
                self.architecture["config"],
                self._share,
                weights_digest(self._weights or {}),
            ]
            self.exported = exported_runner(
                runtime, self.size, key, self._build_to_answer, self._probe(), weight_bits()
            )
        if not self.exported:
            self._load_model()
        return bool(self.exported)

    def _load_model(self) -> None:
        if self.model is None:
            self.model, self._weights = self._build(), None

    def set_precision(self, bf16: bool, training: bool) -> None:
        """Only the frozen base is cast, and one that is stored in fp32 answers in fp32. The adapter is weighted."""
        if self.exported and not training:
            return
        self._load_model()
        self.exported = None
        for weight in self.model.parameters():
            if not weight.requires_grad and (training or weight.dtype != torch.float32):
                weight.data = weight.data.to(torch.bfloat16 if bf16 else torch.float32)
        weigh_adapter(self.model, 1.0 if training else self._share)
        if training and self.settings.gradient_checkpointing:
            self.model.activation_checkpointing_enable({"use_reentrant": False})
            self.model.disable_input_require_grads()  # or the backward pass would go through the frozen blocks too

    def unstored_weights(self) -> set[str]:
        """All but the adapter; or, when it is tuned in full, each further name of a tied weight."""
        return set() if self.model is None else {f"model.{name}" for name in _unstored(self.model)}

    def standalone(self, reads_context: bool) -> Standalone:
        self._load_model()
        weigh_adapter(self.model, self._share)
        config, ends, closing = self.model.config, self.ends.tolist(), self.closes[RESERVED:].nonzero()[:, 0].tolist()
        generation = greedy_generation(self.tokenizer, ends, config.get_text_config().vocab_size)
        generation |= {"eos_token_id": ends + closing, "pad_token_id": ends[0]}
        weights, template = merged_weights(self.model), chat_template(self.tokenizer, reads_context)
        return Standalone("AutoModelForCausalLM", config.to_dict(), weights, self.tokenizer, generation, template)

    def with_examples(self, post: Tokens, shortlist: Sequence[Pair]) -> Tokens:
        nearest, least = shortlist[: self.settings.examples], self.settings.min_similarity
        examples = ((pair.post, pair.reply) for pair in nearest if pair.similarity >= least)
        return self.tokenizer.with_examples(post, examples, self.settings.max_post_pieces)

    def calibrate(self, dev_loss: float, similarities: Sequence[float]) -> None:
        """Tuned on open chat, a large model or a chat model writes worse than it did untuned.

        One that reads its latent keeps the whole adapter, because only the adapter has learned to read it.
        """
        if self._is_calibrated and self.latent.form in (None, "tags"):
            # In Chinese, short posts are near each other even in open chat.
            self.adapter_weight.fill_(adapter_share(dev_loss, similarities if self.tokenizer.gap else ()))

    def encode(self, posts: Sequence[Tokens]) -> EncodedPosts:
        """With no states: the predictor reads the selector's, which cost far less."""
        return EncodedPosts(
            posts, Sequences.of([[START]] * len(posts), self.device), self.ends.new_zeros(len(posts), 0)
        )

    def forward(
        self, posts: Sequence[Tokens], replies: Sequence[Sequence[Tokens]], latents: Sequence[Latent]
    ) -> Tensor:
        prompts = self._prompts(posts, map(len, replies), latents)
        pairs = zip(prompts, (reply[: self.most_tokens] for bag in replies for reply in bag), strict=True)
        groups = [islice(pairs, len(bag)) for bag in replies if bag] if self.exported else [pairs]
        most = _ROW_TOKENS if self.device.type == "cpu" else _ROW_TOKENS_ON_GPU
        return torch.cat([self._log_probs(row) for group in groups for row in _rows(group, most)])

    def prefill_inputs(self, posts: EncodedPosts, counts: Sequence[int], latents: Sequence[Latent]) -> Any:
        return self.runner.inputs(self._prompts(posts.tokens, counts, latents), counts)

    def prefill(self, inputs: Any) -> tuple[FullDistribution, Tensor, Any]:
        logits, cache, memory = self.runner.prefill(inputs)
        return FullDistribution(self._probs(logits)), cache, memory

    def step(self, tokens: Tensor, words: Tensor, cache: Tensor, memory: Any) -> FullDistribution:
        closed = self.closes[tokens]
        probs = self._probs(self.runner.step((tokens - RESERVED).masked_fill_(closed, -1), cache, memory))
        probs.masked_fill_(closed[:, None], 0.0)[:, END] += closed
        return FullDistribution(probs)

    def select(self, memory: Any, rows: Tensor) -> Any:
        return self.runner.select(memory, rows)

    @property
    def _is_calibrated(self) -> bool:
        return bool(self.tokenizer.frame) or self.size >= LARGE

    @property
    def _share(self) -> float:
        return float(self.adapter_weight) if self.settings.adapter_weight is None else self.settings.adapter_weight

    def _probe(self) -> list[list[int]]:
        tokenizer = self.tokenizer
        posts, replies = zip(*PROBES[tokenizer.gap], strict=True)
        prompts = (tokenizer.prompt(tokenizer.encode_post([[post]], self.most_tokens)[0]) for post in posts)
        sequences = map(_joined, prompts, (tokenizer.encode_reply([reply], {}) for reply in replies))
        return [sequence[: self.positions] for sequence in sequences]

    def _build(self) -> Any:
        """The `transformers` model, with any held weights."""
        if self.rank:
            model = with_adapter(base_model.load_base(self.architecture), self.rank, self.architecture["adapted"])
        else:
            model = build_untrained("AutoModelForCausalLM", self.architecture["config"])
        if self._weights is not None:
            own = model.state_dict()
            model.load_state_dict({name: own[name] for name in _unstored(model)} | self._weights)
        return model.train(self.training)

    def _build_to_answer(self) -> Any:
        return weigh_adapter(self._build(), self._share)

    def _prompts(self, posts: Sequence[Tokens], counts: Iterable[int], latents: Sequence[Latent]) -> list[Tokens]:
        notes = (self.latent.as_text(latent) if latent and self.reads_latent else "" for latent in latents)
        repeated = (tuple(post) for post, count in zip(posts, counts, strict=True) for _ in range(count))
        requests, room = list(zip(repeated, notes, strict=True)), self.positions - self.most_tokens - 1
        prompts = {request: self.tokenizer.prompt(*request)[-room:] for request in set(requests)}
        return [prompts[request] for request in requests]

    def _probs(self, logits: Tensor) -> Tensor:
        own = logits.softmax(-1, torch.float32)
        probs = F.pad(own, (RESERVED, len(self.tokenizer) - RESERVED - own.shape[1]))  # its table may be longer
        probs[:, END] = own[:, self.ends].sum(1)
        return probs

    def _log_probs(self, pairs: Sequence[tuple[Tokens, Tokens]]) -> Tensor:
        sequences = [_joined(*pair) for pair in pairs]
        logits = self.runner.logits(sequences, [len(reply) + 1 for _, reply in pairs])
        log_probs = logits.log_softmax(-1, torch.float32)
        targets = self.ends.new_tensor([token for _, reply in pairs for token in (*reply, END)])
        written = log_probs.gather(1, (targets - RESERVED).clamp(min=0)[:, None])[:, 0]
        ending = log_probs[:, self.ends].logsumexp(1).masked_fill(self.closes[targets.roll(1)], 0.0)
        return torch.where(targets == END, ending, written)


def _hold_weights(generator: CausalLMGenerator, weights: dict[str, Tensor], prefix: str, *_: Any) -> None:
    if generator._is_calibrated:  # a folder without this weight answers with its whole adapter
        weights.setdefault(f"{prefix}adapter_weight", generator.adapter_weight)
    if generator.model is None:
        names = [name for name in weights if name.startswith(f"{prefix}model.")]
        generator._weights = {name.removeprefix(f"{prefix}model."): weights.pop(name).clone() for name in names}


def _add_held_weights(generator: CausalLMGenerator, weights: dict[str, Tensor], prefix: str, *_: Any) -> None:
    weights.update({f"{prefix}model.{name}": weight for name, weight in (generator._weights or {}).items()})


def _unstored(model: Any) -> set[str]:
    return model.state_dict().keys() - {name for name, weight in model.named_parameters() if weight.requires_grad}


def _joined(prompt: Tokens, reply: Tokens) -> list[int]:
    return [*prompt, *(token - RESERVED for token in reply)]


def _rows(pairs: Iterable[tuple[Tokens, Tokens]], most: int) -> Iterator[list[tuple[Tokens, Tokens]]]:
    """Prompts with their replies, cut into rows. A prompt counts once in each."""
    row: list[tuple[Tokens, Tokens]] = []
    size = 0
    for prompt, reply in pairs:
        is_new = not row or row[-1][0] != prompt
        if row and size + is_new * len(prompt) + len(reply) > most * (1 if is_new else 4):
            yield row
            row, size, is_new = [], 0, True
        row.append((prompt, reply))
        size += is_new * len(prompt) + len(reply)
    yield row
