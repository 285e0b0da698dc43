"""The three stages. Each gives the loop its batches, a loss and a validation."""

import copy
from collections.abc import Sequence
from itertools import accumulate, chain
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from latentgen.candidate import FREE, Latent
from latentgen.config import Config, StageName
from latentgen.corpus.batches import plan_batches
from latentgen.corpus.examples import Example, Examples
from latentgen.decoding.ranking import Reply
from latentgen.decoding.strategies import NOISE, Beam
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
_STEPS_BETWEEN_TAGGINGS = 5  # only the log needs the replies' tags
_UNGUIDED, _EXPLORING = 1, 2  # what random numbers are for


class Stage(Task[Example]):
    name: StageName

    def __init__(self, responder: Responder, config: Config, train: Examples, dev: DevSet, reward: Reward) -> None:
        self.responder, self.generator = responder, responder.generator
        self.config, self.dev, self.reward = config, dev, reward
        self.train, self.sizes, self.passes = train.by_post, train.sizes, config.passes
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

    def draws(self, purpose: int, *shape: int) -> np.ndarray:
        """Uniform numbers for a whole batch, so that they do not depend on how it is cut."""
        return np.random.default_rng([*self.step_seed, 0, purpose]).random(shape, np.float32)

    def piece_loss(self, batch: Batch, part: slice, latents: Sequence[Latent] | None = None) -> Tensor:
        """Cross-entropy, by default with each reply under its own latent, which keeps the generator faithful."""
        starts = list(accumulate((len(example.replies) for example in batch), initial=0))
        free = self.draws(_UNGUIDED, starts[-1]) < (self.config.generator.unguided or 0.0)
        ends = free.sum() if self.generator.ends_with_pattern else len(free)
        pieces = sum(len(reply) for example in batch for reply in example.replies) + int(ends)
        latents = latents or [latent for example in batch[part] for latent in example.latents]
        drawn = zip(latents, free[starts[part.start] : starts[part.stop]], strict=True)
        return -self.log_probs(batch[part], [FREE if is_free else latent for latent, is_free in drawn]).sum() / pieces

    def log_probs(self, batch: Batch, latents: Sequence[Latent]) -> Tensor:
        return self.generator([example.post for example in batch], [example.replies for example in batch], latents)


class GeneratorStage(Stage):
    name = "generator"
    validations = 5

    def __init__(self, responder: Responder, config: Config, train: Examples, dev: DevSet, reward: Reward) -> None:
        super().__init__(responder, config, train, dev, reward)
        settings = config.generator
        assert settings.learning_rate
        self.optimizers = generator_optimizers(self.generator, settings.learning_rate, settings, self.dtype)

    def batches(self, seed: Sequence[int]) -> list[np.ndarray]:
        assert self.config.generator.batch_tokens
        return plan_batches(self.sizes, self.config.generator.batch_tokens, seed)

    def loss(self, batch: Batch, part: slice) -> tuple[Tensor, Measures]:
        loss = self.piece_loss(batch, part)
        return loss, {"loss": loss}

    def validate(self) -> Validation:
        if self.responder.predictor is None:
            return self.dev.judge_by_loss(self._measure, self.dev.replies(self.responder))
        validation = self.dev.judge_by_loss(self._measure, self.dev.guided_replies(self.responder))
        # These replies were given a reference's latent, so their overlap with the references would flatter them.
        fair = ("dev_loss", "dev_top_share", "dev_pos_edit_distance", "dev_latent_overlap")
        return validation._replace(
            measures={name: value for name, value in validation.measures.items() if name in fair}
        )

    def _measure(self, batch: Batch) -> tuple[float, float]:
        log_probs = self.log_probs(batch, [latent for example in batch for latent in example.latents])
        return -float(log_probs.sum()), len(log_probs)


class PredictorStage(Stage):
    name = "predictor"
    validations = 2

    def __init__(self, responder: Responder, config: Config, train: Examples, dev: DevSet, reward: Reward) -> None:
        super().__init__(responder, config, train, dev, reward)
        self.optimizers = [adamw(self.predictor.parameters(), config.predictor.learning_rate, weight_decay=0.1)]

    def batches(self, seed: Sequence[int]) -> list[np.ndarray]:
        return plan_batches(np.ones(len(self.train), np.int64), self.config.predictor.batch_posts, seed)

    def reply_losses(self, batch: Batch) -> Tensor:
        self.generator.eval()
        with torch.no_grad():
            posts = self.encode(batch)
        return self.predictor.loss(posts, [example.latents for example in batch])

    def loss(self, batch: Batch, part: slice) -> tuple[Tensor, Measures]:
        loss = self.reply_losses(batch[part]).sum() / self._weight(batch)
        return loss, {"loss": loss}

    def validate(self) -> Validation:
        replies = self.dev.replies(self.responder)
        return self.dev.judge_by_loss(
            lambda batch: (float(self.reply_losses(batch).sum()), self._weight(batch)), replies
        )

    def _weight(self, batch: Batch) -> float:
        return self.predictor.weight([latent for example in batch for latent in example.latents])


