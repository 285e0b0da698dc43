"""The models that write replies, a module for each kind."""

from latentgen.config import GeneratorConfig
from latentgen.errors import UserError
from latentgen.generators.base import Generator
from latentgen.generators.causal_lm import CausalLMGenerator
from latentgen.generators.scratch import ScratchGenerator
from latentgen.generators.seq2seq import Seq2SeqGenerator

GENERATORS: dict[str, type[Generator]] = {
    "scratch": ScratchGenerator,
    "seq2seq": Seq2SeqGenerator,
    "causal_lm": CausalLMGenerator,
}


def choose_generator(settings: GeneratorConfig) -> str:
    """The name of the first kind that accepts the settings."""
    try:
        for name, kind in GENERATORS.items():
            if kind.accepts(settings):
                return name
    except UserError as error:
        raise UserError(
            f"{error}\n--pretrained none trains a small model from scratch, and downloads nothing."
        ) from None
    raise UserError(
        f"generator.pretrained={settings.pretrained} is neither a causal language model, such as SmolLM2, Qwen or "
        "Llama, nor an encoder-decoder, such as T5, mT5 or BART."
    )
