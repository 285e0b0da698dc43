"""The encoder-decoder that is trained from scratch: it follows a latent, and can copy from what it reads."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from latentgen.candidate import Latent, LatentForm
from latentgen.config import GeneratorConfig
from latentgen.models.generator import Generator, Pieces, Posts
from latentgen.models.guide import Guides, TagGuide
from latentgen.models.output import IMPOSSIBLE, BandedSoftmax, Outputs
from latentgen.models.packing import Sequences, owners
from latentgen.models.transformer import Attend, CachedWriter, Layer, Projection, attend_across, attend_within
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


class GuidedGenerator(Generator):
    ends_word: Tensor

    def __init__(
        self, config: GeneratorConfig, vocabulary: Vocabulary, follows: LatentForm | None, tags: Sequence[str]
    ) -> None:
        super().__init__()
        assert config.width and config.layers and config.dropout is not None, "sizes are chosen before building"
        width, heads, dropout, layers = config.width, config.heads, config.dropout, range(config.layers)
        self.width, self.vocabulary, self.max_post_pieces = width, vocabulary, config.max_post_pieces
        self.appends_tags = follows == "tags" and config.append_tags
        self.ends_with_pattern = follows == "tags" and not config.append_tags
        self.reads_sentence = follows == "sentence"

        self.embedding = nn.Embedding(len(vocabulary), width)
        appended = (config.max_reply_words + 1) * self.appends_tags
        self.post_positions = nn.Embedding(config.max_post_pieces + appended, width)
        self.reply_positions = nn.Embedding(2 * config.max_reply_words, width)
        self.guide = TagGuide(tags, width) if self.ends_with_pattern else None
        self.dropout = nn.Dropout(dropout)
        self.encoder = nn.ModuleList(Layer(width, heads, dropout, sources=0) for _ in layers)
        self.decoder = nn.ModuleList(Layer(width, heads, dropout, sources=1 + self.reads_sentence) for _ in layers)
        self.memories = nn.ModuleList(Projection(width, heads, parts=2) for _ in layers)
        self.encoder_norm, self.decoder_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.copy_query, self.copy_key = nn.Linear(width, _COPY_WIDTH), nn.Linear(width, _COPY_WIDTH, bias=False)
        self.write_bias = nn.Parameter(torch.tensor(4.0))  # start by writing far more than copying
        self.softmax = BandedSoftmax(width, len(vocabulary))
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

    def encode(self, posts: Sequence[Pieces]) -> Posts:
        sequences, table = Sequences.of(posts, self.device), self.embedding.weight
        if self.appends_tags:
            table = torch.cat([table, self.tag_embedding.weight])
        position = sequences.position.clamp(max=self.post_positions.num_embeddings - 1)  # under an overlong pattern
        states = F.embedding(sequences.ids, table) + self.post_positions(position)
        states = self.dropout(states * self.input_scale)
        attend = attend_within(sequences.grid, causal=False)
        for layer in self.encoder:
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
        return self.decode(brief, previous, targets.position, targets.owner, word, attend).log_prob_of(targets.ids)

    def writer(self, posts: Posts, per_post: int, latents: Sequence[Latent] | None) -> CachedWriter:
        brief = self._brief(posts.pieces, owners([per_post] * len(posts.pieces), self.device), latents, posts)
        return CachedWriter(len(self.decoder), lambda *step: self.decode(brief, *step).probs())

    def decode(
        self, brief: Brief, previous: Tensor, position: Tensor, reply: Tensor, word: Tensor, own: Sequence[Attend]
    ) -> Outputs:
        """Run the decoder on tokens in the given word of the given reply: whole replies, or one step of a search."""
        position = position.clamp(max=self.reply_positions.num_embeddings - 1)
        states = self.embedding(previous) + self.reply_positions(position)
        if self.guide is not None:
            states = states + self.guide(brief.guides, reply, word)
        states = self.dropout(states * self.input_scale)

        views = [(source, source.sequences.readers(source.of_reply[reply])) for source in brief.sources]
        for number, (layer, attend) in enumerate(zip(self.decoder, own, strict=True)):
            states = layer(states, attend, *(attend_across(view, source.memories[number]) for source, view in views))
        states = self.decoder_norm(states)

        query, matches, pieces = self.copy_query(states), [], []
        for source, (grid, reads, mask) in views:
            pieces.append(source.pieces[reads[grid.row]])
            match = grid.pack(grid.spread(query) @ source.copy_keys.index_select(0, reads).mT).float()
            match = match * _COPY_WIDTH**-0.5 + self.write_bias * (pieces[-1] == START)
            matches.append(match.masked_fill(~grid.pack(mask[:, 0]), IMPOSSIBLE))
        copy_log_probs = torch.cat(matches, dim=1).log_softmax(-1)
        return Outputs(self.softmax, self.embedding.weight, states, copy_log_probs, torch.cat(pieces, dim=1))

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
            sentences = [[START, *self.vocabulary.encode_reply(words, ())][: self.max_post_pieces] for words in latents]
            sources.append(
                self._source(self.encode(sentences), each_its_own, self.sentence_memories, self.sentence_key)
            )
        return Brief(sources, None if self.guide is None else self.guide.encode(latents))

    def _source(self, texts: Posts, of_reply: Tensor, memories: nn.ModuleList, copy_key: nn.Module) -> Source:
        ids, spread = texts.sequences.ids, texts.sequences.grid.spread
        pieces = ids.masked_fill(ids >= len(self.vocabulary), PAD)  # an appended tag is nothing to copy
        by_layer = [spread(project(texts.states)) for project in memories]
        return Source(texts.sequences, of_reply, by_layer, spread(copy_key(texts.states)), spread(pieces))
