"""The encoder-decoder that is trained from scratch: it follows a latent, and can copy from what it reads."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from latentgen.candidate import Latent, LatentForm
from latentgen.config import GeneratorConfig
from latentgen.models.generator import Generator, Pieces, Posts
from latentgen.models.guide import Guides, TagGuide
from latentgen.models.output import BandedSoftmax, Bands, Outputs
from latentgen.models.packing import Sequences, View, owners
from latentgen.models.transformer import (
    Attend,
    CachedWriter,
    Layer,
    Projection,
    attend_across,
    attend_within,
    bind_all,
    dropout,
    embed_position,
)
from latentgen.text.vocabulary import END, PAD, START, TURN, UNKNOWN, Vocabulary

_COPY_WIDTH = 64


class Source(NamedTuple):
    """Texts that the decoder attends to and copies from."""

    sequences: Sequences
    of_reply: Tensor  # [R]: the text that each reply reads
    memories: list[Tensor]  # each decoder layer's keys and values, on the grid
    copy_keys: Tensor  # [G, C, copy width]
    pieces: Tensor  # [G, C]


class Brief(NamedTuple):
    """All that a batch of replies is written from."""

    sources: list[Source]  # the posts, then any latent sentences
    guides: Guides | None
    layers: list[Callable[..., Tensor]]
    bands: Bands


class GuidedGenerator(Generator):
    ends_word: Tensor

    def __init__(
        self, config: GeneratorConfig, vocabulary: Vocabulary, follows: LatentForm | None, tags: Sequence[str]
    ) -> None:
        super().__init__()
        assert config.width and config.layers and config.dropout is not None, "sizes are chosen before building"
        assert config.max_reply_words
        width, heads, self.dropout, layers = config.width, config.heads, config.dropout, range(config.layers)
        self.width, self.vocabulary, self.max_post_pieces = width, vocabulary, config.max_post_pieces
        self.appends_tags = follows == "tags" and config.append_tags
        self.ends_with_pattern = follows == "tags" and not config.append_tags
        self.reads_sentence = follows == "sentence"

        self.embedding = nn.Embedding(len(vocabulary), width)
        appended = (config.max_reply_words + 1) * self.appends_tags
        self.post_positions = nn.Embedding(config.max_post_pieces + appended, width)
        self.reply_positions = nn.Embedding(2 * config.max_reply_words, width)
        self.guide = TagGuide(tags, width) if self.ends_with_pattern else None
        self.encoder = nn.ModuleList(Layer(width, heads, self.dropout, sources=0) for _ in layers)
        self.decoder = nn.ModuleList(Layer(width, heads, self.dropout, sources=1 + self.reads_sentence) for _ in layers)
        self.memories = nn.ModuleList(Projection(width, heads, parts=2) for _ in layers)
        self.encoder_norm, self.decoder_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.copy_query, self.copy_key = nn.Linear(width, _COPY_WIDTH), nn.Linear(width, _COPY_WIDTH, bias=False)
        self.write_bias = nn.Parameter(torch.tensor(4.0))  # start by writing far more than copying
        self.softmax = BandedSoftmax(width, len(vocabulary), len(vocabulary.spans or ()))
        if self.appends_tags:
            self.tag_ids = {tag: place for place, tag in enumerate(tags, start=len(vocabulary))}
            self.tag_embedding = nn.Embedding(len(tags), width)
        if self.reads_sentence:
            self.sentence_memories = nn.ModuleList(Projection(width, heads, parts=2) for _ in layers)
            self.sentence_key = nn.Linear(width, _COPY_WIDTH)
        self.register_buffer("ends_word", torch.tensor(vocabulary.ends_word()), persistent=False)
        self.input_scale = width**0.5
        for module in self.modules():
            if isinstance(module, nn.Embedding):
                nn.init.normal_(module.weight, std=0.3 / self.input_scale)

    def continue_from(self, weights: Mapping[str, Tensor]) -> None:
        """Take an earlier model's weights. It may have had fewer span pieces, and another limit on replies."""
        grown = {}
        for name, own in self.state_dict().items():
            old = weights[name]
            grown[name] = torch.cat([old[: len(own)], own[len(old) :]]) if own.dim() else old
        self.load_state_dict(grown)

    def encode(self, posts: Sequence[Pieces]) -> Posts:
        sequences, table = Sequences.of(posts, self.device), self.embedding.weight
        if self.appends_tags:
            table = torch.cat([table, self.tag_embedding.weight])
        states = F.embedding(sequences.ids, table) + embed_position(sequences.position, self.post_positions.weight)
        states = dropout(states * self.input_scale, self.dropout * self.training)
        attend = attend_within(sequences.grid, causal=False)
        for layer in bind_all(self.encoder):
            states = layer(states, attend)
        return Posts(posts, sequences, self.encoder_norm(states))

    def forward(
        self, posts: Sequence[Pieces], replies: Sequence[Sequence[Pieces]], latents: Sequence[Latent] | None
    ) -> Tensor:
        brief = self._brief(posts, owners(map(len, replies), self.device), latents)
        flat = [reply for bag in replies for reply in bag]
        told = [bool(pattern) for pattern in latents] if latents and self.ends_with_pattern else [False] * len(flat)
        ended = [reply if knows_end else [*reply, END] for reply, knows_end in zip(flat, told, strict=True)]
        targets = Sequences.of(ended, self.device)
        previous = targets.shifted(START)
        words_before = self.ends_word[previous].cumsum(0)
        word = words_before - words_before[torch.arange(len(previous), device=self.device) - targets.position]
        attend = [attend_within(targets.grid, causal=True)] * len(self.decoder)
        return self._decoder(brief, targets.owner)(previous, targets.position, word, attend).log_prob_of(targets.ids)

    def writer(self, posts: Posts, counts: Sequence[int], latents: Sequence[Latent] | None) -> CachedWriter:
        brief = self._brief(posts.pieces, owners(counts, self.device), latents, posts)
        requests = torch.arange(sum(counts), device=self.device)
        return CachedWriter(len(self.decoder), requests, partial(self._decoder, brief))

    def _decoder(self, brief: Brief, reply: Tensor) -> Callable[..., Outputs]:
        """The decoder for tokens of these replies: whole ones, or one step after another of a search."""
        views = [source.sequences.readers(source.of_reply[reply]) for source in brief.sources]
        across = [
            map(partial(attend_across, view), source.memories)
            for source, view in zip(brief.sources, views, strict=True)
        ]
        layers = list(zip(brief.layers, *across, strict=True))
        copiers = [self._copier(source, view) for source, view in zip(brief.sources, views, strict=True)]
        pieces = _joined([each for each, _ in copiers])
        embedding, positions, share = self.embedding.weight, self.reply_positions.weight, self.dropout * self.training

        def decode(previous: Tensor, position: Tensor | int, word: Tensor, own: Sequence[Attend]) -> Outputs:
            states = F.embedding(previous, embedding) + embed_position(position, positions)
            if brief.guides is not None:
                states = states + brief.guides.at(reply, word)
            states = dropout(states * self.input_scale, share)
            for (layer, *attends), attend in zip(layers, own, strict=True):
                states = layer(states, attend, *attends)
            states = self.decoder_norm(states)
            query = self.copy_query(states)
            return Outputs(brief.bands, states, _joined([match(query) for _, match in copiers]), pieces)

        return decode

    def _copier(self, source: Source, view: View) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
        """The pieces [T, C] that each token could copy, and their logits as a function of its query."""
        grid, keys = view.grid, source.copy_keys.index_select(0, view.reads).mT
        pieces = source.pieces.index_select(0, view.reads[grid.row])
        bias = grid.pack(view.mask[:, 0]) + self.write_bias * (pieces == START)
        return pieces, lambda query: bias.add(grid.pack(grid.spread(query).bmm(keys)), alpha=_COPY_WIDTH**-0.5)

    def _brief(
        self, posts: Sequence[Pieces], post_of: Tensor, latents: Sequence[Latent] | None, encoded: Posts | None = None
    ) -> Brief:
        latents, each_its_own = latents or [], torch.arange(len(post_of), device=self.device)
        if self.appends_tags:
            tails = ([self.tag_ids.get(tag, UNKNOWN) for tag in tags] for tags in latents)
            posts = [[*posts[post], TURN, *tail] for post, tail in zip(post_of.tolist(), tails, strict=True)]
            encoded, post_of = None, each_its_own
        sources = [self._source(encoded or self.encode(posts), post_of, self.memories, self.copy_key)]
        if self.reads_sentence:
            sentences = [[START, *self.vocabulary.encode_reply(words, {})][: self.max_post_pieces] for words in latents]
            sources.append(
                self._source(self.encode(sentences), each_its_own, self.sentence_memories, self.sentence_key)
            )
        guides, layers = None if self.guide is None else self.guide(latents), bind_all(self.decoder)
        return Brief(sources, guides, layers, self.softmax.layers(self.embedding.weight))

    def _source(self, texts: Posts, of_reply: Tensor, memories: nn.ModuleList, copy_key: nn.Module) -> Source:
        ids, spread = texts.sequences.ids, texts.sequences.grid.spread
        pieces = ids.masked_fill(ids >= len(self.vocabulary), PAD)  # an appended tag is nothing to copy
        by_layer = [spread(project(texts.states)) for project in memories]
        return Source(texts.sequences, of_reply, by_layer, spread(copy_key(texts.states)), spread(pieces))


def _joined(by_source: list[Tensor]) -> Tensor:
    return torch.cat(by_source, dim=1) if len(by_source) > 1 else by_source[0]
