"""A pretrained generator in the terms of plain `transformers`: weights, tokeniser and generation config."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import tokenizers
import torch
from torch import Tensor

from latentgen.nn.pretrained import build_untrained, merged_weight, quietly
from latentgen.text.pretrained_tokenizer import PretrainedTokenizer


class Standalone(NamedTuple):
    auto_class: str
    config: dict[str, Any]
    weights: Mapping[str, Tensor]  # which may be the live model's own
    tokenizer: PretrainedTokenizer
    generation: dict[str, Any]  # arguments of `GenerationConfig`
    chat_template: str | None = None

    def save(self, folder: Path) -> None:
        import transformers

        given = {name: value for name, value in self.generation.items() if value != []}  # it refuses an empty list
        with quietly():
            with torch.device("meta"):
                model = build_untrained(self.auto_class, self.config)
            model.load_state_dict(self.weights, assign=True)
            model.generation_config = transformers.GenerationConfig(**given)
            model.save_pretrained(folder)
            backend = tokenizers.Tokenizer.from_str(self.tokenizer.source)
            backend.no_padding()
            backend.no_truncation()
            # A token that the tokeniser did not have as special would be cut out of the text around it.
            special = {i: token.content for i, token in backend.get_added_tokens_decoder().items() if token.special}
            padding = special.get(self.generation["pad_token_id"]) or next(iter(special.values()), None)
            transformers.PreTrainedTokenizerFast(
                tokenizer_object=backend,
                chat_template=self.chat_template,
                eos_token=next((special[i] for i in self.generation["eos_token_id"] if i in special), None),
                pad_token=padding,
                padding_side="left" if self.chat_template else "right",
                clean_up_tokenization_spaces=False,
                model_input_names=["input_ids", "attention_mask"],
            ).save_pretrained(folder)


def merged_weights(model: Any) -> dict[str, Tensor]:
    """The weights under their names without peft, with any adapter added in. The model stays as it is."""
    stored = {key.replace(".base_layer.", "."): each for key, each in model.state_dict().items() if ".lora_" not in key}
    adapted = (f"{name}.weight" for name, layer in model.named_modules() if hasattr(layer, "lora_A"))
    return stored | {name: merged_weight(model, name).to("cpu", stored[name].dtype) for name in adapted}


def greedy_generation(tokenizer: PretrainedTokenizer, ends: Collection[int], vocabulary: int) -> dict[str, Any]:
    """The token rules of the search, as far as a generation config can state them. All ids are the model's own."""
    texts, ends = tokenizer.tokens[:vocabulary], dict.fromkeys(ends)
    blanks = [i for i, text in enumerate(texts) if text.isspace()]
    return {
        "do_sample": False,
        "num_beams": 1,
        "suppress_tokens": [i for i in range(vocabulary) if i not in ends and (i >= len(texts) or not texts[i])],
        "begin_suppress_tokens": list(ends),  # `min_new_tokens` would also forbid a reply of one token, such as "?\n"
        "bad_words_ids": [[i, after] for i in blanks if texts[i] == " " for after in (*ends, *blanks)],
    }
