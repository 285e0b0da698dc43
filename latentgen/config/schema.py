"""Every setting, typed, with its default and meaning. `None` means that training chooses the value."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

FROM_SCRATCH = "none"
StageName = Literal["generator", "predictor", "joint"]
Texts = Annotated[list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)


class GeneratorConfig(Section):
    pretrained: str | None = Field(
        None, description="A Hugging Face model to start from, by id or folder; `none` trains from scratch."
    )
    lora_rank: int = Field(16, ge=0, description="Of a language model's adapter; 0 tunes all its weights.")
    examples: int = Field(2, ge=0, le=16, description="Training pairs that a language model reads before each post.")
    min_similarity: float = Field(-1.0, ge=-1, le=1, description="Least cosine to the post, for an example to be read.")
    adapter_weight: float | None = Field(
        None, ge=0, le=1, description="Share of the adapter that answers; by default, less on open chat."
    )
    gradient_checkpointing: bool | None = Field(
        None, description="Recompute a language model's activations to save memory; on if the base takes 8 GB."
    )
    append_tags: bool = Field(False, description="Put a pattern after the post, as the paper does, not in the decoder.")
    unguided: float | None = Field(
        None, ge=0, lt=1, description="Share of replies trained without their pattern, so that the model can sketch."
    )
    width: int | None = Field(None, ge=8, description="Size of the hidden states.")
    layers: int | None = Field(None, ge=1, description="Layers in the encoder, and in the decoder.")
    heads: int = Field(4, ge=1, description="Attention heads; must divide the width.")
    dropout: float | None = Field(None, ge=0, lt=1, description="Grows with the passes that the budget allows.")
    vocabulary_size: int | None = Field(None, ge=1, description="Subword tokens; at least the common characters.")
    max_post_pieces: int = Field(128, ge=2, description="A post and its context are cut to this many tokens.")
    max_reply_words: int | None = Field(
        None, ge=1, description="Longest reply that is trained on or written; the corpus's longest, from 64 to 512."
    )
    batch_tokens: int | None = Field(None, ge=1, description="Reply tokens in a batch, over all processes.")
    learning_rate: float | None = Field(None, gt=0, description="Peak rate; lower for a wider model.")
    optimizer: Literal["muon", "adamw"] = Field(
        "muon", description="For the matrices of a generator that is not pretrained."
    )
    max_epochs: int = Field(40, ge=1, description="Under `minutes`, the generator stage ends after this many passes.")
    weight_decay: float = Field(0.1, ge=0, description="Decoupled weight decay.")

    @property
    def base(self) -> str | None:
        """The pretrained model's name; None from scratch."""
        return None if self.pretrained == FROM_SCRATCH else self.pretrained

    @model_validator(mode="after")
    def _heads_divide_width(self) -> Self:
        if self.width is not None and self.width % self.heads:
            raise ValueError(f"{self.heads} heads do not divide a width of {self.width}")
        return self


class PredictorConfig(Section):
    candidates: int | None = Field(None, ge=1, description="K, the patterns, sentences or words to choose among.")
    by_length: bool = Field(True, description="Take the commonest patterns of each length, not the commonest overall.")
    encoder: str = Field(
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        description="The Hugging Face model that embeds text, for `sentence` and for a language model's examples.",
    )
    batch_posts: int = Field(64, ge=1, description="Posts in a batch.")
    learning_rate: float = Field(2e-3, gt=0, description="Peak rate.")


