"""The three stages. Each gives the loop its batches, a loss and a validation."""

import copy
from abc import abstractmethod
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from latentgen.candidate import FREE, Latent, Reply
from latentgen.config import Config, StageName
from latentgen.corpus.batches import plan_batches
from latentgen.corpus.examples import Example, Examples
from latentgen.decoding.strategies import NOISE
from latentgen.generators.base import EncodedPosts
from latentgen.metrics.measures import best_candidates
from latentgen.model import Model
from latentgen.predictors.base import Predictor
from latentgen.responder import Responder
from latentgen.storage.folder import WEIGHTS, save_weights
from latentgen.storage.weights import read_tensors
from latentgen.text.language import bare_words
from latentgen.training.engine.optimizer import adamw, generator_optimizers
from latentgen.training.engine.task import Measures, Task, Validation
from latentgen.training.reinforce import reinforce_loss
from latentgen.training.rewards import Attempt, Reward, compute_reward
from latentgen.training.validation import DevSet

Batch = Sequence[Example]
_STEPS_BETWEEN_TAGGINGS = 5  # only the log needs the replies' tags
_FEW_WARM_UP_STEPS = 8  # a CPU may give a language model fewer than a hundred steps in all
_WITHOUT_EXAMPLES = 0.15  # the share of posts, so that the model also works when it is saved without its pairs
_UNGUIDED, _EXPLORING, _BARE = 1, 2, 3  # what random numbers are for


class Stage(Task[Example]):
    name: StageName
    model: Model

    def __init__(self, responder: Responder, config: Config, train: Examples, dev: DevSet, reward: Reward) -> None:
        self.responder, self.model, self.generator = responder, responder.model, responder.model.generator
        self.config, self.dev, self.reward = config, dev, reward
        self.train, self.sizes, self.passes = train.by_post, train.sizes, config.passes
        self.dtype = torch.bfloat16 if config.precision == "bf16" else torch.float32
        self.modules = nn.ModuleDict({"model": self.model})
        self.save_every = config.save_every
        self.seed, self.dev_size = [config.seed, list(STAGES).index(self.name)], [len(dev.bags), len(dev.examples)]
        if self.generator.is_language_model:
            self.warm_up_steps = _FEW_WARM_UP_STEPS
        self.optimizers = self.build_optimizers()

    @abstractmethod
    def build_optimizers(self) -> list[torch.optim.Optimizer]: ...

    def generator_optimizers(self, rate: float) -> list[torch.optim.Optimizer]:
        return generator_optimizers(self.generator, rate, self.config.generator.weight_decay, self.dtype)

    def publish(self, folder: Path, weights: dict[str, Tensor]) -> None:
        save_weights(self.model, folder, weights)

    def published(self, folder: Path) -> dict[str, Tensor]:
        return read_tensors(folder / WEIGHTS)[0]

    def clipped_apart(self) -> list[nn.Module]:
        return [part for part in (self.generator, self.model.predictor) if part is not None]

    @property
    def predictor(self) -> Predictor:
        assert self.model.predictor is not None, "only a model with a latent has this stage"
        return self.model.predictor

    def encode(self, batch: Batch, bare: Sequence[bool] = ()) -> EncodedPosts:
        return self.model.encode([example.post for example in batch], (example.bag.text for example in batch), bare)

    def draws(self, purpose: int, *shape: int) -> np.ndarray:
        """Uniform numbers for a whole batch, so that they do not depend on how it is cut."""
        return np.random.default_rng([*self.step_seed, 0, purpose]).random(shape, np.float32)

    def token_loss(self, batch: Batch, part: slice, latents: Sequence[Latent] | None = None) -> Tensor:
        """Cross-entropy, by default with each reply under its own latent, which keeps the generator faithful."""
        starts = list(accumulate((len(example.replies) for example in batch), initial=0))
        free = self.draws(_UNGUIDED, starts[-1]) < (self.config.generator.unguided or 0.0)
        ends = free.sum() if self.generator.ends_with_pattern else len(free)
        tokens = sum(len(reply) for example in batch for reply in example.replies) + int(ends)
        latents = latents or [latent for example in batch[part] for latent in example.latents]
        drawn = zip(latents, free[starts[part.start] : starts[part.stop]], strict=True)
        bare = (self.draws(_BARE, len(batch))[part] < _WITHOUT_EXAMPLES).tolist() if self.model.selector else ()
        return (
            -self.log_probs(batch[part], [FREE if is_free else latent for latent, is_free in drawn], bare).sum()
            / tokens
        )

    def log_probs(self, batch: Batch, latents: Sequence[Latent], bare: Sequence[bool] = ()) -> Tensor:
        replies = [example.replies for example in batch]
        if self.model.selector is None:
            return self.generator([example.post for example in batch], replies, latents)
        posts = self.encode(batch, bare)
        shortlists = (pairs for pairs, bag in zip(posts.shortlists, replies, strict=True) for _ in bag)
        return self.generator(
            posts.tokens, replies, list(map(self.model.blueprint.latent.on_shortlist, latents, shortlists))
        )


