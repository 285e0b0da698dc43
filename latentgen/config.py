"""Every setting, typed, with its default and meaning. `None` means that training chooses the value."""

import difflib
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Annotated, Any, Literal, Self, TypeVar

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from latentgen.errors import UserError

StageName = Literal["generator", "predictor", "joint"]
Texts = Annotated[list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)


class GeneratorConfig(Section):
    pretrained: str | None = Field(None, description="A Hugging Face encoder-decoder to start from, by id or folder.")
    append_tags: bool = Field(False, description="Put a pattern after the post, as the paper does, not in the decoder.")
    unguided: float | None = Field(
        None, ge=0, lt=1, description="Share of replies trained without their pattern, so that the model can sketch."
    )
    width: int | None = Field(None, ge=8, description="Size of the hidden states.")
    layers: int | None = Field(None, ge=1, description="Layers in the encoder, and in the decoder.")
    heads: int = Field(4, ge=1, description="Attention heads; must divide the width.")
    dropout: float | None = Field(None, ge=0, lt=1, description="Grows with the passes that the budget allows.")
    vocabulary_size: int | None = Field(None, ge=1, description="Subword pieces; at least the common characters.")
    max_post_pieces: int = Field(128, ge=2, description="A post and its context are cut to this many pieces.")
    max_reply_words: int | None = Field(
        None, ge=1, description="Longest reply that is trained on or written; the corpus's longest, from 64 to 512."
    )
    batch_tokens: int | None = Field(None, ge=1, description="Reply pieces in a batch, over all processes.")
    learning_rate: float | None = Field(None, gt=0, description="Peak rate; lower for a wider model.")
    optimizer: Literal["muon", "adamw"] = Field(
        "muon", description="For the matrices of a generator that is not pretrained."
    )
    weight_decay: float = Field(0.1, ge=0, description="Decoupled weight decay.")

    @model_validator(mode="after")
    def _heads_divide_width(self) -> Self:
        if self.width is not None and self.width % self.heads:
            raise ValueError(f"{self.heads} heads do not divide a width of {self.width}")
        return self


class PredictorConfig(Section):
    candidates: int | None = Field(None, ge=1, description="K, the patterns or sentences to choose among.")
    by_length: bool = Field(True, description="Take the commonest patterns of each length, not the commonest overall.")
    encoder: str = Field(
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        description="The Hugging Face model that embeds replies, for the `sentence` latent.",
    )
    batch_posts: int = Field(64, ge=1, description="Posts in a batch.")
    learning_rate: float = Field(2e-3, gt=0, description="Peak rate.")


class JointConfig(Section):
    reward: str = Field(
        "specific_f1", description="`specific_f1`, the paper's `max_f1`, or your own as `module:function`."
    )
    samples: int = Field(4, ge=2, description="Latents sampled for each post; each is the others' baseline.")
    batch_posts: int = Field(48, ge=1, description="Posts in a batch.")
    kl_weight: float = Field(0.025, ge=0, description="Penalty for leaving the pretrained predictor.")
    learning_rate: float = Field(2e-3, gt=0, description="The predictor's peak rate.")
    generator_learning_rate: float = Field(2e-4, ge=0, description="The generator's peak rate.")
    sampled_loss: float = Field(
        0.0, ge=0, le=1, description="Share of the generator's loss that is under a sampled latent, as in the paper."
    )
    freeze_predictor: bool = Field(False, description="Tune only the generator: the control for REINFORCE.")


class DecodingConfig(Section):
    method: Literal["mbr", "greedy", "beam", "sample"] = Field(
        "mbr", description="`mbr` ranks many drafts by consensus; the others write only the replies asked for."
    )
    drafts: int = Field(16, ge=1, le=1024, description="Latents that `mbr` tries for each post; at least 3n.")
    beam: int = Field(2, ge=1, le=64, description="Replies for each latent. A plain model samples as many in all.")
    sketches: float = Field(0.5, ge=0, le=0.9, description="Share of `mbr`'s drafts that choose their own pattern.")
    temperature: float = Field(0.7, ge=0.05, description="For sampling.")
    top_k: int | None = Field(None, ge=1, description="Sample among this many of the likeliest pieces; all if null.")
    top_p: float = Field(1.0, gt=0, le=1, description="Sample among the likeliest pieces that add up to this share.")
    min_words: int = Field(1, ge=1, description="Shortest reply, counting punctuation marks as words.")
    max_words: int | None = Field(None, ge=1, description="Longest reply; `generator.max_reply_words` if null.")
    banned: Texts = Field([], description="Words or phrases that never appear, in any case.")
    no_repeat: int = Field(2, ge=0, description="Block a second use of any run of this many pieces; 0 allows it.")
    repeat_penalty: float = Field(2.0, ge=0, le=20, description="Log-probability taken from a piece already used.")
    pattern_weight: float = Field(0.08, description="Rank by the latent's log-probability.")
    likelihood_weight: float = Field(0.2, description="Rank by the reply's log-probability for each word.")
    generic_weight: float = Field(1.8, description="Rank down a reply made of words that any reply has.")
    phrase_weight: float = Field(
        0.12, description="Rank down a reply made of common word pairs; 0.07 without a latent."
    )
    stock_weight: float = Field(0.04, description="Rank down a reply by how often the corpus has it.")
    consensus_weight: float = Field(2.0, description="Rank by mean F1 with the post's other drafts.")
    echo_weight: float = Field(0.6, description="Rank down a reply that repeats the post.")
    variety_weight: float = Field(
        1.0, description="Among several candidates, prefer those that cover the other drafts."
    )

    @model_validator(mode="after")
    def _limits_in_order(self) -> Self:
        if self.max_words is not None and self.min_words > self.max_words:
            raise ValueError(f"min_words is {self.min_words}, above max_words")
        return self


