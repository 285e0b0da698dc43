"""A toy task with one right answer, and tiny models to try things on."""

import json
import random

import torch

from latentgen.config import DecodingConfig, GeneratorConfig
from latentgen.corpus.bags import Bag
from latentgen.latents.base import Inventory
from latentgen.model import Blueprint, Model, ModelConfig
from latentgen.responder import Responder
from latentgen.storage.weights import read_tensors
from latentgen.text.bpe import BpeTokenizer
from latentgen.text.english import English
from latentgen.text.lexicon import Lexicon

FOODS = [
    "pizza",
    "rice",
    "soup",
    "bread",
    "cheese",
    "pasta",
    "salad",
    "cake",
    "tea",
    "coffee",
    "milk",
    "butter",
    "honey",
    "sugar",
    "chicken",
    "bacon",
]
OPENINGS = ["Do you like", "Do you want", "How about", "Would you eat", "Shall we get", "Any more"]
THINGS = [
    "door",
    "window",
    "table",
    "chair",
    "garden",
    "river",
    "road",
    "house",
    "school",
    "market",
    "island",
    "forest",
    "bridge",
    "tower",
]
RIGHT_PATTERN = ["PRP", "VBP", "NN", "."]
# Every way in which a latent reaches the generator, as arguments of `random_responder`.
KINDS = {
    "pos-sample": {},
    "pos-generate": {"latent": "pos-generate"},
    "sketching": {"unguided": 0.4},
    "appended": {"append_tags": True},
    "sentence": {"latent": "sentence"},
    "none": {"latent": "none"},
}
CHAT_TEMPLATE = "{% for each in messages %}<s>{{ each.role }}\n{{ each.content }}</s>{% endfor %}<s>assistant:"
TINY = {"generator.width": 32, "generator.layers": 1, "generator.batch_tokens": 256, "decoding.drafts": 4}


def toy_bags():
    """One reply to each post can be learned. Three are noise, and share the pattern that pretraining will prefer."""
    draw = random.Random(0)
    return [
        {
            "post": f"{opening} {food}?",
            "responses": [f"I want {food}.", *("The {} {} {}".format(*draw.sample(THINGS, 3)) for _ in range(3))],
        }
        for food in FOODS
        for opening in OPENINGS
    ]


def chinese_bags():
    foods = "米饭 面条 咖啡 牛奶 蛋糕 水果 啤酒 饺子".split()
    return [
        {"post": f"{opening}{food}吗？", "responses": [f"我喜欢{food}。", f"{food}很好"]}
        for food in foods
        for opening in ("你喜欢", "你想要", "还有")
    ]


def tagged_bags():
    """For `language=given`, which needs no tagger and so starts quickly."""
    return [
        {"post": f"{opening} {food}?", "responses": [f"I/PRP want/VBP {food}/NN", f"The/DT {thing}/NN", f"{food}/NN"]}
        for food, thing in zip(FOODS[:8], THINGS, strict=False)
        for opening in OPENINGS[:3]
    ]


def write_bags(path, bags):
    path.write_text("".join(json.dumps(bag, ensure_ascii=False) + "\n" for bag in bags), encoding="utf-8")
    return path


def random_responder(latent="pos-sample", **generator):
    """Untrained, with weights large enough that every input matters."""
    tagged = [English().tag(text) for bag in toy_bags() for text in (bag["post"], *bag["responses"])]
    texts = [text.words for text in tagged]
    vocabulary = BpeTokenizer.learn(texts, 250, " ")
    generator = GeneratorConfig(width=16, layers=2, heads=2, dropout=0.0, max_reply_words=6, **generator)
    config = ModelConfig(
        language="en",
        tagger="textblob",
        latent=latent,
        reads_context=True,
        generator_kind="scratch",
        generator=generator,
        decoding=DecodingConfig(drafts=3),
    )
    tags = sorted({tag for text in tagged for tag in text.tags})
    candidates = [("NN",), ("DT", "NN"), tuple(RIGHT_PATTERN), ("DT", "NN", "NN", "NN", ".")]
    if latent == "sentence":
        candidates = [tuple(words) for words in texts[1:5]]
    if latent == "word":
        candidates = [(word,) for word in FOODS[6:10]]
    torch.manual_seed(0)
    model = Model(Blueprint(config, vocabulary, Lexicon.learn([], texts), Inventory(tags, candidates), frozenset()))
    for parameter in model.parameters():
        parameter.data += 0.2 * torch.randn_like(parameter)
    model.generator.write_bias.data.fill_(1.0)
    model.stage = "generator"
    return Responder(model.eval())


