"""Opening a pretrained generator, and checking that a given tokeniser can write a corpus."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch

from latentgen.errors import UserError
from latentgen.models.backbone import architecture_of
from latentgen.models.pretrained import load_pretrained
from latentgen.text.backbone_vocabulary import BackboneVocabulary
from latentgen.text.vocabulary import Vocabulary

_SETTING = "generator.pretrained"
_MOST_LOST_CHARACTERS = 0.1
_MOST_PIECES_PER_CHARACTER = 1.5  # more, and the tokeniser is spelling this script out in bytes
_REPLIES_CHECKED = 2000


class Pretrained(NamedTuple):
    model: torch.nn.Module
    architecture: dict[str, Any]
    vocabulary: BackboneVocabulary


def open_pretrained(name: str, replies: Sequence[str]) -> Pretrained:
    """Refuses an unsuitable model before its weights are fetched."""
    if not load_pretrained("AutoConfig", name, _SETTING).is_encoder_decoder:
        raise UserError(f"{_SETTING}={name} is not an encoder-decoder, such as T5, mT5 or BART.")
    tokenizer = getattr(load_pretrained("AutoTokenizer", name, _SETTING), "backend_tokenizer", None)
    if tokenizer is None:
        raise UserError(f"{_SETTING}={name} has no tokeniser that the `tokenizers` library can run.")
    vocabulary = BackboneVocabulary(tokenizer.to_str())
    check_coverage(vocabulary, replies, name, "Choose a model for this language, such as google/mt5-small.")
    model = load_pretrained("AutoModelForSeq2SeqLM", name, _SETTING, dtype=torch.float32)
    marks = {key: getattr(model.generation_config, key) for key in ("decoder_start_token_id", "eos_token_id")}
    if not all(isinstance(mark, int) for mark in marks.values()):
        raise UserError(f"{_SETTING}={name} does not give one token to start a reply and one to end it.")
    return Pretrained(model, architecture_of(model.config.to_dict()) | marks, vocabulary)


def check_coverage(vocabulary: Vocabulary | BackboneVocabulary, replies: Sequence[str], owner: str, hint: str) -> None:
    sample = replies[:: max(1, len(replies) // _REPLIES_CHECKED)]
    encoded = [vocabulary.encode_reply([text], {}) for text in sample]
    characters = sum(len("".join(text.split())) for text in sample)
    lost = 1 - sum(len("".join(vocabulary.decode(ids, {}).split())) for ids in encoded) / characters
    if lost > _MOST_LOST_CHARACTERS:
        raise UserError(f"The tokeniser of {owner} cannot write {lost:.0%} of this corpus's characters. {hint}")
    if not vocabulary.marks_word_ends and (cost := sum(map(len, encoded)) / characters) > _MOST_PIECES_PER_CHARACTER:
        raise UserError(f"The tokeniser of {owner} needs {cost:.1f} pieces for a character of this corpus. {hint}")
