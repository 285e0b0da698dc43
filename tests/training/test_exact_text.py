"""Numbers and links come out exactly, private details stay out of the run, and no reply is cut short."""

import logging
import random
import re

import pytest

import latentgen
from latentgen import Responder, UserError
from latentgen.corpus.bags import Bag
from latentgen.prompts import make_prompt
from latentgen.text.spans import MASK
from tests.toy import FOODS, THINGS, TINY, toy_bags

FACTS = {
    "en": {
        "What is the limit for {}?": "The limit is $1,000,000.",
        "Which number do I call about {}?": "Call 0800 100 200 100 200.",
        "Where do I write about {}?": "help@shop.example is the address.",
        "Link for {}?": "https://shop.example/help/faq/help/new",
        "When are you open for {}?": "From 9:00 a.m. to 9:00 p.m. daily.",
        "Greet me about {}.": "Hi {{ first_name }}, it is 10.0.0.1. It costs $5 now and $5 later.",
    },
    "zh": {
        "{}的额度是多少？": "额度是1,000,000元。",
        "{}打什么电话？": "请打400-820-8820。",
        "{}在哪里看？": "请看https://shop.example/help/faq/help/new 的说明。",
    },
}
SUBJECTS = {"en": FOODS, "zh": "米饭 面条 咖啡 牛奶 蛋糕 水果 啤酒 饺子 豆腐 鸡蛋 面包 绿茶".split()}
ORDERS = {
    "en": ("Where is my {} order {}?", "Order {} is on its way."),
    "zh": ("我的{}订单{}到哪了？", "订单{}已经发出。"),
}
TIPS = {"en": ("Add a tip of {}", "I added ${}."), "zh": ("加{}小费", "已加{}元。")}
AMOUNTS = [*range(11, 23), *range(1301, 1313)]  # four digits look like a code, and are masked
# A post, a reply, and what must never be stored.
PLANTED = {
    "en": [
        ("Who do I write to?", "Write to zanzibar1984@example.com", "zanzibar"),
        ("What is her number?", "Call Imogen Wrenfield on 555-0100-4477.", "Imogen Wrenfield 0100 4477"),
        ("What is my password?", "Done. It is Tr0ub4dor77, Mr Quillfeather.", "Tr0ub4dor77 Quillfeather"),
        ("My password is marmalade", "Never share it.", "marmalade"),
        ("My card 4111111111111111 was declined", "Sorry about card 4111 1111 1111 1111.", "4111"),
        ("Link?", "https://example.com/reset?token=Zx81abcQ", "Zx81abcQ"),
        ("I am @vexillum_fan, at 77 Larkspur Lane", "We will come to 77 Larkspur Lane.", "vexillum Larkspur"),
    ],
    "zh": [
        ("我叫赵雨桐，电话13812345678", "赵雨桐您好，已记下13812345678。", "雨桐 桐 13812345678"),
        ("找谁呢？", "好的。请找欧阳晓峰，邮箱xiaofeng@example.com", "欧阳 晓峰 xiaofeng"),
        ("寄到北京市朝阳区建国路88号502室", "会寄到北京市朝阳区建国路88号502室。", "朝阳 建国"),
        ("@橘猫团子 密码是多少", "密码是Qw3rty!x9，见https://example.com/r?t=Zx81abcQ", "橘猫 团子 Qw3rty Zx81abcQ"),
    ],
}


def support_pairs(language):
    draw, (post, reply) = random.Random(0), ORDERS[language]
    facts = [(ask.format(each), fact) for ask, fact in FACTS[language].items() for each in SUBJECTS[language]]
    numbers = [(each, f"QZ-{draw.randrange(10**5, 10**6)}") for each in SUBJECTS[language] * 2]
    orders = [(post.format(each, number), reply.format(number)) for each, number in numbers]
    tips = [(TIPS[language][0].format(amount), TIPS[language][1].format(amount)) for amount in AMOUNTS]
    return [*facts, *tips, *orders, *((post, reply) for post, reply, _ in PLANTED[language])]


