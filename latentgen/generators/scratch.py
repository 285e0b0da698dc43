"""The encoder-decoder that is trained from scratch: it follows a latent, and can copy from what it reads."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import repeat
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from latentgen.candidate import Latent, LatentForm
from latentgen.config import Choices, Config, GeneratorConfig
from latentgen.corpus.tagged import TaggedBag
from latentgen.generators.base import LANGUAGE_MODEL_ONLY, Conditioning, EncodedPosts, Generator, Origin, Workload
from latentgen.generators.scratch_export import Graphs, ScratchState, exported_graphs
from latentgen.generators.scratch_sizes import choose_sizes
from latentgen.nn.output import BandedSoftmax, Bands, Outputs
from latentgen.nn.packing import Sequences, View, owners
from latentgen.nn.tag_guide import Guides, TagGuide
from latentgen.nn.transformer import (
    Context,
    CrossKeys,
    Layer,
    Projection,
    SelfMask,
    dropout,
    embed_position,
    first_cache,
)
from latentgen.runtimes.base import DecoderState
from latentgen.runtimes.sessions import Runtime
from latentgen.text.bpe import BpeTokenizer
from latentgen.text.tokenizer import END, PAD, START, TURN, UNKNOWN, Tokens

_COPY_WIDTH = 64
_EXPORTED_ROWS = 512  # in a smaller batch, the few replies that end last take too much of the time


class Texts(NamedTuple):
    """Posts or latent sentences, which the decoder attends to and copies from."""

    sequences: Sequences
    states: Tensor | None  # if they have been encoded already
    of_reply: Tensor  # [R]: the text that each reply reads
    view: View


class Inputs(NamedTuple):
    texts: list[Texts]  # the posts, then any latent sentences
    cues: Tensor | None  # of the patterns
    reply: Tensor  # of each row of the decoder: a request in a search, a token in training


class Source(NamedTuple):
    """Encoded texts, on their own grid."""

    texts: Texts
    projected: list[Tensor]  # each decoder layer's keys and values
    copy_keys: Tensor  # [G, C, copy width]
    tokens: Tensor  # [G, C]


class Aligned(NamedTuple):
    """A source, lined up with the decoder's rows."""

    keys: list[CrossKeys]  # for each layer
    copy_keys: Tensor  # [G, copy width, C]
    copy_bias: Tensor  # [rows, C]
    tokens: Tensor  # [rows, C]


class Memory(NamedTuple):
    sources: list[Source]
    guides: Guides | None
    bands: Bands
    reply: Tensor
    aligned: list[Aligned]

    @property
    def copy_tokens(self) -> Tensor:
        return _joined([each.tokens for each in self.aligned])


