import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from latentgen.corpus.bags import Bag
from latentgen.corpus.masked import mask_corpus, public_details
from latentgen.corpus.reading import read_bags
from latentgen.corpus.stored import StoredBags
from latentgen.text.languages import get_language
from latentgen.text.masking import Masker, unmask
from latentgen.text.spans import MASK


def mask(language, post, reply="", public=()):
    masker = Masker(get_language(language), set(public))
    (masked,), masks = masker.mask_turns([post], [reply])
    return masked, masker.mask_reply(reply, masks), masks.texts


@pytest.mark.parametrize(
    "language, text, masked",
    [
        ("en", "Mail jane.roe1984@example.com or @jane_roe", "Mail [email1] or [handle1]"),
        ("en", "Call Jane Roe on 555-0100-4477.", "Call [name1] [name2] on [phone1]."),
        ("en", "Ask Mr Quillfeather. Quillfeather knows.", "Ask Mr [name1]. [name1] knows."),
        ("en", "my name is zorbin quillfeather and i need help", "my name is [name1] [name2] and i need help"),
        ("en", "Hi, I'm Will.", "Hi, I'm [name1]."),
        ("en", "My password is sunshine, PIN 123.", "My password is [code1], PIN [code2]."),
        ("en", "password: p@ss!w0rd$5.", "password: [code1]."),
        (
            "en",
            "Order #123, booking ref XKJQPL, key sk-abcDefGhiJkl",
            "Order #[code1], booking ref [code2], key [code3]",
        ),
        ("en", "Card 4111 1111 1111 1111, or 4111111111111111", "Card [code1], or [code1]"),
        ("en", "I live at 12 Oak Street, Leeds LS1 4AB now", "I live at [address1] now"),
        ("en", "I was born on 3 May 1984.", "I was born on [code1]."),
        ("zh", "我叫王小明，电话13812345678。", "我叫[name1]，电话[phone1]。"),
        ("zh", "请联系欧阳晓峰、周建国或者李女士", "请联系[name1]、[name2]或者[name3]"),
        ("zh", "请寄到北京市朝阳区建国路88号502室，收件人赵雨桐", "请寄到[address1]，收件人[name1]"),
        ("zh", "密码是abcdefg，微信号lele_cat", "密码是[code1]，微信号[code2]"),
        ("zh", "@小猫咪 看https://x.cn/a?b=1吧", "[handle1] 看[link1]吧"),
        ("zh", "我 叫 王 小明", "我叫[name1]"),
        ("given", "Ahmet/PROPN 4111/NUM 1111/NUM 1111/NUM 1111/NUM dedi/VERB", "[name1]/PROPN [code1]/NUM dedi/VERB"),
    ],
)
def test_each_kind_of_detail_is_masked(language, text, masked):
    assert mask(language, text)[0] == masked


MESSAGES = [line for line in Path(__file__).with_name("messages.txt").read_text("utf-8").splitlines() if line[0] != "#"]


@pytest.mark.parametrize("message", MESSAGES)
def test_a_support_message_loses_its_private_details_and_nothing_else(message):
    language = "zh" if re.search("[\u4e00-\u9fff]", message) else "en"
    masked = mask(language, re.sub("[«»]", "", message))[0]
    assert re.sub(rf"{MASK.pattern}(?:[ /]{MASK.pattern})*", "«»", masked) == re.sub("«.*?»", "«»", message)


@pytest.mark.parametrize(
    "language, text",
    [
        ("en", "Will you mark the bill in May? I'm Italian, from Ireland. Yes, Sir. Here it is."),
        ("en", "My password is wrong, so I need a password reset. The token doesn't work."),
        ("en", "It costs $1,299.50 for 2 items, 15% off until 5 May 2024. Hi {{name}}!"),
        ("zh", "高富帅明白黄瓜，谢谢，马上白天去黄山，哈哈233333，密码是6位数"),
    ],
)
def test_ordinary_words_prices_and_dates_stay(language, text):
    assert mask(language, text, text)[:2] == (text, text)


@pytest.mark.parametrize(
    "language, post, reply, learned",
    [
        ("en", "I'm Jane Roe, order ab-12345", "Jane, AB-12345 is sent.", "[name1], [code1] is sent."),
        ("en", "Where is it?", "It is sent. The tracking number is ZX123456. Bye!", "It is sent. Bye!"),
        ("en", "Where is it?", "Hi Ms Quillfeather, it is sent.", "Hi, it is sent."),
        ("en", "Where is it?", "It is sent, Jane.", "It is sent."),
        ("en", "Her number?", "Call Jane Roe on 555-0100-4477.", ""),
        ("zh", "到哪了？", "王先生您好，已经发货。单号是SF1234567。", "您好，已经发货。"),
    ],
)
def test_a_reply_keeps_only_the_details_of_its_own_post(language, post, reply, learned):
    assert mask(language, post, reply)[1] == learned


def test_a_common_detail_stays_but_nobody_is_greeted_by_another_customers_name():
    public = ["0800100200", "jane", "roe"]
    assert mask("en", "Help", "Ask Jane on 0800 100 200.", public)[1] == "Ask Jane on 0800 100 200."
    assert mask("en", "Help", "Hi Jane, it is sent.", public)[1] == "Hi, it is sent."
    assert mask("en", "Help", "Yes. Ask Jane Roe.", public)[1] == "Yes."