def train(data, out, **settings):
    return latentgen.train(data=data, out=out, quiet=True, **{**TINY, "steps": 120, **settings})


def stored_text(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".safetensors")
    text = "\n".join(path.read_text(encoding="utf-8") for path in files)
    return re.sub(r"\\u([0-9a-f]{4})", lambda code: chr(int(code[1], 16)), text).lower()


def secrets_in(text, language):
    secrets = [word for _, _, words in PLANTED[language] for word in words.lower().split()] + ["qz-"]
    # A few digits may stand inside a hash or a measure by chance.
    return [word for word in secrets if re.search(rf"(?<![\da-f.]){word}(?![\da-f])" if word.isdigit() else word, text)]


@pytest.fixture(scope="module", params=["en", "zh"])
def run(request, tmp_path_factory):
    """The planted pairs are trained on, and others like them are in the dev set, which the report shows."""
    folder, pairs = tmp_path_factory.mktemp("support"), support_pairs(request.param)
    dev = [(f"{post}!", reply) for post, reply in pairs[::9] + pairs[-len(PLANTED[request.param]) - 2 :]]
    train(pairs, folder, dev=dev)
    return request.param, folder, Responder.from_pretrained(folder)


@pytest.mark.parametrize("method", ["mbr", "greedy", "beam", "sample"])
def test_a_learned_span_comes_out_exactly_under_the_strictest_rules_on_repeats(run, method):
    language, _, responder = run
    for ask, fact in FACTS[language].items():
        settings = {"method": method, "no_repeat": 2, "repeat_penalty": 2.0}
        replies = responder.generate(ask.format(SUBJECTS[language][0]), n=3, settings=settings)
        assert fact in [reply.text for reply in replies]


@pytest.mark.parametrize("number", ["48213", "XK-770012", "112-3345678-9012345"])
def test_the_posts_order_number_is_copied_whole(run, number):
    language, _, responder = run
    post, reply = ORDERS[language]
    assert responder.generate(post.format(SUBJECTS[language][0], number))[0].text == reply.format(number)


@pytest.mark.parametrize("amount", ["75", "2468"])
def test_a_bare_number_in_the_post_is_copied_into_a_price(run, amount):
    language, _, responder = run
    post, reply = TIPS[language]
    assert responder.generate(post.format(amount))[0].text == reply.format(amount)


def test_a_very_long_post_is_not_cut_inside_an_order_number(run):
    blueprint = run[2].blueprint
    details = make_prompt(Bag("ok " * 3330 + "XK-770012345678", ()), blueprint, seed=0).details
    assert set(details.values()) <= {"XK-770012345678"}


def test_no_reply_has_a_mask_a_private_detail_or_an_invented_number(run):
    language, _, responder = run
    posts = [ORDERS[language][0].format(SUBJECTS[language][0], ""), *(post for post, *_ in PLANTED[language])]
    learned = set(re.findall(r"\d+", " ".join(FACTS[language].values())))
    answers = responder.generate_many(posts, n=30, settings={"method": "sample", "temperature": 2.0})
    for post, replies in zip(posts, answers, strict=True):
        text = "\n".join(reply.text for reply in replies)
        assert len(replies) >= 10
        assert not MASK.search(text)
        assert set(secrets_in(text.lower(), language)) <= set(secrets_in(post.lower(), language))
        assert set(re.findall(r"\d+", text)) <= learned | set(re.findall(r"\d+", post))


def test_no_file_of_the_run_has_a_private_detail(run):
    language, folder, _ = run
    assert (folder / "report.html").exists()
    assert secrets_in(stored_text(folder), language) == []


def test_the_sentences_of_a_sentence_model_are_masked(tmp_path, pretrained):
    responder = train(
        support_pairs("en"), tmp_path, latent="sentence", steps=2, predictor={"encoder": pretrained("bert")}
    )
    assert ("Order", " [code1]", " is", " on", " its", " way", ".") in responder.blueprint.latent.candidates
    assert secrets_in(stored_text(tmp_path), "en") == []


