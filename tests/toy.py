"""A toy task with one right answer, and tiny models to try things on."""

import json
import random

import torch

from latentgen.config import DecodingConfig, GeneratorConfig
from latentgen.responder import Responder
from latentgen.storage import Blueprint, ModelConfig, read_tensors
from latentgen.text.english import English
from latentgen.text.lexicon import Lexicon
from latentgen.text.vocabulary import Vocabulary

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


def write_bags(path, bags):
    path.write_text("".join(json.dumps(bag, ensure_ascii=False) + "\n" for bag in bags), encoding="utf-8")
    return path


def random_responder(latent="pos-sample"):
    """Untrained, with weights large enough that every input matters."""
    tagged = [English().tag(text) for bag in toy_bags() for text in (bag["post"], *bag["responses"])]
    texts = [text.words for text in tagged]
    vocabulary = Vocabulary.learn(texts, 250, " ")
    generator = GeneratorConfig(width=16, layers=2, heads=2, dropout=0.0, max_reply_words=6)
    config = ModelConfig(
        language="en",
        tagger="textblob",
        latent=latent,
        reads_context=True,
        generator=generator,
        decoding=DecodingConfig(drafts=3),
    )
    tags = sorted({tag for text in tagged for tag in text.tags})
    candidates = [("NN",), ("DT", "NN"), tuple(RIGHT_PATTERN), ("DT", "NN", "NN", "NN", ".")]
    torch.manual_seed(0)
    responder = Responder(Blueprint(config, vocabulary, Lexicon.learn([], texts), tags, candidates, frozenset()))
    for parameter in responder.parameters():
        parameter.data += 0.2 * torch.randn_like(parameter)
    responder.generator.write_bias.data.fill_(1.0)
    responder.stage = "generator"
    return responder.eval()


def weights(folder):
    return read_tensors(folder / "model.safetensors")[0]


def same_weights(first, second):
    return first.keys() == second.keys() and all(torch.equal(first[name], second[name]) for name in first)