class Config(Section):
    data: Texts = Field([], description="Training corpus; the embedded demo corpus if empty.")
    dev: Texts = Field([], description="Validation corpus; whole posts are held out of `data` if empty.")
    columns: dict[str, str] | None = Field(None, description="Columns that hold `post`, `response` and `context`.")
    encoding: str | None = Field(None, description="Of the corpus's files, such as `cp1250`; detected if not given.")
    mask_private: bool = Field(True, description="Mask private details before anything learns from them.")
    out: str | None = Field(None, description="Run folder; `runs/` and the corpus's name if not given.")
    init: str | None = Field(None, description="A trained model to start from.")
    language: str | None = Field(None, description="`zh`, `en`, or `given` for your own words and tags.")
    tagger: str | None = Field(None, description="For Chinese, `jieba` or the faster `rjieba`.")
    latent: Literal["pos-sample", "pos-generate", "sentence", "none"] = Field(
        "pos-sample", description="The kind of latent."
    )
    stage: StageName | None = Field(None, description="Run only this stage.")
    minutes: float | None = Field(
        None, gt=0, description="Wall-clock budget for the stages run; 10, or 1.5 for the demo."
    )
    steps: int | None = Field(None, ge=1, description="Budget for each stage, instead of `minutes`.")
    seed: int = Field(0, ge=0, description="With `steps`, the same seed gives the same weights.")
    save_every: int = Field(500, ge=1, description="Steps between checkpoints; each validation saves one too.")
    device: str | None = Field(None, description="Such as `cpu` or `cuda:1`; a GPU if there is one.")
    precision: Literal["bf16", "fp32"] | None = Field(None, description="bf16 where the hardware has it.")
    passes: int = Field(1, ge=1, description="Gradient accumulation: passes that a process cuts a batch into.")
    trackers: Texts = Field([], description="Accelerate trackers to log to, such as `tensorboard`.")
    generator: GeneratorConfig = GeneratorConfig()
    predictor: PredictorConfig = PredictorConfig()
    joint: JointConfig = JointConfig()
    decoding: DecodingConfig = DecodingConfig()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.minutes is not None and self.steps is not None:
            raise ValueError("give a budget in minutes or in steps, not both")
        if self.latent == "none" and self.stage not in (None, "generator"):
            raise ValueError(f"a model without a latent has no {self.stage} stage")
        return self


# Samples are more varied than patterns' drafts to begin with. A language's defaults go over these.
PLAIN_DEFAULTS = {"decoding.phrase_weight": 0.07}

SectionT = TypeVar("SectionT", bound=Section)


def configure(base: SectionT, *layers: Mapping[str, Any]) -> SectionT:
    """`base` with the settings of each layer laid over it. Keys are nested or dotted."""
    names = _names_of(type(base))
    values = base.model_dump(exclude_unset=True)
    for layer in layers:
        for name, value in flatten(layer).items():
            if value is None and isinstance(getattr(base, name, None), Section):
                continue  # a heading with nothing under it
            if name not in names:
                raise UserError(_unknown_setting(name, names))
            section, _, key = name.rpartition(".")
            (values.setdefault(section, {}) if section else values)[key] = value
    try:
        return type(base).model_validate(values)
    except ValidationError as error:
        fault = error.errors()[0]
        if fault["type"] == "value_error":
            raise UserError(f"The settings conflict: {fault['msg'].removeprefix('Value error, ')}.") from None
        name = ".".join(map(str, fault["loc"]))
        hint = " Put words such as yes and no in quotes." if isinstance(fault["input"], bool) else ""
        raise UserError(f"Setting '{name}' cannot be {fault['input']!r}. {fault['msg']}.{hint}") from None


@cache
def _names_of(section: type[Section]) -> list[str]:
    return list(flatten(section().model_dump()))


def flatten(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Nested settings under dotted names."""
    flat = {}
    for name, value in settings.items():
        if isinstance(value, Mapping) and name != "columns":
            flat.update({f"{name}.{key}": inner for key, inner in value.items()})
        else:
            flat[str(name)] = value
    return flat


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """The settings in `--set key=value` options. Values are YAML."""
    settings = {}
    for assignment in assignments:
        name, equals, value = assignment.partition("=")
        if not equals:
            raise UserError(f"--set takes key=value, but got '{assignment}'.")
        settings[name.strip()] = parse_yaml(value, f"--set {assignment}")
    return settings


def parse_yaml(text: str, origin: str) -> Any:
    try:
        return yaml.safe_load(text)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise UserError(f"{origin}, line {line}: not valid YAML: {error.problem}.") from None
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise UserError(f"{origin}: not valid YAML: {str(error).splitlines()[0]}.") from None


def _unknown_setting(name: str, names: list[str]) -> str:
    by_last_part = [known for known in names if known.rpartition(".")[2] == name.rpartition(".")[2]]
    close = by_last_part or difflib.get_close_matches(name, names, n=1, cutoff=0.5)
    hint = "Did you mean " + " or ".join(f"'{known}'" for known in close) + "?" if close else "See docs/settings.md."
    return f"There is no setting '{name}'. {hint}"
