"""Write: drafts that follow the proposed latents, within the constraints."""

import hashlib
from collections.abc import Sequence
from functools import cache, cached_property, partial
from itertools import chain
from math import ceil, inf

import numpy as np
import torch
from torch import Tensor

from latentgen.candidate import Draft, Latent, Reply
from latentgen.config import DecodingConfig
from latentgen.decoding.bans import Bans, bans_of
from latentgen.decoding.choices import Choices, by_length, in_turn, sketch
from latentgen.decoding.constraints import Constraints
from latentgen.decoding.finishing import exact_text, invents_detail, whole_sentences
from latentgen.decoding.methods import Method, Search
from latentgen.decoding.rescoring import Rescorer, Written
from latentgen.decoding.search import Hypothesis, search
from latentgen.decoding.stragglers import Stragglers
from latentgen.decoding.strategies import NOISE, Beam, BeamsAndSamples, Sample, Strategy
from latentgen.generators.base import EncodedPosts
from latentgen.latents.base import Writing
from latentgen.model import Model
from latentgen.nn.hardware import replies_that_fit
from latentgen.predictors.base import Proposals
from latentgen.prompts import Prompt
from latentgen.text.language import bare_words
from latentgen.text.tokenizer import SLOTS, Slots, Tokens

_SLOTS = frozenset(SLOTS)
_ROWS_ON_CPU, _ROWS_ON_GPU = 768, 16_384  # replies being written at once
_MOST_LARGE_ROWS = 128
_POOLED_BEAM = 4  # a sample cannot see that its patterns leave it no good ending, and a beam can


