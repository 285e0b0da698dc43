"""The sizes of a from-scratch generator follow the corpus, the device and the budget. Baselines get the same."""

from latentgen.candidate import LatentForm
from latentgen.config import Config, round_size
from latentgen.errors import UserError
from latentgen.generators.base import Workload

_SHAPES = [(64, 1), (128, 2), (192, 2), (256, 3), (384, 4), (512, 6)]  # width, layers
# Nominal rather than measured, so that one command always builds the same model.
_FLOPS_PER_THREAD, _MOST_USEFUL_THREADS = 35e9, 8
_GPU_FLOPS, _GPU_STEPS_PER_SECOND = 10e12, 25
_CPU_BATCH, _GPU_BATCH = 1536, 32_768
_BYTES_PER_STATE, _BYTES_PER_LOGIT, _CARD_SHARE = 400, 4, 0.7  # with room for posts four times as long as their replies
_TOKENS_PER_WORD = 1.2
_DROPOUT_PER_EPOCH = 0.025
_TOKENS_PER_PARAMETER = 2  # a model that gets to see fewer loses to a smaller one
_PARAMETERS_PER_TOKEN = 8  # a larger model than this only memorises
_UNGUIDED = 0.4


def choose_sizes(config: Config, workload: Workload, form: LatentForm | None) -> dict[str, object]:
    """A value for each size, which suits those that `config` gives."""
    tokens = _TOKENS_PER_WORD * workload.words
    given = config.generator
    vocabulary = given.vocabulary_size or round_size(6 * tokens**0.5, 100, low=2000, high=16_000)

    def batch_for(width: int, layers: int) -> int:
        most = _CPU_BATCH
        if workload.card_bytes is not None:
            token_bytes = _BYTES_PER_STATE * width * layers + _BYTES_PER_LOGIT * vocabulary
            most = workload.processes * min(_GPU_BATCH, int(_CARD_SHARE * workload.card_bytes / token_bytes))
        return given.batch_tokens or round_size(tokens / 200, 128, low=512, high=most)

    def tokens_seen(width: int, layers: int) -> float:
        if config.epochs:
            return config.epochs * tokens
        if workload.seconds is None:
            return (config.steps or 0) * min(batch_for(width, layers), tokens)
        flops_per_token = 6 * (_parameters(width, layers) + width * vocabulary / 4)
        if workload.card_bytes is None:
            rate = (
                _FLOPS_PER_THREAD * workload.processes * min(workload.threads, _MOST_USEFUL_THREADS) / flops_per_token
            )
        else:
            rate = min(
                _GPU_FLOPS * workload.processes / flops_per_token, _GPU_STEPS_PER_SECOND * batch_for(width, layers)
            )
        return min(workload.seconds * rate, workload.most_epochs * tokens)

    def suits(shape: tuple[int, int]) -> bool:
        parameters = _parameters(*shape)
        affordable = tokens_seen(*shape) >= min(_TOKENS_PER_PARAMETER * parameters, workload.most_epochs / 2 * tokens)
        return affordable and (shape <= _SHAPES[1] or parameters <= _PARAMETERS_PER_TOKEN * tokens)

    width, layers = max(filter(suits, _SHAPES), default=_SHAPES[0])
    width, layers = given.width or given.heads * -(-width // given.heads), given.layers or layers
    epochs = tokens_seen(width, layers) / tokens
    # A sketch's pattern is found by tagging it, and only tags in the decoder can be left out.
    sketches = form == "tags" and config.language != "given" and not given.append_tags
    if given.unguided and not sketches:
        raise UserError("generator.unguided needs a tagger, and a pattern that goes to the decoder. Leave it out.")
    return {
        "generator.width": width,
        "generator.layers": layers,
        "generator.dropout": round(min(0.25, max(0.0, _DROPOUT_PER_EPOCH * (epochs - 3))), 2),
        "generator.vocabulary_size": vocabulary,
        "generator.batch_tokens": batch_for(width, layers),
        "generator.learning_rate": round(1 / max(width, 128), 4),
        "generator.unguided": _UNGUIDED * sketches,
    }


def _parameters(width: int, layers: int) -> int:
    return 28 * layers * width**2