def tiny_pretrained(folder, family):
    """A random Hugging Face model with a tokeniser for the toy task: `t5`, `bart` or the encoder `bert`."""
    import transformers
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers

    texts = [text for bag in toy_bags() for text in (bag["post"], *bag["responses"])]
    tokenizer, by_bytes = Tokenizer(models.BPE(unk_token="<unk>")), family == "bart"
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(False) if by_bytes else pre_tokenizers.Metaspace()
    tokenizer.decoder = decoders.ByteLevel() if by_bytes else decoders.Metaspace()
    trainer = trainers.BpeTrainer(
        special_tokens=["<pad>", "</s>", "<unk>", "<s>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet() if by_bytes else [],
        show_progress=False,
    )
    tokenizer.train_from_iterator([*texts, "Tags: Like: Before: PRP VBP DT NN VB ."], trainer)
    template = "<s> $A </s>" if by_bytes else "$A </s>"
    tokenizer.post_processor = processors.TemplateProcessing(template, special_tokens=[("</s>", 1), ("<s>", 3)])
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, unk_token="<unk>").save_pretrained(folder)

    shared = {"vocab_size": tokenizer.get_vocab_size() + 3, "pad_token_id": 0, "eos_token_id": 1}
    sides = {"layers": 1, "attention_heads": 2, "ffn_dim": 64}
    bart = {f"{side}_{name}": size for side in ("encoder", "decoder") for name, size in sides.items()}
    shapes = {
        "t5": {"d_model": 32, "d_kv": 16, "d_ff": 64, "num_layers": 1, "num_heads": 2, "decoder_start_token_id": 0},
        "bart": {"d_model": 32, "bos_token_id": 3, "decoder_start_token_id": 1, "forced_eos_token_id": 1, **bart},
        "bert": {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2},
    }
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(family, **shared, **shapes[family])
    auto = transformers.AutoModel if family == "bert" else transformers.AutoModelForSeq2SeqLM
    auto.from_config(config).save_pretrained(folder)
    return str(folder)


def tiny_language_model(folder, family, spelling="bytes", seed=0):
    """A random causal language model, with a tokeniser for the toy task.

    It spells in `bytes` as GPT-2 does, in bytes with tokens such as ".\\n" (`closing`) as Qwen does, in bytes learned
    on `chinese`, or in the `pieces` of SentencePiece, after a start token.
    """
    import transformers
    from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers, processors, trainers

    bags, cue = (chinese_bags(), "：") if spelling == "chinese" else (toy_bags(), ": ")
    texts = [f"A{cue}{bag['post']}\nB{cue}{reply}\n\n" for bag in bags for reply in bag["responses"]]
    texts += [text[:-1] for text in texts]
    texts.append("A dialogue. B gives A a short, natural and specific reply. 对话。B简短、自然、具体地回复A。")
    tokenizer, alphabet = Tokenizer(models.BPE()), pre_tokenizers.ByteLevel.alphabet()
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.ByteLevel(False), decoders.ByteLevel()
    if spelling == "closing":
        words = pre_tokenizers.Split(Regex(r" ?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+\n*|\s*\n+|\s+"), "isolated")
        tokenizer.pre_tokenizer = pre_tokenizers.Sequence([words, pre_tokenizers.ByteLevel(False, use_regex=False)])
    if spelling == "pieces":
        marks = pre_tokenizers.Split(Regex(r"[^\p{L}▁]"), "isolated")
        tokenizer.pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.Metaspace(prepend_scheme="first"), marks])
        tokenizer.decoder, alphabet = decoders.Metaspace(prepend_scheme="first"), [*map(chr, range(33, 127)), "\n"]
        tokenizer.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 2)])
    special = ["<pad>", "</s>", "<s>"]
    trainer = trainers.BpeTrainer(special_tokens=special, initial_alphabet=alphabet, show_progress=False)
    tokenizer.train_from_iterator(texts, trainer)
    chat = CHAT_TEMPLATE if family == "qwen2" else None
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, eos_token="</s>", chat_template=chat
    ).save_pretrained(folder)

    shape = {"vocab_size": tokenizer.get_vocab_size() + 3, "hidden_size": 16, "num_hidden_layers": 2}
    shape |= {"pad_token_id": 0, "eos_token_id": 1, "bos_token_id": 2, "initializer_range": 0.2}
    grouped = {"num_attention_heads": 2, "num_key_value_heads": 1, "intermediate_size": 32}
    shapes = {
        "llama": grouped | {"tie_word_embeddings": True},
        "qwen2": grouped,
        "gemma2": grouped | {"head_dim": 8, "sliding_window": 96},
        "gpt2": {"n_head": 2, "n_positions": 256},
        "bloom": {"n_head": 2},
    }
    torch.manual_seed(seed)
    config = transformers.AutoConfig.for_model(family, **shape, **shapes[family])
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    return str(folder)


def encoder_for(latent, pretrained):
    """The setting that only the `sentence` latent takes."""
    return {"predictor.encoder": pretrained("bert")} if latent == "sentence" else {}


def decode(responder, posts, per_post, latents, strategy, config=None):
    """The hypotheses of that many requests to each of these posts, which are texts."""
    encoded = responder.model.generator.encode([responder.prompt(Bag(post)).tokens for post in posts])
    config = config or responder.blueprint.config.decoding
    return responder.writer.decode(encoded, [per_post] * len(posts), latents, strategy, config)


def weights(folder):
    return {name: tensor.clone() for name, tensor in read_tensors(folder / "model.safetensors")[0].items()}


def same_weights(first, second):
    return first.keys() == second.keys() and all(torch.equal(first[name], second[name]) for name in first)
