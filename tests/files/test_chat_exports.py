"""The exports of WhatsApp, Telegram, WeChat and QQ."""

import json
import zipfile
from pathlib import Path

import pytest

from latentgen.corpus.bags import Bag
from latentgen.corpus.reading import read_bags, read_corpus, read_posts
from latentgen.errors import UserError

SAMPLES = Path(__file__).parent / "samples"
OPEN = Bag("Are you open today?", ("Until six.",))
CHINESE = [Bag("在吗 快递还没到", ("抱歉，我马上查一下",))]


def saved(folder, text, name="chat.txt"):
    (folder / name).write_text(text, encoding="utf-8")
    return folder / name


@pytest.mark.parametrize(
    ("name", "bags"),
    [
        ("whatsapp.txt", [Bag("Hi two things: my parcel is late", ("Sorry, I am checking now.",)), OPEN]),
        ("telegram.json", [Bag("Hi my parcel is late", ("Sorry, I am checking now.",)), OPEN]),
        ("telegram-one-chat.json", [Bag("Hi my parcel is late", ("Checking.",))]),
    ],
)
def test_an_export_needs_a_speaker_and_gives_only_that_speakers_replies(name, bags):
    assert read_bags(SAMPLES / name, reply_as="Shop") == bags
    with pytest.raises(UserError, match=r"--reply-as.*'Ann' \(\d messages\), 'Shop'"):
        read_bags(SAMPLES / name)


@pytest.mark.parametrize(
    ("opening", "morning", "evening"),
    [
        ("3/13/26, {} - ", "9:01\u202fAM", "9:01\u202fPM"),
        ("13/03/2026, {} - ", "09:01", "21:01"),
        ("13.03.26, {} - ", "9:01 vorm.", "9:01 abends"),
        ("13/3/26 {} - ", "9:01 a.\u00a0m.", "9:01 p.\u00a0m."),
        ("13-03-2026 {} - ", "09:01", "21:01"),
        ("13.3.2026 klo {} - ", "9.01", "21.01"),
        ("2026/3/13 {} - ", "上午9:01", "晚上9:01"),
        ("2026. 3. 13. {} - ", "오전 9:01", "오후 9:01"),
        ("١٣\u200f/٣\u200f/٢٠٢٦، {} - ", "٩:٠١ ص", "٩:٠١ م"),
        ("[3/13/26, {}] ", "9:01:00\u202fAM", "9:01:00\u202fPM"),
        ("\u200e[13.03.26, {}] ", "09:01:00", "21:01:00"),
        ("[2026-03-13, {}] ", "9:01:00 a.m.", "9:01:00 p.m."),
        ("[{}, 13/03/2026] ", "09:01", "21:01"),
        ("13/03/2026, {}: ", "09:01:00", "21:01:00"),
    ],
)
def test_whatsapp_in_each_style_of_date(tmp_path, caplog, opening, morning, evening):
    said = [(morning, "Ann: A"), (morning, "Shop: B"), (evening, "Ann: C"), (evening, "Shop: D")]
    export = saved(tmp_path, "".join(f"{opening.format(time)}{text}\r\n" for time, text in said))
    assert read_bags(export, reply_as="Shop") == [Bag("A", ("B",)), Bag("C", ("D",))]
    assert not caplog.text


@pytest.mark.parametrize(
    ("opening", "noise"),
    [
        (
            "3/13/26, 9:01 am - ",
            [
                'Ann changed the group name from "Cakes" to "Cakes: orders"',
                "Ann: <Médias omis>",
                "Ann: IMG-20260313-WA0001.jpg (file attached)",
                "Ann: This message was deleted",
                "Shop: You deleted this message",
                "Ann: Missed voice call",
                "Ann: null",
                "Ann: location: https://maps.example/?q=1,2",
                "Ann: POLL:\nTea?\nOPTION: Yes (1 vote)",
                "Ann:",
            ],
        ),
        (
            "[13/03/2026, 09:01:00] ",
            [
                "Cakes: \u200eMessages and calls are end-to-end encrypted.",
                "Ann: \u200eimage omitted",
                "Ann: \u200eBild weggelassen",
                "Ann: \u200e<attached: 00000012-PHOTO-2026-03-13.jpg>",
                "Shop: menu.pdf • \u200e2 pages \u200edocument omitted",
                "Shop: \u200eVoice call, \u200e2 min",
            ],
        ),
    ],
)
def test_whatsapps_notices_and_media_are_dropped(tmp_path, opening, noise):
    lines = ["~\u202fAnn: Hi <3", *noise, "~\u202fAnn: two\n\nlines", "Shop: Yes: two \u200e<This message was edited>"]
    export = saved(tmp_path, "".join(f"{opening}{line}\n" for line in lines))
    assert read_bags(export, reply_as="Shop") == [Bag("Hi <3 two lines", ("Yes: two",))]


