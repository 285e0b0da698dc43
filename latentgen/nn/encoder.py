"""A pretrained Hugging Face encoder as a module, for sentence embeddings and for the act classifier."""

from typing import Any, Self

from torch import Tensor, nn


class PretrainedEncoder(nn.Module):
    """Any model's encoder, without its pooler or decoder. Its dropout stays off, being slow on a CPU."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = (model.get_encoder() if model.config.is_encoder_decoder else model).eval()
        if hasattr(self.model, "pooler"):
            self.model.pooler = None

    def train(self, mode: bool = True) -> Self:
        return super().train(False)

    def forward(self, ids: Tensor, mask: Tensor | None = None) -> Tensor:
        """The last hidden states [B, L, D]."""
        return self.model(input_ids=ids, attention_mask=None if mask is None else mask.long()).last_hidden_state
