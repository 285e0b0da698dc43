"""The three stages. Each gives the loop its batches, a loss and a validation."""

import copy
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from latentgen.candidate import FREE, Latent
from latentgen.config import Config, StageName
from latentgen.corpus.batches import plan_batches
from latentgen.corpus.examples import Example
from latentgen.decoding.ranking import Reply
from latentgen.decoding.strategies import Beam
from latentgen.latents.predictor import Predictor
from latentgen.metrics.faithfulness import pos_edit_distance
from latentgen.metrics.measures import best_candidates
from latentgen.models.generator import Posts
from latentgen.responder import Responder
from latentgen.text.language import bare_words
from latentgen.training.optimizer import adamw, generator_optimizers
from latentgen.training.reinforce import reinforce_loss
from latentgen.training.rewards import Attempt, Reward, pay
from latentgen.training.task import Measures, Task, Validation
from latentgen.training.validation import DevSet

Batch = Sequence[Example]


class Stage(Task[Example]):
    name: StageName

    def __init__(self, responder: Responder, config: Config, train: Batch, dev: DevSet, reward: Reward) -> None:
        self.responder, self.generator = responder, responder.generator
        self.config, self.train, self.dev, self.reward = config, train, dev, reward
        self.dtype = torch.bfloat16 if config.precision == "bf16" else torch.float32
        self.modules = nn.ModuleDict({"responder": responder})
        self.model, self.save_every = responder, config.save_every
        self.seed, self.dev_size = [config.seed, list(STAGES).index(self.name)], [len(dev.bags), len(dev.examples)]
        responder.stage = self.name

    def publish(self, folder: Path, weights: dict[str, Tensor]) -> None:
        self.responder.save_weights(folder, weights)

    def clipped_apart(self) -> list[nn.Module]:
        return [part for part in (self.generator, self.responder.predictor) if part is not None]

    @property
    def predictor(self) -> Predictor:
        assert self.responder.predictor is not None, "only a model with a latent has this stage"
        return self.responder.predictor

    def encode(self, batch: Batch) -> Posts:
        return self.generator.encode([example.post for example in batch])

    def piece_losses(self, batch: Batch, latents: Sequence[Latent] | None = None) -> Tensor:
        """Cross-entropy of each reply, by default under its own latent, which is what keeps the generator faithful."""
        latents = latents or [latent for example in batch for latent in example.latents]
        if self.generator.training and (unguided := self.config.generator.unguided):
            draws = torch.rand(len(latents)).tolist()
            latents = [FREE if draw < unguided else latent for draw, latent in zip(draws, latents, strict=True)]
        return -self.generator([example.post for example in batch], [example.replies for example in batch], latents)


class GeneratorStage(Stage):
    name = "generator"
    validations = 5

    def __init__(self, responder: Responder, config: Config, train: Batch, dev: DevSet, reward: Reward) -> None:
        super().__init__(responder, config, train, dev, reward)
        settings = config.generator
        assert settings.learning_rate
        self.optimizers = generator_optimizers(
            self.generator, settings.learning_rate, settings.weight_decay, self.dtype
        )

    def batches(self, seed: Sequence[int]) -> list[np.ndarray]:
        assert self.config.generator.batch_tokens
        return plan_batches([example.size for example in self.train], self.config.generator.batch_tokens, seed)

    def loss(self, batch: Batch, part: slice) -> tuple[Tensor, Measures]:
        loss = self.piece_losses(batch).mean()
        return loss, {"loss": loss}

    def validate(self) -> Validation:
        if self.responder.predictor is None:
            return self.dev.judge_by_loss(self.piece_losses, self.dev.replies(self.responder))
        validation = self.dev.judge_by_loss(self.piece_losses, self.dev.guided_replies(self.responder))
        # These replies were given a reference's latent, so their overlap with the references would flatter them.
        fair = ("dev_loss", "dev_top_share", "dev_pos_edit_distance", "dev_latent_overlap")
        return validation._replace(
            measures={name: value for name, value in validation.measures.items() if name in fair}
        )