class Writer:
    def __init__(self, model: Model) -> None:
        self.model, self.generator, self.blueprint = model, model.generator, model.blueprint
        self.language, self.rules = model.blueprint.language, model.rules
        self.rescorer = Rescorer(model.generator, model.blueprint.tokenizer, model.rules)

    def write(
        self,
        prompts: Sequence[Prompt],
        posts: EncodedPosts,
        proposals: Proposals,
        searches: list[Search],
        method: Method,
    ) -> list[list[Draft]]:
        """Each post's drafts that can be shown. Samples stay in order, and beams are put likeliest first."""
        found = (self._search(prompts, posts, proposals, each, method.config) for each in searches)
        written = [list(chain(*groups)) for groups in zip(*found, strict=True)]
        if method.ranks:
            written = self.rescorer.rescore(posts, written, method.config, freely=method.unguided and not method.forced)
            if posts.shortlists and method.config.sources == "any" and not method.forced and not searches[0].turn:
                written = list(map(list.__add__, written, self._selected(posts, proposals, method)))
            if method.config.relevance_weight:
                written = self.rescorer.with_priors(written)
        drafts = [self._finish_all(prompt, group, method) for prompt, group in zip(prompts, written, strict=True)]
        if any(each.samples for each in searches):
            return drafts
        return [sorted(group, key=lambda draft: -draft.likelihood) for group in drafts]

    @torch.inference_mode()
    def decode(
        self,
        posts: EncodedPosts,
        counts: Sequence[int],
        latents: Sequence[Latent],
        strategy: Strategy,
        config: DecodingConfig,
        choices: Sequence[Sequence[Latent]] | None = None,
        hurries: bool = False,
    ) -> list[list[Hypothesis]]:
        """The hypotheses of that many requests for each post. Each has a latent, or may follow any of its `choices`.

        If it `hurries`, drafts that run on long after the others are dropped.
        """
        generator, device, free = self.generator, self.model.device, self._search_lengths(config)
        slots = np.repeat([len(_SLOTS.intersection(post)) for post in posts.tokens], counts).tolist()
        exact = [len(latent) * generator.ends_with_pattern for latent in latents]  # a word for each tag
        lengths = [range(words, words + 1) if words else free for words in exact]
        choices = choices or [[latent] if latent else [] for latent in latents]
        further = self.blueprint.latent.constraints(
            choices, Writing(self.blueprint.tokenizer, self.blueprint.lexicon), device
        )
        further += [self._bans(config).constraint(device)] if config.banned else []
        further += [Stragglers(counts, strategy.width, device)] if hurries else []
        constraints = Constraints(self.rules, config, lengths, slots, further, generator.most_tokens)
        return search(generator.start(generator.prefill_inputs(posts, counts, latents)), constraints, strategy)

    def greedy(
        self, posts: EncodedPosts, slots: Sequence[Slots], latents: Sequence[Sequence[Latent]], tag: bool = True
    ) -> list[list[Reply]]:
        """For training: the greedy reply under each latent of each post, as written. It is empty if there is none."""
        config = self.blueprint.config.decoding
        found = self.decode(posts, list(map(len, latents)), list(chain(*latents)), Beam(1), config)
        best = (hypotheses[0].tokens if hypotheses else () for hypotheses in found)
        return [[self.read(next(best), own, tag) for _ in group] for own, group in zip(slots, latents, strict=True)]

    def read(self, tokens: Tokens, slots: Slots, tag: bool = True) -> Reply:
        """The text, with its words, and perhaps its tags, found afresh as the measures find them."""
        return self._reply(self.language.tidy(self.blueprint.tokenizer.decode(tokens, slots)), tag)

    def posts_at_once(self, rows_for_each: int) -> int:
        on_cpu = self.model.device.type == "cpu"
        rows = (
            (self.generator.most_rows or round(_ROWS_ON_CPU * self.model.workload_scale))
            if on_cpu
            else self._rows_on_gpu
        )
        return max(1, rows // rows_for_each)

    @cached_property
    def _rows_on_gpu(self) -> int:
        """Measured once, since only requests with equal plans are answered together."""
        return replies_that_fit(
            self.model.device,
            self.generator.most_rows or round(_ROWS_ON_GPU * self.model.workload_scale),
            weights=self.model.generator_size,
            width=self.generator.width,
            vocabulary=len(self.blueprint.tokenizer),
            post_tokens=self.blueprint.config.generator.max_post_pieces,
            reply_tokens=self.blueprint.most_words,
        )

    def _search(
        self, prompts: Sequence[Prompt], posts: EncodedPosts, proposals: Proposals, plan: Search, config: DecodingConfig
    ) -> list[list[Written]]:
        proposed, device = _by_post(proposals), self.model.device
        counts = plan.samples or list(map(len, proposed))
        pooled = plan.pooled and self.blueprint.latent.holds_to_any and plan.sketches < min(counts)
        lanes = _POOLED_BEAM if pooled else 1  # rows for each request
        counts, sketches = [ceil(count / lanes) for count in counts], plan.sketches // lanes
        deal = by_length if pooled else in_turn
        requests = [
            (post, choices)
            for post, (own, count) in enumerate(zip(proposed, counts, strict=True))
            for choices in [*deal(own, count - sketches), *[sketch(own)] * sketches]
        ]
        noise = _noise(prompts, [count * lanes for count in counts], plan.turn).to(device) if plan.samples else None
        # A language model's rows are large, so a post with very many takes several searches.
        is_large = self.generator.is_language_model
        most = _MOST_LARGE_ROWS if is_large and len(prompts) == 1 else inf
        width = int(min(plan.beam, most))
        size = int(min(len(requests), most / (width * lanes)))
        hypotheses: list[list[Hypothesis]] = []
        for start in range(0, len(requests), size):
            some = [own for _, own in requests[start : start + size]]
            strategy: Strategy = Beam(width)
            latents = [own[0][0] for own in some]
            if noise is not None:
                own_noise = noise[start * lanes : (start + size) * lanes]
                strategy = sample = Sample(config.temperature, own_noise, config.top_k, config.top_p, config.min_p)
                if pooled:
                    strategy = BeamsAndSamples(
                        lanes, sample, torch.tensor([not each for each in latents], device=device)
                    )
            choices = [[latent for latent, _ in own if latent] for own in some] if pooled else None
            own_counts, hurries = counts if len(prompts) > 1 else [len(some)], plan.pooled and is_large
            hypotheses += self.decode(posts, own_counts, latents, strategy, config, choices, hurries)
        written: list[list[Written]] = [[] for _ in counts]
        for (post, own), found in zip(requests, hypotheses, strict=True):
            behind = [0.0 if pooled else found[0].log_prob - each.log_prob for each in found]
            written[post] += [Written(*each, own, lag) for each, lag in zip(found, behind, strict=True)]
        return written

    def _selected(self, posts: EncodedPosts, proposals: Proposals, method: Method) -> list[list[Written]]:
        """Replies from each post's shortlist, as drafts. Not those in its prompt, which would seem too likely."""
        first, encode = self.blueprint.config.generator.examples, self.blueprint.tokenizer.encode_reply
        chosen = (pairs[first : first + method.config.selected] for pairs in posts.shortlists)
        replies = [[tuple(encode([pair.reply], {})) for pair in pairs] for pairs in chosen]
        tables = self.rescorer.log_probs(posts.tokens, replies)
        return [
            [Written(tokens, log_prob, sketch(own), source="selected") for tokens, log_prob in table.items()]
            for table, own in zip(tables, _by_post(proposals), strict=True)
        ]

    def _finish_all(self, prompt: Prompt, written: Sequence[Written], method: Method) -> list[Draft]:
        most, searched = self.blueprint.lengths(method.config)[-1], self._search_lengths(method.config)[-1]
        finish, accepts, drafts = cache(partial(self._finish, prompt, method)), self.blueprint.latent.accepts, []
        for tokens, log_prob, choices, behind, prior, source in written:
            guided = bool(choices[0][0]) and self.generator.ends_with_pattern
            cut = len(tokens) > most and self.rules.count_words(tokens) >= (most + 1 if guided else searched)
            reply, share = finish(tokens, cut)
            for latent, latent_log_prob in choices:
                if reply and accepts(latent, reply):
                    latent = latent[: len(reply.words)] if guided and share < 1 else latent
                    drafts.append(
                        Draft(reply, share * log_prob, latent, latent_log_prob, behind, share * prior, source)
                    )
                    break
        return drafts

    def _finish(self, prompt: Prompt, method: Method, tokens: Tokens, cut: bool) -> tuple[Reply | None, float]:
        """The reply, or None if it breaks a limit or a rule; and the share of the tokens' words that it keeps.

        The search works on tokens, and the finished text may fall into other words, so limits are checked again.
        """
        config, learned = method.config, self.blueprint.lexicon.spans
        tag = method.ranks or config.min_words > 1 or config.max_words is not None
        if not tag and (words := self.blueprint.tokenizer.decode_words(tokens, prompt.slots)):  # takes no tagger
            reply = Reply(self.language.tidy("".join(words)), words, None)
        else:
            reply = self.read(tokens, prompt.slots, tag)
        written = len(reply.words)
        if cut or written > (config.max_words or written):
            reply = self._reply(whole_sentences(reply.text, self.blueprint.lengths(config)[-1], self.language), tag)
        text = reply.text if learned is None else exact_text(reply.text, learned, prompt.spans, prompt.details)
        if not text or len(reply.words) < config.min_words or (config.banned and self._bans(config).found_in(text)):
            return None, 0.0
        if self.generator.is_language_model and invents_detail(reply.text, prompt.text, self.blueprint.masker):
            return None, 0.0
        return Reply(text, *reply[1:]), len(reply.words) / written

    def _reply(self, text: str, tag: bool) -> Reply:
        words, tags = self.language.tag(text) if tag else (self.language.split(text), [""])
        return Reply(text, bare_words(words), tags if all(tags) else None)

    def _bans(self, config: DecodingConfig) -> Bans:
        return bans_of(tuple(config.banned), self.language, self.blueprint.tokenizer)

    def _search_lengths(self, config: DecodingConfig) -> range:
        """A free reply may run past the limit, so that one that ends there can be told from one that is cut."""
        lengths = self.blueprint.lengths(config)
        # A pretrained tokenizer's count takes each part of a link or a number for a word.
        return range(lengths.start, lengths.stop + 1 + self.rules.counts_at_start * lengths.stop // 2)


def _by_post(proposals: Proposals) -> list[Choices]:
    latents = iter(proposals.latents)
    return [[(next(latents), log_prob) for log_prob in row] for row in proposals.log_probs.tolist()]


def _noise(prompts: Sequence[Prompt], counts: Sequence[int], turn: int) -> Tensor:
    """Random numbers that depend on the seed and the post, and not on what else is in the batch."""
    keys = (hashlib.sha256(repr((prompt.seed, turn, prompt.tokens)).encode()).digest() for prompt in prompts)
    streams = (np.random.default_rng(int.from_bytes(key)) for key in keys)
    numbers = [stream.random((count, NOISE), np.float32) for stream, count in zip(streams, counts, strict=True)]
    return torch.from_numpy(np.concatenate(numbers))