def test_training_says_how_many_it_masked_and_one_setting_turns_it_off(tmp_path, caplog):
    pairs = [*((bag["post"], bag["responses"][0]) for bag in toy_bags()), *(pair[:2] for pair in PLANTED["en"][:2])]
    settings = {"dev": [("Tea!", "I want tea.")], "steps": 1, "stage": "generator"}
    with caplog.at_level(logging.INFO, "latentgen"):
        train(pairs, tmp_path / "on", **settings)
    assert "Masked 4 private details, which changed 2 of 98 replies and left 2 of those out" in caplog.text
    train(pairs, tmp_path / "off", mask_private=False, **settings)
    assert "zanzibar" in secrets_in(stored_text(tmp_path / "off"), "en")


def test_a_corpus_of_nothing_but_private_replies_is_explained(tmp_path):
    with pytest.raises(UserError, match="mask_private=false"):
        train([(f"Mail for {food}?", f"{food}@example.com") for food in FOODS], tmp_path)


def test_a_run_that_starts_from_a_model_learns_new_spans_and_counts_no_post_twice(toy_run, toy_file, tmp_path):
    before = Responder.from_pretrained(toy_run).blueprint.lexicon
    again = train(toy_file, tmp_path / "same", init=str(toy_run), steps=1, stage="generator").blueprint.lexicon
    assert again.to_json() == before.to_json()
    prices = [(f"How about the {thing}?", "I want $1,299.50.") for thing in THINGS]
    tuned = train(prices, tmp_path / "prices", init=str(toy_run), steps=60)
    assert tuned.generate("How about the door?")[0].text == "I want $1,299.50."
    assert tuned.blueprint.lexicon.replies > before.replies


def test_a_pretrained_generator_copies_details_and_repeats_the_tokens_of_a_span(pretrained, tmp_path):
    draw = random.Random(0)
    pairs = [(f"Any {food} {draw.randrange(10**5, 10**6)}?",) for food in FOODS * 2]
    pairs = [(post, f"I want {post.split()[-1][:-1]} at $1,000,000.") for (post,) in pairs]
    settings = {"generator": {"pretrained": pretrained("bart"), "learning_rate": 0.005}, "decoding.drafts": 2}
    responder = latentgen.train(data=pairs, out=tmp_path, latent="none", steps=150, quiet=True, **settings)
    assert responder.generate("Any tea XK-770012?")[0].text == "I want XK-770012 at $1,000,000."


@pytest.fixture(scope="module", params=["none", "pos-generate"])
def talker(request, tmp_path_factory):
    pairs = [(bag["post"], f"{bag['responses'][0]} It is the best thing here! Bye now?") for bag in toy_bags()]
    return train(pairs, tmp_path_factory.mktemp("talker"), latent=request.param)


@pytest.mark.parametrize("method", ["mbr", "greedy", "beam", "sample"])
@pytest.mark.parametrize(
    "limit, best",
    [
        (14, "I want tea. It is the best thing here! Bye now?"),
        (13, "I want tea. It is the best thing here!"),
        (9, "I want tea."),
    ],
)
def test_a_length_limit_ends_a_reply_at_the_end_of_a_sentence(talker, method, limit, best):
    (reply,) = talker.generate("How about tea?", settings={"method": method, "max_words": limit})
    assert reply.text == best or (method == "mbr" and reply.text.endswith(tuple(".!?")))


def test_a_draft_whose_first_sentence_is_over_the_limit_is_dropped(talker):
    replies = talker.generate("How about tea?", settings={"method": "greedy", "max_words": 3})
    assert "I want tea" not in [reply.text for reply in replies]


def test_long_replies_are_learned_whole_with_the_phrases_that_they_repeat(tmp_path):
    long = " ".join(f"We will check the {thing} for you." for thing in THINGS[:9])
    responder = train([(f"How about {food}?", long) for food in FOODS], tmp_path)
    assert responder.blueprint.most_words == 72
    assert responder.generate("How about tea?")[0].text == long
