"""What stands in for the paper's ELMo: subword embeddings learned from the data, or a Hugging Face encoder."""

from collections.abc import Sequence
from typing import Any, Self

import torch
from tokenizers import Tokenizer, models, pre_tokenizers, processors, trainers
from torch import Tensor, nn

from latentgen.conversation.acts.surface import words_of
from latentgen.errors import UserError
from latentgen.nn.encoder import PretrainedEncoder
from latentgen.nn.pretrained import load_pretrained

_UNKNOWN, _END = "<unk>", "</s>"
_MOST_SUBWORDS = 6000
_TOKEN_DROPOUT = 0.05
_RESERVED_POSITIONS = 2  # RoBERTa counts from there


class Embedding(nn.Module):
    """Maps tokens [B, L] to vectors [B, L, size]."""

    tokenizer: Tokenizer
    size: int

    def split(self, texts: Sequence[str]) -> list[list[int]]:
        return [encoding.ids for encoding in self.tokenizer.encode_batch_fast(list(texts))]


class Subwords(Embedding):
    def __init__(self, tokenizer: Tokenizer, size: int) -> None:
        super().__init__()
        self.tokenizer, self.size = tokenizer, size
        self.table = nn.Embedding(tokenizer.get_vocab_size(), size)
        nn.init.normal_(self.table.weight, std=0.1)

    @classmethod
    def learn(cls, texts: Sequence[str], size: int) -> Self:
        tokenizer = Tokenizer(models.BPE(unk_token=_UNKNOWN, fuse_unk=True))
        tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
        tokenizer.post_processor = processors.TemplateProcessing(f"$A {_END}", special_tokens=[(_END, 1)])
        trainer = trainers.BpeTrainer(
            vocab_size=_MOST_SUBWORDS, min_frequency=2, special_tokens=[_UNKNOWN, _END], show_progress=False
        )
        tokenizer.train_from_iterator(map(_spaced, dict.fromkeys(texts)), trainer)
        return cls(tokenizer, size)

    def split(self, texts: Sequence[str]) -> list[list[int]]:
        return super().split(list(map(_spaced, texts)))

    def forward(self, tokens: Tensor) -> Tensor:
        if self.training:  # so that the unknown token is learned too
            tokens = tokens * (torch.rand(tokens.shape, device=tokens.device) > _TOKEN_DROPOUT)
        return self.table(tokens)


class Pretrained(PretrainedEncoder, Embedding):
    def __init__(self, tokenizer: Tokenizer, model: Any) -> None:
        super().__init__(model)
        tokenizer.no_padding()
        tokenizer.no_truncation()
        # Updating the table would cost more than the layers do, for the few rows that a batch touches.
        model.get_input_embeddings().requires_grad_(False)
        self.tokenizer, self.size = tokenizer, model.config.hidden_size

    @classmethod
    def download(cls, name: str, layers: int | None, longest: int) -> Self:
        """The encoder's lowest `layers`, for inputs of up to `longest` tokens."""
        config = load_pretrained("AutoConfig", name, "encoder")
        tokenizer = getattr(load_pretrained("AutoTokenizer", name, "encoder"), "backend_tokenizer", None)
        if config.is_encoder_decoder or tokenizer is None:
            raise UserError(f"encoder={name} is not an encoder with a fast tokeniser, such as BERT or MiniLM.")
        room = getattr(config, "max_position_embeddings", longest + _RESERVED_POSITIONS) - _RESERVED_POSITIONS
        if longest > room:
            raise UserError(f"encoder={name} reads at most {room} tokens, not {longest}. Lower max_pieces.")
        config.num_hidden_layers = min(config.num_hidden_layers, layers or config.num_hidden_layers)
        return cls(tokenizer, load_pretrained("AutoModel", name, "encoder", config=config, dtype=torch.float32))


def _spaced(text: str) -> str:
    return " ".join(words_of(text))