def test_only_the_posts_own_details_are_put_back_and_only_whole():
    _, _, texts = mask("en", "Order AB-12345?")
    assert unmask("Sent [code1].", texts) == "Sent AB-12345."
    assert [unmask(text, texts) for text in ("Sent [code2].", "Sent [code1]7.", "Hi [name1]")] == [None] * 3


@pytest.mark.parametrize("text", ["[code1]%", "[code1],500", "[link1]/help", "5[address1]", "[name1][name1]"])
def test_a_detail_is_not_put_back_where_its_neighbours_would_alter_it(text):
    texts = {"[code1]": "4821", "[link1]": "https://a.com/x", "[address1]": "12 Oak St", "[name1]": "Jane"}
    assert unmask(text, texts) is None


ODD_PARTS = [*"İß\0\ud800\ufffc\u200b\u0301²٣😀王伟 @.-1", "Jane", "pin ", "密码", "a.com", "[code1]", "我叫", "Hi "]


@given(st.sampled_from(["en", "zh", "given"]), st.lists(st.sampled_from(ODD_PARTS), max_size=12).map("".join))
def test_odd_characters_are_masked_around_and_nothing_else_is_lost(language, text):
    masked, _, texts = mask(language, text, text)
    assert set(text.lower()) - {" "} <= set((masked + "".join(texts.values())).lower())


def public(bags):
    return public_details(StoredBags.of(bags), get_language("en"))


@pytest.mark.parametrize("posts, expected", [(4, set()), (5, {"help@shop.example"})])
def test_a_detail_is_public_from_five_distinct_posts(posts, expected):
    replies = tuple(f"{word} help@shop.example" for word in ("Try", "Use", "Mail"))
    assert public([Bag("Help" + "!" * count, replies) for count in range(posts)]) == expected


@pytest.mark.parametrize("window", [2, 99])
@pytest.mark.parametrize("roles", [True, False])
def test_one_long_conversation_counts_once(window, roles):
    turns = [f"About 48213{'!' * count}" for count in range(20)]
    dialogue = [{"role": ("user", "assistant")[i % 2], "content": turn} for i, turn in enumerate(turns)]
    bags = read_bags([dialogue if roles else turns])
    assert len(bags) >= 10
    assert public([Bag(bag.post, bag.responses, bag.context[-window:]) for bag in bags]) == set()


def test_conversations_that_open_alike_count_apart():
    dialogues = [["Hi", "Hello, this is help@shop.example.", "Help" + "!" * count, "Yes."] for count in range(5)]
    assert public(read_bags(dialogues)) == {"help@shop.example"}


def test_a_speakers_own_name_is_masked_however_common_it_is():
    assert mask("en", "I'm Jane.", public=["jane"])[0] == "I'm [name1]."
    assert mask("en", "Is Jane there?", public=["jane"])[0] == "Is Jane there?"


def test_a_name_that_only_the_reply_shows_to_be_one_is_masked_in_the_post():
    assert mask("en", "Quillfeather again.")[0] == "Quillfeather again."
    assert mask("en", "Quillfeather again.", "Yes, Mr Quillfeather?")[:2] == ("[name1] again.", "Yes, Mr [name1]?")


@pytest.mark.parametrize(
    "text, masked",
    [
        ("I'm Will, and I will wait.", "I'm [name1], and I will wait."),
        ("PIN 123, so 123 and not 1.123 or 123%.", "PIN [code1], so [code1] and not 1.123 or 123%."),
        ("İİ: PIN 123, yes, 123.", "İİ: PIN [code1], yes, [code1]."),  # İ is two characters in lower case
    ],
)
def test_a_detail_is_masked_again_but_not_an_ordinary_word_or_part_of_a_number(text, masked):
    assert mask("en", text)[0] == masked


def test_a_reply_of_which_only_marks_remain_is_left_out():
    assert mask("en", "Her number?", "Call 555-0100-4477. :)")[1] == ""


def test_every_one_of_several_details_is_checked_where_it_is_put_back():
    texts = {"[link1]": "https://a.com/a/long/path", "[name1]": "Jane"}
    assert unmask("See [link1] , [name1].", texts) == "See https://a.com/a/long/path , Jane."
    assert unmask("See [link1] , [name1]s.", texts) is None


def test_a_mask_in_the_corpus_is_never_public():
    assert public([Bag("Help" + "!" * count, ("Use [code1].",)) for count in range(5)]) == set()


def test_a_masked_corpus_keeps_the_order_of_turns_and_drops_bags_with_no_reply_left():
    bags = [Bag("Sent?", ("Yes.",), context=("Order AB-12345", "One moment.")), Bag("Who?", ("Call 555-0100-4477.",))]
    masked, counts = mask_corpus(StoredBags.of(bags), Masker(get_language("en"), set()))
    assert list(masked.bags) == [Bag("Sent?", ("Yes.",), context=("Order [code1]", "One moment."))]
    assert counts.left_out == 1
