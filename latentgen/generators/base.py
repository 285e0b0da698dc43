"""The interface of a model that writes replies."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Protocol

import torch
from torch import Tensor, nn

from latentgen.candidate import Latent, LatentForm, Pair
from latentgen.config import Choices, Config, GeneratorConfig
from latentgen.corpus.tagged import TaggedBag
from latentgen.errors import UserError
from latentgen.generators.standalone import Standalone
from latentgen.nn.packing import Sequences
from latentgen.runtimes.base import Decoder, DecoderState
from latentgen.runtimes.eager import EagerState
from latentgen.runtimes.sessions import Runtime
from latentgen.text.tokenizer import Tokenizer, Tokens

_SCRATCH_ONLY = "width layers heads vocabulary_size dropout append_tags unguided optimizer"
_LANGUAGE_MODEL_ONLY = "lora_rank examples min_similarity adapter_weight gradient_checkpointing"
SCRATCH_ONLY = tuple(f"generator.{name}" for name in _SCRATCH_ONLY.split())
LANGUAGE_MODEL_ONLY = tuple(f"generator.{name}" for name in _LANGUAGE_MODEL_ONLY.split())


class EncodedPosts(NamedTuple):
    """Posts, encoded once for the predictor and for all their replies."""

    tokens: Sequence[Tokens]
    sequences: Sequences
    states: Tensor  # [T, D]
    shortlists: Sequence[Sequence[Pair]] = ()  # each post's, where the model has a selector


class Conditioning(Protocol):
    """What a generator knows of the kind of latent."""

    form: ClassVar[LatentForm | None]
    tags: list[str]

    def as_text(self, latent: Latent) -> str:
        """The latent as a pretrained model reads it after the post."""


class Origin(NamedTuple):
    """What a new generator starts from: nothing, a pretrained model, or an earlier run's."""

    tokenizer: Tokenizer | None = None
    architecture: dict[str, Any] | None = None  # stored with the model, and given to its constructor
    model: nn.Module | None = None
    is_trained: bool = False  # it is an earlier run's


class Machine(NamedTuple):
    """What a new generator will be trained on."""

    bf16: bool
    device: torch.device
    processes: int


class Workload(NamedTuple):
    """What a generator's default sizes follow."""

    words: int  # in the training replies
    seconds: float | None  # for the generator stage, unless the budget is in steps
    most_epochs: int
    processes: int
    threads: int  # of each
    card_bytes: int | None  # None on a CPU
    joint_seconds: float | None = None  # for the joint stage, if it would share a budget in minutes


class Generator(nn.Module, Decoder, ABC):
    """Built from `(settings, tokenizer, conditioning, architecture)`. A latent is FREE where a reply has none."""

    tokenizer_class: ClassVar[Callable[..., Tokenizer]]
    unused_settings: ClassVar[Choices] = Choices()
    is_language_model: ClassVar[bool] = False  # which reads selected examples, and knows more than the corpus

    width: int
    description: str  # for the log and the model card
    needed_base: str | None = None  # the id or folder of weights that are not stored with the model
    most_tokens: int | None = None  # in a reply, where positions set a limit
    ends_with_pattern = False  # or else it writes END, as it does without a pattern
    reads_latent = True  # or else only constraints hold it to one
    writes_freely = False  # it has also learned to write without its latent

    def __init__(self) -> None:
        super().__init__()
        self.register_state_dict_post_hook(_drop_unstored)
        self.register_load_state_dict_pre_hook(_keep_unstored)

    @classmethod
    @abstractmethod
    def accepts(cls, settings: GeneratorConfig) -> bool:
        """Whether this is the kind of generator that the settings ask for."""

    @classmethod
    def open(cls, settings: GeneratorConfig, replies: Sequence[str], machine: Machine) -> Origin:
        """Load what a new generator starts from, and refuse it if it does not suit these replies or this machine."""
        return Origin()

    @classmethod
    @abstractmethod
    def defaults(cls, config: Config, origin: Origin, workload: Workload, form: LatentForm | None) -> Choices:
        """Its sizes, rates and batches."""

    @classmethod
    def fit_tokenizer(cls, origin: Origin, settings: GeneratorConfig, bags: Sequence[TaggedBag], gap: str) -> Tokenizer:
        """The tokenizer for a corpus whose words have `gap` between them."""
        assert origin.tokenizer
        return origin.tokenizer

    def adopt(self, origin: Origin) -> None:
        """Take the weights that `open` loaded."""

    def continue_from(self, weights: Mapping[str, Tensor]) -> None:
        """Take the weights of an earlier run's generator."""
        self.load_state_dict(weights)

    def use_runtime(self, runtime: Runtime) -> bool:
        """Get ready to answer with the stored weights. Returns whether a runtime shares each batch among the cores."""
        return False

    def start(self, inputs: Any) -> DecoderState:
        """Begin a search on what `prefill_inputs` gave."""
        return EagerState(self, inputs)

    def set_precision(self, bf16: bool, training: bool) -> None:
        """Cast any weights that are not kept in fp32."""

    def calibrate(self, dev_loss: float, similarities: Sequence[float]) -> None:
        """Take note of how well the present weights predict dev, and how near its posts are to training posts."""

    def with_examples(self, post: Tokens, shortlist: Sequence[Pair]) -> Tokens:
        """The post's tokens, with those of these pairs that the generator reads."""
        return post

    def unstored_weights(self) -> set[str]:
        """Names that no model folder or checkpoint holds: tied weights, or a base that the constructor loads."""
        return set()

    def standalone(self, reads_context: bool) -> Standalone:
        """What plain `transformers` needs to write this generator's greedy replies."""
        raise UserError(
            "This model was trained from scratch, and transformers has no such architecture, so it cannot be exported. "
            "Share it with `save_pretrained` or `push_to_hub`, or train one with --pretrained."
        )

    def parameter_groups(self) -> dict[str, list[nn.Parameter]]:
        """The weights that are trained, under their optimizer's name: `muon` or `adamw`."""
        return {"adamw": [parameter for parameter in self.parameters() if parameter.requires_grad]}

    @property
    def notice(self) -> str | None:
        """What a user should know about the trained weights."""
        return None

    @property
    def most_rows(self) -> int | None:
        """The replies that it should write at once, if its size does not tell."""
        return None

    @property
    def size(self) -> int:
        """The number of parameters."""
        return sum(parameter.numel() for parameter in self.parameters())

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @abstractmethod
    def encode(self, posts: Sequence[Tokens]) -> EncodedPosts: ...

    @abstractmethod
    def forward(
        self, posts: Sequence[Tokens], replies: Sequence[Sequence[Tokens]], latents: Sequence[Latent]
    ) -> Tensor:
        """The log-probability of every token of each post's replies, packed. `latents` has one for each reply."""

    @abstractmethod
    def prefill_inputs(self, posts: EncodedPosts, counts: Sequence[int], latents: Sequence[Latent]) -> Any:
        """The tensors that `prefill` takes, for that many requests to each post. Each request has a latent."""


def _drop_unstored(generator: Generator, weights: dict[str, Tensor], prefix: str, *_: Any) -> None:
    for name in generator.unstored_weights():
        del weights[prefix + name]


def _keep_unstored(generator: Generator, weights: dict[str, Tensor], prefix: str, *_: Any) -> None:
    own = dict(generator.named_parameters(remove_duplicate=False)) | dict(generator.named_buffers())
    for name in generator.unstored_weights():
        weights.setdefault(prefix + name, own[name])