class PredictorStage(Stage):
    name = "predictor"
    validations = 2

    def __init__(self, responder: Responder, config: Config, train: Batch, dev: DevSet, reward: Reward) -> None:
        super().__init__(responder, config, train, dev, reward)
        self.optimizers = [adamw(self.predictor.parameters(), config.predictor.learning_rate, weight_decay=0.1)]

    def batches(self, seed: Sequence[int]) -> list[np.ndarray]:
        return plan_batches([1] * len(self.train), self.config.predictor.batch_posts, seed)

    def reply_losses(self, batch: Batch) -> Tensor:
        self.generator.eval()
        with torch.no_grad():
            posts = self.encode(batch)
        return self.predictor.loss(posts, [example.latents for example in batch])

    def loss(self, batch: Batch, part: slice) -> tuple[Tensor, Measures]:
        loss = self.reply_losses(batch).mean()
        return loss, {"loss": loss}

    def validate(self) -> Validation:
        return self.dev.judge_by_loss(self.reply_losses, self.dev.replies(self.responder))


class JointStage(Stage):
    name = "joint"
    validations = 3
    start_competes = True

    def __init__(self, responder: Responder, config: Config, train: Batch, dev: DevSet, reward: Reward) -> None:
        # Pair by pair, so that a post is drawn as often as it has references, which make its reward more telling.
        pairs = [
            example._replace(replies=[reply], latents=[latent])
            for example in train
            for reply, latent in zip(example.replies, example.latents, strict=True)
        ]
        super().__init__(responder, config, pairs, dev, reward)
        self.reference = copy.deepcopy(self.predictor).requires_grad_(False)
        self.modules["reference"] = self.reference
        rate, decay = config.joint.generator_learning_rate, config.generator.weight_decay
        self.optimizers = generator_optimizers(self.generator, rate, decay, self.dtype)
        if not config.joint.freeze_predictor:
            self.optimizers.append(adamw(self.predictor.parameters(), config.joint.learning_rate, weight_decay=0.0))

    def batches(self, seed: Sequence[int]) -> list[np.ndarray]:
        return plan_batches([1] * len(self.train), self.config.joint.batch_posts, seed)

    def loss(self, batch: Batch, part: slice) -> tuple[Tensor, Measures]:
        policy_loss, sampled, measures = self.policy_loss(batch)
        self.generator.train()
        share = self.config.joint.sampled_loss
        shares = [(1 - share, None), (share, sampled[:: self.config.joint.samples])]
        loss = torch.stack([weight * self.piece_losses(batch, latents).mean() for weight, latents in shares if weight])
        return loss.sum() + policy_loss, {"loss": loss.sum(), **measures}

    def policy_loss(self, batch: Batch) -> tuple[Tensor, list[Latent], Measures]:
        """Sample latents, write a reply under each, and reward it."""
        samples = self.config.joint.samples
        self.generator.eval()
        with torch.no_grad():
            posts = self.encode(batch)
        (latents, log_probs), entropy, kl = self.predictor.explore(posts, samples, self.reference)

        found = [best[0].pieces if best else () for best in self.responder.write(posts, samples, latents, Beam(1))]
        drafts = [
            self.responder.as_draft(self.responder.read(best, batch[i // samples].rare), 0.0, latents[i])
            for i, best in enumerate(found)
        ]
        groups = (
            [draft.reply for draft in drafts[start : start + samples]] for start in range(0, len(drafts), samples)
        )
        rewards = log_probs.new_tensor(list(map(self._rewards, batch, groups)))

        measures = {"reward": rewards.mean(), "entropy": entropy.mean(), "kl": kl.mean()}
        measures["equal_rewards"] = (rewards == rewards[:, :1]).all(1).float().mean()  # such posts teach nothing
        tagged = [(draft.pattern, draft.reply.tags) for draft in drafts if draft.pattern and draft.reply.tags]
        if tagged:
            measures["pos_edit_distance"] = torch.tensor([pos_edit_distance(*pair) for pair in tagged]).mean()
        return reinforce_loss(log_probs, rewards) + self.config.joint.kl_weight * kl.mean(), latents, measures

    def _rewards(self, example: Example, replies: Sequence[Reply]) -> list[float]:
        (post, *_), bag = example.bag
        references = [reference.text for reference in bag], [bare_words(reference.words) for reference in bag]
        setting = ("".join(post), bare_words(post), *references, self.responder.blueprint.lexicon)
        return [pay(self.reward, Attempt(reply.text, reply.words, *setting)) for reply in replies]

    def validate(self) -> Validation:
        """The weights that are kept are those whose best replies earn most."""
        answers, words = self.dev.replies(self.responder), self.responder.language.words
        replies = ([Reply(best.text, words(best.text), None)] for best in best_candidates(answers))
        earned = float(np.mean(list(map(self._rewards, self.dev.prompts, replies))))
        return self.dev.judge(answers, earned, {"dev_reward": earned})


STAGES: dict[StageName, type[Stage]] = {stage.name: stage for stage in (GeneratorStage, PredictorStage, JointStage)}