class ScratchGenerator(Generator):
    tokenizer_class = BpeTokenizer
    unused_settings = Choices("a model that is trained from scratch", unused=LANGUAGE_MODEL_ONLY)
    ends_word: Tensor
    graphs: Graphs | None = None

    def __init__(self, config: GeneratorConfig, tokenizer: BpeTokenizer, latent: Conditioning, _: None = None) -> None:
        super().__init__()
        follows, tags, self.optimizer = latent.form, latent.tags, config.optimizer
        self.description = f"width {config.width}, {config.layers} layers a side"
        assert config.width and config.layers and config.dropout is not None, "sizes are chosen before building"
        assert config.max_reply_words
        width, heads, self.dropout, layers = config.width, config.heads, config.dropout, range(config.layers)
        self.width, self.heads, self.tokenizer, self.max_post_pieces = width, heads, tokenizer, config.max_post_pieces
        self.appends_tags = follows == "tags" and config.append_tags
        self.ends_with_pattern = follows == "tags" and not config.append_tags
        self.reads_sentence, self.writes_freely = follows == "sentence", bool(config.unguided)

        self.embedding = nn.Embedding(len(tokenizer), width)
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
        self.softmax = BandedSoftmax(width, len(tokenizer), len(tokenizer.spans or ()))
        if self.appends_tags:
            self.tag_ids = {tag: place for place, tag in enumerate(tags, start=len(tokenizer))}
            self.tag_embedding = nn.Embedding(len(tags), width)
        if self.reads_sentence:
            self.sentence_memories = nn.ModuleList(Projection(width, heads, parts=2) for _ in layers)
            self.sentence_key = nn.Linear(width, _COPY_WIDTH)
        self.register_buffer("ends_word", torch.tensor(tokenizer.ends_word()), persistent=False)
        self.input_scale = width**0.5
        for module in self.modules():
            if isinstance(module, nn.Embedding):
                nn.init.normal_(module.weight, std=0.3 / self.input_scale)

    @classmethod
    def accepts(cls, settings: GeneratorConfig) -> bool:
        return not settings.base

    @classmethod
    def defaults(cls, config: Config, origin: Origin, workload: Workload, form: LatentForm | None) -> Choices:
        return Choices(defaults=choose_sizes(config, workload, form))

    @classmethod
    def fit_tokenizer(
        cls, origin: Origin, settings: GeneratorConfig, bags: Sequence[TaggedBag], gap: str
    ) -> BpeTokenizer:
        """An earlier model's subwords are tied to its weights, so it only gains the corpus's spans."""
        if not isinstance(tokenizer := origin.tokenizer, BpeTokenizer):
            assert settings.vocabulary_size
            texts = [words for bag in bags for words in bag.turns]
            texts += [reply.words for bag in bags for reply in bag.replies]
            tokenizer = BpeTokenizer.learn(texts, settings.vocabulary_size, gap)
        return tokenizer.with_spans_of((bag.turns, [reply.words for reply in bag.replies]) for bag in bags)

    def continue_from(self, weights: Mapping[str, Tensor]) -> None:
        """Take an earlier model's weights. It may have had fewer span tokens, and another limit on replies."""
        grown = {}
        for name, own in self.state_dict().items():
            old = weights[name]
            grown[name] = torch.cat([old[: len(own)], own[len(old) :]]) if own.dim() else old
        self.load_state_dict(grown)

    def use_runtime(self, runtime: Runtime) -> bool:
        self.graphs = exported_graphs(self, runtime)
        return False

    def set_precision(self, bf16: bool, training: bool) -> None:
        if training:
            self.graphs = None

    @property
    def most_rows(self) -> int | None:
        return _EXPORTED_ROWS if self.graphs else None

    def parameter_groups(self) -> dict[str, list[nn.Parameter]]:
        if self.optimizer == "adamw":
            return super().parameter_groups()
        matrices: dict = dict.fromkeys(each.weight for each in self.modules() if isinstance(each, nn.Linear))
        return {"muon": list(matrices), "adamw": [each for each in self.parameters() if each not in matrices]}

    def encode(self, posts: Sequence[Tokens]) -> EncodedPosts:
        sequences = Sequences.of(posts, self.device)
        return EncodedPosts(posts, sequences, self._encode(sequences))

    def forward(
        self, posts: Sequence[Tokens], replies: Sequence[Sequence[Tokens]], latents: Sequence[Latent]
    ) -> Tensor:
        flat, device = zip((reply for bag in replies for reply in bag), latents, strict=True), self.device
        ended = [reply if latent and self.ends_with_pattern else [*reply, END] for reply, latent in flat]
        targets = Sequences.of(ended, device)
        memory = self.remember(self._inputs(posts, None, owners(map(len, replies), device), latents, targets.owner))
        previous = targets.shifted(START)
        words_before = self.ends_word[previous].cumsum(0)
        words = words_before - words_before[torch.arange(len(previous), device=device) - targets.position]
        masks = repeat(SelfMask.of(targets.grid, causal=True))
        return self.decode(previous, targets.position, words, masks, memory).log_prob_of(targets.ids)

    def prefill_inputs(self, posts: EncodedPosts, counts: Sequence[int], latents: Sequence[Latent]) -> Inputs:
        requests = torch.arange(sum(counts), device=posts.states.device)
        return self._inputs(posts.tokens, posts, owners(counts, requests.device), latents, requests)

    def start(self, inputs: Inputs) -> DecoderState:
        return ScratchState(self, self.graphs, inputs) if self.graphs else super().start(inputs)

    def prefill(self, inputs: Inputs) -> tuple[Outputs, Tensor, Memory]:
        memory, zeros = self.remember(inputs), torch.zeros_like(inputs.reply)
        cache = first_cache(memory.sources[0].projected, zeros.shape[0])
        return self.step(zeros + START, zeros, cache, memory), cache, memory

    def step(self, tokens: Tensor, words: Tensor, cache: Tensor, memory: Memory) -> Outputs:
        caches = (cache.select(1, layer) for layer in range(cache.shape[1]))
        return self.decode(tokens, cache.shape[0] - 1, words, caches, memory)

    def select(self, memory: Memory, rows: Tensor) -> Memory:
        reply = memory.reply[rows]
        views = (source.texts.sequences.readers(source.texts.of_reply[reply]) for source in memory.sources)
        return memory._replace(reply=reply, aligned=list(map(self._align, memory.sources, views)))

    def _inputs(
        self,
        posts: Sequence[Tokens],
        encoded: EncodedPosts | None,
        post_of: Tensor,
        latents: Sequence[Latent],
        reply: Tensor,
    ) -> Inputs:
        def texts(tokens: Sequence[Tokens], of_reply: Tensor, encoded: EncodedPosts | None = None) -> Texts:
            sequences, states = (
                (encoded.sequences, encoded.states) if encoded else (Sequences.of(tokens, reply.device), None)
            )
            return Texts(sequences, states, of_reply, sequences.readers(of_reply[reply]))

        one_each = torch.arange(len(latents), device=reply.device)
        if self.appends_tags:
            tails = ([self.tag_ids.get(tag, UNKNOWN) for tag in tags] for tags in latents)
            posts = [[*posts[post], TURN, *tail] for post, tail in zip(post_of.tolist(), tails, strict=True)]
            encoded, post_of = None, one_each
        read = [texts(posts, post_of, encoded)]
        if self.reads_sentence:
            sentences = [[START, *self.tokenizer.encode_reply(words, {})][: self.max_post_pieces] for words in latents]
            read.append(texts(sentences, one_each))
        return Inputs(read, self.guide.cues(latents) if self.guide else None, reply)

    def _encode(self, sequences: Sequences) -> Tensor:
        return self.graphs.read(sequences) if self.graphs else self.read(sequences)

    def read(self, sequences: Sequences) -> Tensor:
        """The encoder's states [T, D]."""
        table = self.embedding.weight
        if self.appends_tags:
            table = torch.cat([table, self.tag_embedding.weight])
        states = F.embedding(sequences.ids, table) + embed_position(sequences.position, self.post_positions.weight)
        states = dropout(states * self.input_scale, self.dropout * self.training)
        mask = SelfMask.of(sequences.grid, causal=False)
        for layer in self.encoder:
            states = layer(states, mask)
        return self.encoder_norm(states)

    def remember(self, inputs: Inputs) -> Memory:
        sources = [self._source(inputs.texts[0], self.memories, self.copy_key)]
        sources += [self._source(texts, self.sentence_memories, self.sentence_key) for texts in inputs.texts[1:]]
        guides, bands = self.guide(inputs.cues) if self.guide else None, self.softmax.layers(self.embedding.weight)
        return Memory(sources, guides, bands, inputs.reply, [self._align(each, each.texts.view) for each in sources])

    def _source(self, texts: Texts, projections: nn.ModuleList, copy_key: nn.Module) -> Source:
        states = self._encode(texts.sequences) if texts.states is None else texts.states
        ids, spread = texts.sequences.ids, texts.sequences.grid.spread
        tokens = ids.masked_fill(ids >= len(self.tokenizer), PAD)  # an appended tag is nothing to copy
        return Source(texts, [spread(each(states)) for each in projections], spread(copy_key(states)), spread(tokens))

    def _align(self, source: Source, view: View) -> Aligned:
        keys = [CrossKeys.of(view, projected) for projected in source.projected]
        tokens = source.tokens.index_select(0, view.reads[view.grid.row])
        bias = view.grid.pack(view.mask[:, 0]) + self.write_bias * (tokens == START)
        return Aligned(keys, source.copy_keys.index_select(0, view.reads).mT, bias, tokens)

    def decode(
        self, previous: Tensor, position: Tensor | int, words: Tensor, own: Iterable[Context], memory: Memory
    ) -> Outputs:
        """`own` has each layer's self-attention: a mask over whole replies, or a KV cache."""
        states = F.embedding(previous, self.embedding.weight) + embed_position(position, self.reply_positions.weight)
        if memory.guides is not None:
            states = states + memory.guides.at(memory.reply, words)
        states = dropout(states * self.input_scale, self.dropout * self.training)
        for layer, *attended in zip(self.decoder, own, *(each.keys for each in memory.aligned), strict=False):
            states = layer(states, *attended)
        states = self.decoder_norm(states)
        query, copy_logits = self.copy_query(states), []
        for keys, copy_keys, bias, _ in memory.aligned:
            grid = keys[0].view.grid
            copy_logits.append(bias.add(grid.pack(grid.spread(query).bmm(copy_keys)), alpha=_COPY_WIDTH**-0.5))
        return Outputs(memory.bands, states, _joined(copy_logits), memory.copy_tokens)


def _joined(by_source: list[Tensor]) -> Tensor:
    return torch.cat(by_source, dim=1) if len(by_source) > 1 else by_source[0]