def test_a_caption_and_a_pasted_message_are_text(tmp_path):
    lines = ["Ann: IMG-1.jpg (file attached)\nThis one?", "Ann: [13/03, 08:00] Bo: get it", "Shop: Yes."]
    export = saved(tmp_path, "".join(f"13/03/2026, 09:01 - {line}\n" for line in lines))
    assert read_bags(export, reply_as="Shop") == [Bag("This one? [13/03, 08:00] Bo: get it", ("Yes.",))]


def test_whatsapps_archive_is_read_as_its_text(tmp_path):
    with zipfile.ZipFile(tmp_path / "chat.zip", "w") as archive:
        archive.write(SAMPLES / "whatsapp.txt", "_chat.txt")
        archive.writestr("00000012-PHOTO.jpg", b"\xff\xd8")
    assert read_bags(tmp_path / "chat.zip", reply_as="Shop") == read_bags(SAMPLES / "whatsapp.txt", reply_as="Shop")


def test_posts_that_open_with_a_time_are_no_export(tmp_path):
    assert len(read_posts(saved(tmp_path, "3/13/26 9:00 suits me\n3/14/26 9:00 does not\nWhy?\n"))) == 3


def test_telegrams_media_and_forwards_are_dropped_and_a_speaker_has_an_id(tmp_path):
    ann, shop = {"from": None, "from_id": "user1"}, {"from": "Shop", "from_id": "user2"}
    messages = [
        ann | {"text": "", "media_type": "sticker"},
        ann | {"text": "Big sale!", "forwarded_from": "News"},
        ann | {"text": "This one?", "photo": "photos/1.jpg"},
        shop | {"text": ["See ", {"type": "link", "text": "shop.example"}]},
    ]
    export = {"name": "Ann Lee", "type": "personal_chat", "id": 1, "messages": messages}
    for source in (export, saved(tmp_path, json.dumps(export), "result.json")):
        bags, names = read_corpus(source, reply_as="user2")
        assert bags == [Bag("This one?", ("See shop.example",))] and "Ann Lee" in names


def test_telegrams_html_is_refused_with_the_fix(tmp_path):
    page = '<html>\n<title>Exported Data</title>\n<div class="page_wrap">\n</div>\n'
    with pytest.raises(UserError, match="format set to JSON"):
        read_bags(saved(tmp_path, page, "messages.html"))


def test_wechats_table_says_who_sent(tmp_path):
    numbered = (
        "localId,TalkerId,Type,SubType,IsSender,CreateTime,Status,StrContent,StrTime,Remark,NickName,Sender\n"
        "1,7,1,0,0,1772355660,,在吗,,小安,安安,wxid_a1\n2,8,1,0,0,1772355661,,你好,,小波,波波,wxid_b2\n"
        "3,7,3,0,0,1772355662,,<msg><img/></msg>,,小安,安安,wxid_a1\n4,7,1,0,0,1772355663,,快递还没到,,小安,安安,wxid_a1\n"
        "5,7,10000,0,1,1772355664,,你撤回了一条消息,,,小店,wxid_c3\n6,7,1,0,1,1772355665,,抱歉，我马上查一下,,,小店,wxid_c3\n"
    )
    for export in (SAMPLES / "wechat.csv", saved(tmp_path, numbered, "wechat.csv")):
        bags, names = read_corpus(export)
        assert bags == CHINESE and "小安" in names


@pytest.mark.parametrize(
    ("title", "opening"),
    [
        ("", "{time} {name}"),
        ("", "{name} {time}"),
        (f"{'=' * 64}\n消息对象:小安\n{'=' * 64}\n", "{time} {name}(100{n}0)"),
    ],
)
def test_text_with_the_speaker_above_each_message(tmp_path, title, opening):
    said = [("小安", "在吗"), ("小安", "[图片]"), ("小安", "快递还没到"), ("小店", "你撤回了一条消息")]
    said.append(("小店", "抱歉，我马上查一下"))
    entries = (
        opening.format(time="2026-03-01 9:01:00", name=name, n=ord(name[1])) + f"\n{text}\n\n" for name, text in said
    )
    assert read_bags(saved(tmp_path, title + "".join(entries)), reply_as="小店") == CHINESE
