"""The public model: it proposes latents, writes drafts under them, and ranks those."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import torch

from latentgen.candidate import Candidate, Draft, Latent
from latentgen.config import configure, flatten
from latentgen.corpus.bags import Bag
from latentgen.decoding.methods import METHODS, Method, Round
from latentgen.errors import UserError
from latentgen.files.resource_errors import report_resource_errors
from latentgen.model import Model
from latentgen.nn.hardware import choose_device, in_batches
from latentgen.prompts import Prompt, make_prompt
from latentgen.proposer import Proposer
from latentgen.ranking.ranker import Ranker
from latentgen.runtimes.sessions import choose_runtime
from latentgen.storage.export import export_model
from latentgen.storage.folder import empty_folder, load_trained, save_model, shareable
from latentgen.storage.hub import push_model
from latentgen.writer import Writer

logger = logging.getLogger(__name__)

MOST_CANDIDATES = 100
_SAMPLING_SETTINGS = {"temperature", "top_k", "top_p", "min_p"}


class Plan(NamedTuple):
    """A checked request. Posts whose plans are equal can be answered together."""

    method: Method
    forced: Latent | None
    posts_at_once: int


class Responder:
    """Answers a post with several replies, each following a latent."""

    def __init__(self, model: Model) -> None:
        self.model, self.blueprint, self.language = model, model.blueprint, model.blueprint.language
        self.proposer, self.writer = Proposer(model), Writer(model)
        self.ranker = Ranker(model.blueprint.lexicon, model.blueprint.latent)
        if selector := model.selector:
            self.ranker.embed = lambda texts: selector.embed(texts, model.device)

    @classmethod
    def from_pretrained(cls, model: str | Path, device: str | None = None, runtime: str | None = None) -> Self:
        """Open a model folder or a Hugging Face Hub id, on a GPU if there is one.

        On a CPU, `runtime` says how it runs: through onnxruntime in `int8` or `fp32`, or `eager` in PyTorch.
        """
        chosen = choose_device(device)
        loaded = load_trained(model, choose_runtime(runtime, chosen))
        with report_resource_errors(model):
            return cls(loaded.place(chosen))

    def save_pretrained(self, folder: str | Path, *, with_pairs: bool = False) -> None:
        """Write the model alone, without the files of its run, to a new or empty folder.

        The training pairs that a language model takes its examples from are left out, unless `with_pairs`.
        """
        save_model(self.model, empty_folder(folder), shareable(self.blueprint, with_pairs))

    def push_to_hub(
        self, repo_id: str, *, private: bool = True, with_pairs: bool = False, token: str | None = None
    ) -> str:
        """Upload what `save_pretrained` writes to the Hugging Face Hub, and return the repository's address.

        A repository that is already public is refused, unless `private` is false.
        """
        return push_model(self.model, repo_id, private, with_pairs, token)

    def export(self, folder: str | Path, *, with_pairs: bool = False) -> None:
        """Write a pretrained generator, with its adapter merged, to a new or empty folder that `transformers` opens.

        `with_pairs` adds the training pairs that a language model takes its examples from, as JSON Lines.
        """
        export_model(self.model, folder, with_pairs)

    def generate(
        self,
        post: str,
        n: int = 1,
        *,
        context: Sequence[str] = (),
        pattern: str | Latent | None = None,
        like: str | None = None,
        banned: Sequence[str] = (),
        seed: int = 0,
        settings: Mapping[str, Any] | None = None,
    ) -> list[Candidate]:
        """`n` different replies, best first.

        `context` holds earlier turns, oldest first. `pattern` gives the tags to follow, and `like` a reply to take them
        from, or the sentence for a model of that latent. `banned` adds to the words that never appear.
        `settings` overrides decoding settings, as in `{"beam": 4}`.
        """
        if not isinstance(post, str):
            raise UserError("`generate` answers one post, given as text. For several, use `generate_many`.")
        bag = Bag(post, context=(context,) if isinstance(context, str) else tuple(context))
        return next(
            self.generate_many([bag], n, pattern=pattern, like=like, banned=banned, seed=seed, settings=settings)
        )

    def generate_many(
        self,
        posts: Sequence[str | Bag],
        n: int = 1,
        *,
        pattern: str | Latent | None = None,
        like: str | None = None,
        banned: Sequence[str] = (),
        seed: int = 0,
        settings: Mapping[str, Any] | None = None,
    ) -> Iterator[list[Candidate]]:
        """What `generate` gives for each post, in order, computed in batches."""
        plan = self.plan(n, pattern=pattern, like=like, banned=banned, settings=settings)
        bags = [Bag(post) if isinstance(post, str) else post for post in ([posts] if isinstance(posts, str) else posts)]
        if not self.blueprint.config.reads_context and any(bag.context for bag in bags):
            logger.warning("The context is not used, because this model's training data had none.")

        def answer(some: Sequence[Bag]) -> list[list[Candidate]]:
            return self.answer([self.prompt(bag, seed) for bag in some], plan)

        return in_batches(answer, bags, plan.posts_at_once, self.model.workers)

    def plan(
        self,
        n: int = 1,
        *,
        pattern: str | Latent | None = None,
        like: str | None = None,
        banned: Sequence[str] = (),
        settings: Mapping[str, Any] | None = None,
    ) -> Plan:
        """Check a request."""
        if not 1 <= n <= MOST_CANDIDATES:
            raise UserError(f"The number of replies must be from 1 to {MOST_CANDIDATES}, not {n}.")
        named = {name.removeprefix("decoding."): value for name, value in flatten(settings or {}).items()}
        model, own = self.model, self.blueprint.config
        config = configure(own.decoding, named)
        # A request may add to the words that its model bans, and never takes any away.
        every_ban = [*own.decoding.banned, *config.banned, *([banned] if isinstance(banned, str) else banned)]
        config = configure(config, {"banned": every_ban}) if every_ban else config
        forced = self.proposer.parse(pattern, like, config)
        method = METHODS[config.method](config, n, bool(model.predictor), bool(forced), model.generator.writes_freely)
        if not method.samples and (unused := sorted(_SAMPLING_SETTINGS.intersection(named))):
            logger.warning("%s has no effect without method=sample.", unused[0])
        if model.predictor and model.stage == "generator" and not forced:
            logger.warning("This model has not had the predictor stage, so it tries the same latents for every post.")
        return Plan(method, forced, self.writer.posts_at_once(method.rounds()[0].rows))

    def prompt(self, bag: Bag, seed: int = 0) -> Prompt:
        return make_prompt(bag, self.blueprint, seed)

    @torch.inference_mode()
    def answer(self, prompts: Sequence[Prompt], plan: Plan) -> list[list[Candidate]]:
        """One batch, of about `plan.posts_at_once` posts at most."""
        method, n = plan.method, plan.method.wanted
        drafts: list[list[Draft]] = [[] for _ in prompts]
        lacking = dict.fromkeys(range(len(prompts)), n)
        for round_ in method.rounds():
            short, size = list(lacking), self.writer.posts_at_once(round_.rows)
            for some in (short[start : start + size] for start in range(0, len(short), size)):
                more = self._draft([prompts[i] for i in some], [lacking[i] for i in some], round_, plan)
                for i, group in zip(some, more, strict=True):
                    drafts[i] += group
            lacking = {i: lack for i in short if (lack := n - len({draft.reply.text for draft in drafts[i]})) > 0}
            if not lacking:
                break
        else:
            fewest, posts = n - max(lacking.values()), f", for {len(lacking)} posts" if len(lacking) > 1 else ""
            logger.warning(
                "Only %d of %d replies were whole, exact and within the bans and limits%s.", fewest, n, posts
            )
        return self.ranker.rank(prompts, drafts, n, method.config) if method.ranks else self.ranker.first(drafts, n)

    def _draft(self, prompts: Sequence[Prompt], lacking: Sequence[int], round_: Round, plan: Plan) -> list[list[Draft]]:
        posts = self.model.encode([prompt.tokens for prompt in prompts], (prompt.text for prompt in prompts))
        proposals = self.proposer.propose(posts, round_.latents, plan.method.config, plan.forced)
        searches = round_.searches(proposals.log_probs.shape[1], lacking)
        return self.writer.write(prompts, posts, proposals, searches, plan.method)
