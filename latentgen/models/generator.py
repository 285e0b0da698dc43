"""The encoder-decoder that writes a reply, guided by a pattern and able to copy from the post."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from latentgen.config import GeneratorConfig
from latentgen.models.guide import Guides, Pattern, TagGuide
from latentgen.models.output import IMPOSSIBLE, BandedSoftmax, Outputs
from latentgen.models.packing import Sequences
from latentgen.models.transformer import Attend, Cache, Layer, Projection, attend_across, attend_within
from latentgen.text.vocabulary import END, START, Vocabulary

_COPY_WIDTH = 64


@dataclass(frozen=True)
class Posts:
    """Posts, encoded once for all their replies and patterns."""

    sequences: Sequences
    states: Tensor  # [T, D]
    memories: list[Tensor]  # each decoder layer's keys and values, on the grid
    copy_keys: Tensor  # [G, C, copy width]
    pieces: Tensor  # [G, C]


class Generator(nn.Module):
    ends_word: Tensor

    def __init__(self, config: GeneratorConfig, vocabulary: Vocabulary, tags: Sequence[str] | None) -> None:
        super().__init__()
        assert config.width and config.layers and config.dropout is not None, "sizes are chosen before building"
        width, heads, dropout, layers = config.width, config.heads, config.dropout, range(config.layers)
        self.embedding = nn.Embedding(len(vocabulary), width)
        self.post_positions = nn.Embedding(config.max_post_pieces, width)
        self.reply_positions = nn.Embedding(2 * config.max_reply_words, width)
        self.guide = None if tags is None else TagGuide(tags, width)
        self.dropout = nn.Dropout(dropout)
        self.encoder = nn.ModuleList(Layer(width, heads, dropout, reads_post=False) for _ in layers)
        self.decoder = nn.ModuleList(Layer(width, heads, dropout, reads_post=True) for _ in layers)
        self.memories = nn.ModuleList(Projection(width, heads, parts=2) for _ in layers)
        self.encoder_norm, self.decoder_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.copy_query, self.copy_key = nn.Linear(width, _COPY_WIDTH), nn.Linear(width, _COPY_WIDTH, bias=False)
        self.write_bias = nn.Parameter(torch.tensor(4.0))  # start by writing far more than copying
        self.softmax = BandedSoftmax(width, len(vocabulary))
        self.register_buffer("ends_word", torch.tensor(vocabulary.ends_word()), persistent=False)
        self.input_scale = width**0.5
        for module in self.modules():
            if isinstance(module, nn.Embedding):
                nn.init.normal_(module.weight, std=0.3 / self.input_scale)

    @property
    def device(self) -> torch.device:
        return self.write_bias.device

    def encode(self, posts: Sequence[Sequence[int]]) -> Posts:
        sequences = Sequences.of(posts, self.device)
        grid = sequences.grid
        states = self.embedding(sequences.ids) + self.post_positions(sequences.position)
        states = self.dropout(states * self.input_scale)
        attend = attend_within(grid, causal=False)
        for layer in self.encoder:
            states = layer(states, attend)
        states = self.encoder_norm(states)
        memories = [grid.spread(project(states)) for project in self.memories]
        return Posts(sequences, states, memories, grid.spread(self.copy_key(states)), grid.spread(sequences.ids))

    def guides(self, patterns: Sequence[Pattern] | None) -> Guides | None:
        return None if self.guide is None or patterns is None else self.guide.encode(patterns)

    def forward(
        self, posts: Posts, replies: Sequence[Sequence[Sequence[int]]], patterns: Sequence[Pattern] | None
    ) -> Tensor:
        """The log-probability of every piece of each post's replies, packed. `patterns` has one for each reply."""
        # A guided reply ends where its pattern does, so only an unguided one has to say so.
        ending = [END] if self.guide is None else []
        targets = Sequences.of([[*reply, *ending] for bag in replies for reply in bag], self.device)
        post_of_reply = torch.repeat_interleave(torch.tensor([len(bag) for bag in replies])).to(self.device)
        previous = torch.where(targets.position == 0, START, targets.ids.roll(1))
        words_before = self.ends_word[previous].cumsum(0)
        word = words_before - words_before[torch.arange(len(previous), device=self.device) - targets.position]
        inputs = self.embed(previous, targets.position, self.guides(patterns), targets.owner, word)
        attend = [attend_within(targets.grid, causal=True)] * len(self.decoder)
        return self.decode(inputs, posts, post_of_reply[targets.owner], attend).log_prob_of(targets.ids)

    def new_caches(self) -> list[Cache]:
        return [Cache() for _ in self.decoder]

    def embed(self, previous: Tensor, position: Tensor, guides: Guides | None, reply: Tensor, word: Tensor) -> Tensor:
        """Decoder inputs [T, D], for tokens in the given word of the given reply."""
        position = position.clamp(max=self.reply_positions.num_embeddings - 1)
        inputs = self.embedding(previous) + self.reply_positions(position)
        if self.guide is not None:
            inputs = inputs + self.guide(guides, reply, word)
        return self.dropout(inputs * self.input_scale)

    def decode(self, states: Tensor, posts: Posts, post: Tensor, attend_own: Sequence[Attend]) -> Outputs:
        """Run the decoder on tokens that each answer `post[t]`: whole replies in training, one step in a search."""
        grid, reads = posts.sequences.readers(post)
        mask = grid.sees(posts.sequences.grid.owners[reads])
        for layer, attend, memory in zip(self.decoder, attend_own, posts.memories, strict=True):
            states = layer(states, attend, attend_across(grid, memory.index_select(0, reads), mask))
        states = self.decoder_norm(states)

        pieces, keys = posts.pieces[reads[grid.row]], posts.copy_keys.index_select(0, reads)
        matches = grid.pack(grid.spread(self.copy_query(states)) @ keys.mT).float() * _COPY_WIDTH**-0.5
        matches = (matches + self.write_bias * (pieces == START)).masked_fill(~grid.pack(mask[:, 0]), IMPOSSIBLE)
        return Outputs(self.softmax, self.embedding.weight, states, matches.log_softmax(-1), pieces)