class JointStage(Stage):
    name = "joint"
    validations = 3
    start_competes = True

    def __init__(self, responder: Responder, config: Config, train: Examples, dev: DevSet, reward: Reward) -> None:
        super().__init__(responder, config, train, dev, reward)
        # Pair by pair, so that a post is drawn as often as it has references, which make its reward more telling.
        self.train = train.by_pair
        self.reference = copy.deepcopy(self.predictor).requires_grad_(False)
        self.modules["reference"] = self.reference
        rate = config.joint.generator_learning_rate
        self.optimizers = generator_optimizers(self.generator, rate, config.generator, self.dtype)
        if not config.joint.freeze_predictor:
            self.optimizers.append(adamw(self.predictor.parameters(), config.joint.learning_rate, weight_decay=0.0))

    def batches(self, seed: Sequence[int]) -> list[np.ndarray]:
        return plan_batches(np.ones(len(self.train), np.int64), self.config.joint.batch_posts, seed)

    def loss(self, batch: Batch, part: slice) -> tuple[Tensor, Measures]:
        settings = self.config.joint
        noise = torch.from_numpy(self.draws(_EXPLORING, len(batch), settings.samples, NOISE)[part])
        policy_loss, sampled, measures = self.policy_loss(batch[part], noise)
        self.generator.train()
        shares = [(1 - settings.sampled_loss, None), (settings.sampled_loss, sampled[:: settings.samples])]
        loss = torch.stack([share * self.piece_loss(batch, part, latents) for share, latents in shares if share]).sum()
        posts = len(batch[part]) / len(batch)
        return loss + posts * policy_loss, {"loss": loss} | {name: posts * mean for name, mean in measures.items()}

    def policy_loss(self, batch: Batch, noise: Tensor) -> tuple[Tensor, list[Latent], Measures]:
        """Sample latents, write a reply under each, and reward it."""
        self.generator.eval()
        with torch.no_grad():
            posts = self.encode(batch)
        (latents, log_probs), entropy, kl = self.predictor.explore(posts, noise.to(posts.states.device), self.reference)
        samples = log_probs.shape[1]
        drawn = [list(map(tuple, latents[start : start + samples])) for start in range(0, len(latents), samples)]
        watched = self.responder.form == "tags" and self.responder.language.tagger != "given"
        tag = watched and self.step_seed[-1] % _STEPS_BETWEEN_TAGGINGS == 0
        written = self._write(posts, batch, drawn, tag)
        paid = [
            dict(zip(replies, self._rewards(example, list(replies.values())), strict=True))
            for example, replies in zip(batch, written, strict=True)
        ]
        rewards = log_probs.new_tensor(
            [[pays[latent] for latent in group] for pays, group in zip(paid, drawn, strict=True)]
        )

        measures = {"reward": rewards.mean(), "entropy": entropy.mean(), "kl": kl.mean()}
        measures["equal_rewards"] = (rewards == rewards[:, :1]).all(1).float().mean()  # such posts teach nothing
        if tag:
            pairs = (
                (latent, replies[latent]) for replies, group in zip(written, drawn, strict=True) for latent in group
            )
            distances = [pos_edit_distance(latent, reply.tags or ()) for latent, reply in pairs]
            measures["pos_edit_distance"] = torch.tensor(distances).mean()
        return reinforce_loss(log_probs, rewards) + self.config.joint.kl_weight * kl.mean(), latents, measures

    def _write(
        self, posts: Posts, batch: Batch, drawn: Sequence[Sequence[Latent]], tag: bool
    ) -> list[dict[Latent, Reply]]:
        """The greedy reply under each of a post's latents, written once however often that was drawn."""
        distinct = [list(dict.fromkeys(group)) for group in drawn]
        found = self.responder.write(posts, list(map(len, distinct)), list(chain.from_iterable(distinct)), Beam(1))
        best = (hypotheses[0].pieces if hypotheses else () for hypotheses in found)
        return [
            {latent: self.responder.read(next(best), example.slots, tag) for latent in group}
            for example, group in zip(batch, distinct, strict=True)
        ]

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
