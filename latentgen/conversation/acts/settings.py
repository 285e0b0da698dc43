"""The classifier's settings. `None` means that training chooses the value."""

from typing import Literal, Self

from pydantic import Field, model_validator

from latentgen.config import Section
from latentgen.conversation.acts.utterances import WINDOW

FORMAT_VERSION = 2  # of an act model and its run

Architecture = Literal["bilstm-attention", "cnn", "cnn-lstm", "contextual-lstm"]
Measure = Literal["accuracy", "weighted_f1", "macro_f1"]


class ActsConfig(Section):
    columns: dict[str, str] | None = Field(None, description="Columns that hold `text`, `act` and `dialogue`.")
    encoder: str | None = Field(None, description="A Hugging Face encoder that embeds the text, by id or folder.")
    freeze: bool = Field(False, description="Leave the encoder's weights as they are.")
    layers: int | None = Field(None, ge=1, description="Keep only this many of the encoder's lowest layers.")
    subwords: bool | None = Field(
        None, description="Train a network on its own subword embeddings; by default without `encoder`, from 200 rows."
    )
    ngrams: bool = Field(True, description="Train a linear model on n-grams, which votes with the networks.")
    architecture: Architecture = Field(
        "bilstm-attention", description="Or `cnn`, `cnn-lstm` or `contextual-lstm`, for comparison."
    )
    width: int = Field(128, ge=4, description="LSTM units in each direction, and the size of a subword's embedding.")
    max_pieces: int = Field(32, ge=4, description="A network reads the start and the end of a longer text.")
    dropout: float = Field(0.15, ge=0, lt=1, description="On the embeddings, and before the output layer.")
    learning_rate: float = Field(1e-2, gt=0, description="Peak rate of a network that starts from nothing.")
    encoder_learning_rate: float = Field(1.5e-4, gt=0, description="Peak rate of the encoder.")
    favour: Measure = Field("accuracy", description="Or `weighted_f1` or `macro_f1`, which choose rare labels sooner.")
    minutes: float | None = Field(None, gt=0, description="The most that training may take; 10 if not given.")
    steps: int | None = Field(None, ge=1, description="Budget for each stage, instead of `minutes`.")
    epochs: float = Field(8.0, gt=0, description="Under `minutes`, a stage ends after this many passes at the latest.")
    seed: int = Field(0, ge=0, description="With `steps`, the same seed gives the same weights.")
    save_every: int = Field(2000, ge=1, description="Steps between checkpoints; each validation saves one too.")
    device: str | None = Field(None, description="Such as `cpu` or `cuda:1`; a GPU if there is one.")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.minutes is not None and self.steps is not None:
            raise ValueError("give a budget in minutes or in steps, not both")
        if self.encoder is None and (self.freeze or self.layers):
            raise ValueError("freeze and layers need an encoder")
        if not self.voters:
            raise ValueError("without an encoder, one of subwords and ngrams must be true")
        return self

    @property
    def window(self) -> int:
        """Utterances that a network reads, with the one that it tags."""
        return WINDOW if self.architecture == "contextual-lstm" else 1

    @property
    def voters(self) -> list[str]:
        """The classifiers whose votes are added up, from the cheapest."""
        subwords = self.encoder is None if self.subwords is None else self.subwords
        wanted = {"ngrams": self.ngrams, "subwords": subwords, "pretrained": self.encoder is not None}
        return [name for name, is_wanted in wanted.items() if is_wanted]