class JointConfig(Section):
    enabled: bool | None = Field(
        None, description="Whether to run the stage; not if the budget gives it too few steps."
    )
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
    sketches: float = Field(0.5, ge=0, le=1, description="Share of `mbr`'s drafts that choose their own pattern.")
    search: Literal["beam", "sample"] = Field("beam", description="How `mbr` writes drafts under the proposed latents.")
    choices: int = Field(256, ge=1, le=2048, description="Patterns proposed to a language model, which may follow any.")
    selected: int = Field(0, ge=0, le=24, description="Replies to similar training posts that `mbr` ranks as they are.")
    sources: Literal["written", "any"] = Field("any", description="`written` allows no selected reply as a candidate.")
    temperature: float = Field(0.7, ge=0.05, description="For sampling.")
    top_k: int | None = Field(None, ge=1, description="Sample among this many of the likeliest tokens; all if null.")
    top_p: float = Field(1.0, gt=0, le=1, description="Sample among the likeliest tokens that add up to this share.")
    min_p: float = Field(
        0.0, ge=0, lt=1, description="Sample no token below this share of the likeliest's probability."
    )
    min_words: int = Field(1, ge=1, description="Shortest reply, counting punctuation marks as words.")
    max_words: int | None = Field(None, ge=1, description="Longest reply; `generator.max_reply_words` if null.")
    banned: Texts = Field([], description="Words or phrases that never appear, in any case.")
    no_repeat: int = Field(2, ge=0, description="Block a second use of any run of this many tokens; 0 allows it.")
    repeat_penalty: float = Field(2.0, ge=0, le=20, description="Log-probability taken from a token already used.")
    pattern_weight: float = Field(0.08, description="Rank by the latent's log-probability.")
    likelihood_weight: float = Field(0.2, description="Rank by the reply's log-probability for each word.")
    relevance_weight: float = Field(0.0, description="Rank by how much likelier the post makes the reply.")
    misspelt_weight: float = Field(1.0, description="Rank down a reply with a word that corpus and post both lack.")
    generic_weight: float = Field(1.8, description="Rank down a reply made of words that any reply has.")
    phrase_weight: float = Field(
        0.12, description="Rank down a reply made of common word pairs; 0.07 without a latent."
    )
    stock_weight: float = Field(0.04, description="Rank down a reply by how often the corpus has it.")
    consensus_weight: float = Field(2.0, description="Rank by mean F1 with the post's other drafts.")
    echo_weight: float = Field(0.6, description="Rank down a reply that repeats the post.")
    selection: Literal["coverage", "difference"] = Field(
        "coverage", description="Further candidates cover the other drafts' words, or differ in meaning and shape."
    )
    variety_weight: float = Field(1.0, description="How much that counts, against a candidate's own score.")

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
    reply_as: Texts = Field([], description="The speaker, or speakers, whose turns in a chat are the replies.")
    mask_private: bool = Field(True, description="Mask private details before anything learns from them.")
    out: str | None = Field(None, description="Run folder; `runs/` and the corpus's name if not given.")
    init: str | None = Field(None, description="A trained model to start from.")
    language: str | None = Field(None, description="`zh`, `en`, or `given` for your own words and tags.")
    tagger: str | None = Field(None, description="For Chinese, `jieba` or the faster `rjieba`.")
    latent: str = Field("pos-sample", description="`pos-sample`, `pos-generate`, `sentence`, `word` or `none`.")
    stage: StageName | None = Field(None, description="Run only this stage.")
    minutes: float | None = Field(
        None, gt=0, description="Wall-clock budget for the stages run; 10, or 1.5 for the demo."
    )
    steps: int | None = Field(None, ge=1, description="Budget for each stage, instead of `minutes`.")
    epochs: float | None = Field(None, gt=0, description="Passes over the posts for each stage, instead of `minutes`.")
    seed: int = Field(0, ge=0, description="With `steps` or `epochs`, the same seed gives the same weights.")
    save_every: int = Field(500, ge=1, description="Steps between checkpoints; each validation saves one too.")
    device: str | None = Field(None, description="Such as `cpu` or `cuda:1`; a GPU if there is one.")
    precision: Literal["bf16", "fp32"] | None = Field(None, description="bf16 where it is faster.")
    passes: int = Field(1, ge=1, description="Gradient accumulation: passes that a process cuts a batch into.")
    trackers: Texts = Field([], description="Accelerate trackers to log to, such as `tensorboard`.")
    generator: GeneratorConfig = GeneratorConfig()
    predictor: PredictorConfig = PredictorConfig()
    joint: JointConfig = JointConfig()
    decoding: DecodingConfig = DecodingConfig()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if sum(budget is not None for budget in (self.minutes, self.steps, self.epochs)) > 1:
            raise ValueError("give the budget in one of minutes, steps and epochs")
        return self