class GeneratorStage(Stage):
    name = "generator"
    validations = 5

    def __init__(self, responder: Responder, config: Config, train: Examples, dev: DevSet, reward: Reward) -> None:
        super().__init__(responder, config, train, dev, reward)
        self.start_competes = self.generator.is_language_model  # which may be better left as it is

    def build_optimizers(self) -> list[torch.optim.Optimizer]:
        assert self.config.generator.learning_rate
        return self.generator_optimizers(self.config.generator.learning_rate)

    def batches(self, seed: Sequence[int]) -> list[np.ndarray]:
        assert self.config.generator.batch_tokens
        return plan_batches(self.sizes, self.config.generator.batch_tokens, seed)

    def loss(self, batch: Batch, part: slice) -> tuple[Tensor, Measures]:
        loss = self.token_loss(batch, part)
        return loss, {"loss": loss}

    def validate(self) -> Validation:
        answer = self.dev.replies if self.model.predictor is None else self.dev.guided_replies
        validation = self.dev.judge_by_loss(self._measure, answer(self.responder))
        self.generator.calibrate(validation.measures["dev_loss"], self.dev.nearest_similarities)
        if self.model.predictor is None:
            return validation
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

    def build_optimizers(self) -> list[torch.optim.Optimizer]:
        return [adamw(self.predictor.parameters(), self.config.predictor.learning_rate, weight_decay=0.1)]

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
        if self.generator.is_language_model:  # whose replies would take the whole of this short stage
            loss = self.dev.mean_loss(self._measure)
            return Validation(-loss, {"dev_loss": loss})
        return self.dev.judge_by_loss(self._measure, self.dev.replies(self.responder))

    def _measure(self, batch: Batch) -> tuple[float, float]:
        return float(self.reply_losses(batch).sum()), self._weight(batch)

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
        self.items_per_post = len(train.by_pair) / len(train.by_post)
        self.reference = copy.deepcopy(self.predictor).requires_grad_(False)
        self.modules["reference"] = self.reference

    def build_optimizers(self) -> list[torch.optim.Optimizer]:
        settings = self.config.joint
        optimizers = self.generator_optimizers(settings.generator_learning_rate)
        if not settings.freeze_predictor:
            optimizers.append(adamw(self.predictor.parameters(), settings.learning_rate, weight_decay=0.0))
        return optimizers

    def batches(self, seed: Sequence[int]) -> list[np.ndarray]:
        return plan_batches(np.ones(len(self.train), np.int64), self.config.joint.batch_posts, seed)

    def loss(self, batch: Batch, part: slice) -> tuple[Tensor, Measures]:
        settings = self.config.joint
        noise = torch.from_numpy(self.draws(_EXPLORING, len(batch), settings.samples, NOISE)[part])
        policy_loss, sampled, measures = self.policy_loss(batch[part], noise)
        self.generator.train()
        shares = [(1 - settings.sampled_loss, None), (settings.sampled_loss, sampled[:: settings.samples])]
        loss = torch.stack([share * self.token_loss(batch, part, latents) for share, latents in shares if share]).sum()
        posts = len(batch[part]) / len(batch)
        return loss + posts * policy_loss, {"loss": loss} | {name: posts * mean for name, mean in measures.items()}

    def policy_loss(self, batch: Batch, noise: Tensor) -> tuple[Tensor, list[Latent], Measures]:
        """Sample latents, write one greedy reply under each different one, and reward it."""
        self.generator.eval()
        with torch.no_grad():
            posts = self.encode(batch)
        (latents, log_probs), entropy, kl = self.predictor.explore(posts, noise.to(posts.states.device), self.reference)
        samples = log_probs.shape[1]
        drawn = [list(map(tuple, latents[start : start + samples])) for start in range(0, len(latents), samples)]
        distinct, kind = [list(dict.fromkeys(group)) for group in drawn], self.model.blueprint.latent
        logged = kind.deviation_name if self.step_seed[-1] % _STEPS_BETWEEN_TAGGINGS == 0 else None
        written = self.responder.writer.greedy(posts, [example.slots for example in batch], distinct, tag=bool(logged))
        earned, deviations = [], list[float]()
        for example, group, own, replies in zip(batch, drawn, distinct, written, strict=True):
            each, places = self._rewards(example, replies), list(map(own.index, group))
            earned.append([each[place] for place in places])
            deviations += [kind.deviation(own[place], replies[place]) for place in places if logged]
        rewards = log_probs.new_tensor(earned)

        measures = {"reward": rewards.mean(), "entropy": entropy.mean(), "kl": kl.mean()}
        measures["equal_rewards"] = (rewards == rewards[:, :1]).all(1).float().mean()  # such posts teach nothing
        if logged:
            measures[logged] = torch.tensor(deviations).mean()
        return reinforce_loss(log_probs, rewards) + self.config.joint.kl_weight * kl.mean(), latents, measures

    def _rewards(self, example: Example, replies: Sequence[Reply]) -> list[float]:
        (post, *_), bag = example.bag
        references = [reference.text for reference in bag], [bare_words(reference.words) for reference in bag]
        setting = ("".join(post), bare_words(post), *references, self.responder.blueprint.lexicon)
        return [compute_reward(self.reward, Attempt(reply.text, reply.words, *setting)) for reply in replies]

    def validate(self) -> Validation:
        """The weights that are kept are those whose best replies earn most.

        A language model answers too few posts in full to tell, so its greedy replies to more posts decide.
        """
        answers, words = self.dev.replies(self.responder), self.responder.language.words
        is_large = self.generator.is_language_model
        prompts, rewarded = self.dev.greedy_replies(self.responder) if is_large else (self.dev.prompts, answers)
        replies = ([Reply(best.text, words(best.text), None)] for best in best_candidates(rewarded))
        earned = float(np.mean(list(map(self._rewards, prompts, replies))))
        return self.dev.judge(answers, earned, {"dev_reward": earned})


STAGES: dict[StageName, type[Stage]] = {stage.name: stage for stage in (GeneratorStage, PredictorStage, JointStage)}
