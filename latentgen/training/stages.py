"""The three stages. Each gives the loop its batches, a loss and a validation."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from latentgen.config import Config, StageName
from latentgen.corpus.batches import plan_batches
from latentgen.corpus.examples import Example
from latentgen.decoding.search import Beam
from latentgen.latents.predictor import Predictor
from latentgen.metrics.faithfulness import pos_edit_distance
from latentgen.metrics.overlap import max_f1
from latentgen.models.generator import Posts
from latentgen.responder import Responder
from latentgen.text.language import bare_words
from latentgen.training.optimizer import adamw, generator_optimizers
from latentgen.training.reinforce import reinforce_loss
from latentgen.training.validation import DevSet, Validation

Batch = Sequence[Example]
Measures = dict[str, Tensor]


class Stage(ABC):
    name: StageName
    validations: int  # spread evenly over the budget
    start_competes = False  # whether the weights that it starts from may be the ones that it keeps
    optimizers: list[torch.optim.Optimizer]

    def __init__(self, responder: Responder, config: Config, train: Batch, dev: DevSet) -> None:
        self.responder, self.generator = responder, responder.generator
        self.config, self.train, self.dev = config, train, dev
        self.dtype = torch.bfloat16 if config.precision == "bf16" else torch.float32
        self.modules = nn.ModuleDict({"responder": responder})  # what a checkpoint holds

    @abstractmethod
    def batches(self, seed: Sequence[int]) -> list[np.ndarray]:
        """One epoch, as indices into `train`."""

    @abstractmethod
    def loss(self, batch: Batch) -> tuple[Tensor, Measures]:
        """What to minimise, and what to log."""

    @abstractmethod
    def validate(self) -> Validation: ...

    @property
    def predictor(self) -> Predictor:
        assert self.responder.predictor is not None, "only a model with a latent has this stage"
        return self.responder.predictor

    def encode(self, batch: Batch) -> Posts:
        return self.generator.encode([example.post for example in batch])

    def piece_losses(self, batch: Batch) -> Tensor:
        """Cross-entropy of each reply under its own pattern, which is what keeps the generator faithful."""
        patterns = [pattern for example in batch for pattern in example.patterns]
        return -self.generator(self.encode(batch), [example.replies for example in batch], patterns)


class GeneratorStage(Stage):
    name = "generator"
    validations = 5

    def __init__(self, responder: Responder, config: Config, train: Batch, dev: DevSet) -> None:
        super().__init__(responder, config, train, dev)
        settings = config.generator
        assert settings.learning_rate
        self.optimizers = generator_optimizers(
            self.generator, settings.learning_rate, settings.weight_decay, self.dtype
        )

    def batches(self, seed: Sequence[int]) -> list[np.ndarray]:
        assert self.config.generator.batch_tokens
        return plan_batches([example.size for example in self.train], self.config.generator.batch_tokens, seed)

    def loss(self, batch: Batch) -> tuple[Tensor, Measures]:
        loss = self.piece_losses(batch).mean()
        return loss, {"loss": loss}

    def validate(self) -> Validation:
        if self.responder.predictor is None:
            return self.dev.judge_by_loss(self.piece_losses, self.dev.replies(self.responder))
        validation = self.dev.judge_by_loss(self.piece_losses, self.dev.guided_replies(self.responder))
        # These replies were given a reference's pattern, so their overlap with the references would flatter them.
        fair = ("dev_loss", "dev_top_share", "dev_pos_edit_distance")
        return validation._replace(
            measures={name: value for name, value in validation.measures.items() if name in fair}
        )


class PredictorStage(Stage):
    name = "predictor"
    validations = 2

    def __init__(self, responder: Responder, config: Config, train: Batch, dev: DevSet) -> None:
        super().__init__(responder, config, train, dev)
        self.optimizers = [adamw(self.predictor.parameters(), config.predictor.learning_rate, weight_decay=0.1)]

    def batches(self, seed: Sequence[int]) -> list[np.ndarray]:
        return plan_batches([1] * len(self.train), self.config.predictor.batch_posts, seed)

    def reply_losses(self, batch: Batch) -> Tensor:
        self.generator.eval()
        with torch.no_grad():
            posts = self.encode(batch)
        return self.predictor.loss(posts, [example.patterns for example in batch])

    def loss(self, batch: Batch) -> tuple[Tensor, Measures]:
        loss = self.reply_losses(batch).mean()
        return loss, {"loss": loss}

    def validate(self) -> Validation:
        return self.dev.judge_by_loss(self.reply_losses, self.dev.replies(self.responder))


class JointStage(Stage):
    name = "joint"
    validations = 3
    start_competes = True

    def __init__(self, responder: Responder, config: Config, train: Batch, dev: DevSet) -> None:
        # Pair by pair, so that a post is drawn as often as it has references, which make its reward more telling.
        pairs = [
            example._replace(replies=[reply], patterns=[pattern])
            for example in train
            for reply, pattern in zip(example.replies, example.patterns, strict=True)
        ]
        super().__init__(responder, config, pairs, dev)
        self.reference = copy.deepcopy(self.predictor).requires_grad_(False)
        self.modules["reference"] = self.reference
        rate, decay = config.joint.generator_learning_rate, config.generator.weight_decay
        self.optimizers = generator_optimizers(self.generator, rate, decay, self.dtype)
        if not config.joint.freeze_predictor:
            self.optimizers.append(adamw(self.predictor.parameters(), config.joint.learning_rate, weight_decay=0.0))

    def batches(self, seed: Sequence[int]) -> list[np.ndarray]:
        return plan_batches([1] * len(self.train), self.config.joint.batch_posts, seed)

    def loss(self, batch: Batch) -> tuple[Tensor, Measures]:
        policy_loss, measures = self.policy_loss(batch)
        self.generator.train()
        loss = self.piece_losses(batch).mean()
        return loss + policy_loss, {"loss": loss, **measures}

    def policy_loss(self, batch: Batch) -> tuple[Tensor, Measures]:
        """Sample patterns, write a reply for each, and reward it with its best F1 among the post's references."""
        samples = self.config.joint.samples
        self.generator.eval()
        with torch.no_grad():
            posts = self.encode(batch)
        (patterns, log_probs), entropy, kl = self.predictor.explore(posts, samples, self.reference)

        found = self.responder.write(posts, samples, patterns, Beam(1))
        replies = [self.responder.read(best, batch[i // samples].rare) for i, (best, *_) in enumerate(found)]
        references = [[set(bare_words(reply.words)) for reply in example.references] for example in batch]
        earned = [max_f1(set(reply.words), references[i // samples]) for i, reply in enumerate(replies)]
        rewards = log_probs.new_tensor(earned).view_as(log_probs)

        measures = {"reward": rewards.mean(), "entropy": entropy.mean(), "kl": kl.mean()}
        measures["equal_rewards"] = (rewards == rewards[:, :1]).all(1).float().mean()  # such posts teach nothing
        if distances := [pos_edit_distance(patterns[i], reply.tags) for i, reply in enumerate(replies) if reply.tags]:
            measures["pos_edit_distance"] = torch.tensor(distances).mean()
        return reinforce_loss(log_probs, rewards) + self.config.joint.kl_weight * kl.mean(), measures

    def validate(self) -> Validation:
        return self.dev.judge_by_replies(self.responder)


STAGES: dict[StageName, type[Stage]] = {stage.name: stage for stage in (GeneratorStage, PredictorStage, JointStage)}
