"""Training one voter, in the project's loop."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from latentgen.conversation.acts.calibration import Calibration
from latentgen.conversation.acts.network import Network
from latentgen.conversation.acts.plan import Stage
from latentgen.conversation.acts.settings import ActsConfig
from latentgen.conversation.acts.tagger import ActTagger
from latentgen.conversation.acts.utterances import Utterance
from latentgen.metrics.classification import Confusion
from latentgen.nn.hardware import has_fast_bf16
from latentgen.storage.folder import WEIGHTS
from latentgen.storage.weights import read_tensors, with_prefix
from latentgen.training.engine.optimizer import Muon, adamw
from latentgen.training.engine.task import Measures, Task, Validation

_NGRAM_RATE = 0.5  # for each example
_WEIGHT_DECAY = 0.05
_REFIT_RATE = 0.4  # of the peak
_HEAD_RATE = 0.25  # of the peak, above an encoder, whose batches are smaller
_LENGTHS_IN_BATCH = 4
_LARGE = 20_000  # examples, which an encoder will not overfit
_BATCH_SIZES = {"ngrams": (32, 128), "subwords": (64, 128), "pretrained": (32, 48)}  # for a small and a large corpus


class Example(NamedTuple):
    inputs: Any
    labels: Counter[int]  # of all the copies of its text


class VoterTask(Task[Example]):
    """Without a dev set, it keeps its last weights."""

    def __init__(self, tagger: ActTagger, stage: Stage, config: ActsConfig) -> None:
        name, voter, dev = stage.name, stage.voter, stage.dev
        self.name, self.tagger, self.voter = name, tagger, voter
        self.model = model = tagger.voters[voter]
        self.modules = nn.ModuleDict({"model": model})
        self.seed, self.save_every = [config.seed, *name.encode()], config.save_every
        self.device = next(model.parameters()).device
        self.dtype = torch.bfloat16 if voter == "pretrained" and has_fast_bf16(self.device) else torch.float32

        self.train = self._examples(stage.train)
        self.dev, self.dev_size = model.prepare(dev) if dev else [], [len(dev)]
        self.truth = np.array([tagger.labels.index(utterance.act) for utterance in dev])
        large = len(self.train) > _LARGE
        self.batch_size = _BATCH_SIZES[voter][large]
        self.validations = 1 if not dev or (large and voter == "pretrained") else 4
        self.optimizers = self._optimizers(config, _REFIT_RATE if stage.refits else 1.0)

    def batches(self, seed: Sequence[int]) -> list[np.ndarray]:
        """A batch has a few lengths: one alone would lean to some labels, and many would be slow."""
        random = np.random.default_rng(seed)
        order = random.permutation(len(self.train))
        if isinstance(self.model, Network):
            order = order[np.argsort([len(self.train[index].inputs.tokens) for index in order], kind="stable")]
        count = math.ceil(len(order) / self.batch_size)
        runs = np.array_split(order, count * _LENGTHS_IN_BATCH)
        quarters = np.arange(len(runs)).reshape(_LENGTHS_IN_BATCH, count)
        return [np.concatenate([runs[run] for run in chosen]) for chosen in random.permuted(quarters, axis=1).T]

    def loss(self, batch: Sequence[Example], part: slice) -> tuple[Tensor, Measures]:
        examples = batch[part]
        targets = np.zeros((len(examples), len(self.tagger.labels)), np.float32)
        for row, example in zip(targets, examples, strict=True):
            row[list(example.labels)] = list(example.labels.values())
        shares = torch.from_numpy(targets / targets.sum(1, keepdims=True)).to(self.device)
        logits = self.model([example.inputs for example in examples])
        loss = F.cross_entropy(logits.float(), shares, reduction="sum") / len(batch)
        return loss, {"loss": loss}

    def validate(self) -> Validation:
        if not self.dev:
            return Validation(0.0, {})
        votes = {self.voter: self.model(self.dev).float().cpu().numpy()}
        # Overconfidence is mended afterwards, so it must not count against these weights.
        probabilities = Calibration.fit(votes, self.truth).probabilities(votes)
        loss = -np.log(probabilities[np.arange(len(self.truth)), self.truth].clip(1e-30)).mean()
        scores = Confusion.of(self.truth, probabilities.argmax(1), len(self.tagger.labels)).summary()
        shown = {"loss": float(loss)} | {name: scores[name] for name in ("accuracy", "weighted_f1", "macro_f1")}
        return Validation(-shown["loss"], {f"dev_{name}": value for name, value in shown.items()})

    def publish(self, folder: Path, weights: dict[str, Tensor]) -> None:
        self.tagger.save_weights(folder, {f"{self.voter}.{name}": tensor for name, tensor in weights.items()})

    def published(self, folder: Path) -> dict[str, Tensor]:
        return with_prefix(read_tensors(folder / WEIGHTS)[0], f"{self.voter}.")

    def clipped_apart(self) -> list[nn.Module]:
        return [self.model] if isinstance(self.model, Network) else []  # sparse gradients cannot be clipped

    def _examples(self, utterances: Sequence[Utterance]) -> list[Example]:
        """A text that occurs n times is shown √n times, with the shares of its labels: "Yeah." is soon learned."""
        model = self.tagger.voters[self.voter]
        reads_context = isinstance(model, Network) and model.window > 1
        numbers = {label: number for number, label in enumerate(self.tagger.labels)}
        merged: dict[Utterance, Counter[int]] = defaultdict(Counter)
        for text, act, context in utterances:
            merged[Utterance(text, context=context if reads_context else ())][numbers[act]] += 1
        examples = map(Example, model.prepare(list(merged)), merged.values())
        return [example for example in examples for _ in range(round(example.labels.total() ** 0.5))]

    def _optimizers(self, config: ActsConfig, scale: float) -> list[torch.optim.Optimizer]:
        if not isinstance(self.model, Network):
            return [torch.optim.SGD(self.model.parameters(), _NGRAM_RATE * min(self.batch_size, len(self.train)))]
        if config.freeze and self.voter == "pretrained":
            self.model.embedding.requires_grad_(False)
        rate = scale * config.learning_rate * (_HEAD_RATE if self.voter == "pretrained" else 1.0)
        trained = {name: weights for name, weights in self.model.named_parameters() if weights.requires_grad}
        # Muon learns the encoder's matrices in half the steps. It does not suit weights that AdamW has pretrained.
        matrices = [trained.pop(name) for name in list(trained) if name.startswith("encoder.") and "weight" in name]
        pretrained = [trained.pop(name) for name in list(trained) if name.startswith("embedding.model.")]
        optimizers = [Muon(matrices, rate, _WEIGHT_DECAY, torch.float32), adamw(trained.values(), rate, _WEIGHT_DECAY)]
        if pretrained:
            optimizers.append(adamw(pretrained, scale * config.encoder_learning_rate, _WEIGHT_DECAY))
        return optimizers
