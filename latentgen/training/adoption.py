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
    tokenizer = load_pretrained("AutoTokenizer", name, _SETTING)
    if getattr(tokenizer, "backend_tokenizer", None) is None:
        raise UserError(f"{_SETTING}={name} has no tokeniser that the `tokenizers` library can run.")
    vocabulary = BackboneVocabulary(tokenizer.backend_tokenizer.to_str())
    check_coverage(vocabulary, replies, name, "Choose a model for this language, such as google/mt5-small.")
    model = load_pretrained("AutoModelForSeq2SeqLM", name, _SETTING, dtype=torch.float32)
    start, end = _start_token(model, tokenizer), _end_token(model, tokenizer)
    if start is None or end is None:
        raise UserError(f"{_SETTING}={name} does not give a token to start a reply and one to end it.")
    marks = {"decoder_start_token_id": start, "eos_token_id": end}
    return Pretrained(model, architecture_of(model.config.to_dict()) | marks, vocabulary)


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


def check_coverage(vocabulary: Vocabulary | BackboneVocabulary, replies: Sequence[str], owner: str, hint: str) -> None:
    sample = replies[:: max(1, len(replies) // _REPLIES_CHECKED)]
    encoded = [vocabulary.encode_reply([text], {}) for text in sample]
    characters = sum(len("".join(text.split())) for text in sample)
    lost = 1 - sum(len("".join(vocabulary.decode(ids, {}).split())) for ids in encoded) / characters
    if lost > _MOST_LOST_CHARACTERS:
        raise UserError(f"The tokeniser of {owner} cannot write {lost:.0%} of this corpus's characters. {hint}")
    if not vocabulary.marks_word_ends and (cost := sum(map(len, encoded)) / characters) > _MOST_PIECES_PER_CHARACTER:
        raise UserError(f"The tokeniser of {owner} needs {cost:.1f} pieces for a character of this corpus. {hint}")
