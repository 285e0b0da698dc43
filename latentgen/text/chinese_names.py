"""Finding what looks like a person's name in Chinese.

jieba's tag for names is no test alone: it gives that tag to many ordinary words, such as 明白 and 谢谢.
"""

import re
from collections.abc import Iterator
from itertools import accumulate

from latentgen.text.once import once

TITLE = "(?:先生|女士|小姐|太太|经理|老师|师傅|医生|主任|同学|阿姨)"

# Surnames that are seldom a word alone, then common ones that often are.
_PLAIN_SURNAMES = (
    "王李张刘陈杨吴赵徐孙朱胡郭罗郑梁宋邓冯韩曹彭萧肖蔡潘董袁蒋杜魏吕沈姚卢傅姜崔谭廖"
    "汪贾韦邱侯邹孟秦阎薛尹郝龚邵覃樊葛邢庞倪聂翟詹俞阮柯裴"
)
_OTHER_SURNAMES = (
    "黄周马林何高谢唐许曾田于余叶苏程丁任钟范陆金石戴夏方熊白江段雷黎史龙陶贺顾毛万钱"
    "严赖洪武莫孔汤温康施乔颜章鲁岳殷耿焦柳"
)
_DOUBLE_SURNAMES = "欧阳|司马|上官|诸葛|司徒|皇甫|慕容|令狐|夏侯"
_GIVEN = (  # the commonest first
    "伟强磊洋勇军杰涛超明刚平辉鹏华飞鑫波斌宇浩凯健俊帆帅旭宁龙林欢佳阳建亮成峰国晨瑞志兵雷东博彬坤岩文利楠红霞芳娜"
    "敏静秀英丽艳娟兰燕玲桂丹萍玉梅莉珍婷凤晶颖雪慧倩琴畅云洁淑春海冬荣莹琳欣芝香金瑜璐晓小雨桐梓涵轩睿泽然怡诗语思"
    "嘉妍萱彤悦瑶琪梦雅馨宸辰昊皓铭豪航毅翔哲远鸿振庆永德忠祥福贵生山江民新立卫学家光世正义仁礼智信安康富宝胜宏兴良"
    "友清松柏森栋伦恒锋钢铁彪威武雄震霖霆骏驰腾越凡逸奕弘烨煜炜晖曦昕晗晴月星秋夏青翠碧彩美惠娇媛婉婕妮娅娴姗珊茜菲"
    "蓉薇蕾莲荷菊芬芸苗茹莎萌蓓蕊露雯虹冰凌澜沁涓滢琦瑾璇瑛琼珠珂玥钰锦玮若依伊可亦子一之书乐心如君卓启承景朝敬继绍"
    "耀维翰靖韬宜容宾贤达进源润沐浚淼洪泉澄潇灵聪慕艺音韵歌舒柔素贞爱亚元天中少长广树根喜财顺昌盛勤俭孝鹤鸣麟彦晋晟"
    "昱朗枫桦楷柯榕媚嫣妙姝黛蔚岚崇岳峻嵩巍昆仲伯宗培基增坚力劲勋奇政斐方旺权杨洲"
)
_NEVER_LAST = "小子一之可如若中天长少生方爱美心家信力"
_FUNCTION_WORDS = "的了吗呢啊吧呀哦是在和跟与要想请有我你您他她这那就也都不没会能把被给说电手地订住来去今刚麻帮"
_SURNAME = f"(?:{_DOUBLE_SURNAMES}|[{_PLAIN_SURNAMES}{_OTHER_SURNAMES}])"
_CANDIDATE = re.compile(f"(?=({_SURNAME})([{_GIVEN}]{{1,2}}))")
_PLAIN_SURNAME = re.compile(f"[{_PLAIN_SURNAMES}][\u4e00-\u9fff]")
_TITLED = re.compile(f"{_SURNAME}{TITLE}")
_BEFORE_TITLE = re.compile(f"{_SURNAME}(?:(?![{_FUNCTION_WORDS}])[\u4e00-\u9fff]){{1,2}}(?=先生|女士|[您你]好)")
_INTRODUCTION = re.compile("我叫|我是|名字|姓名|户名|本人")


@once
def _after_cue() -> re.Pattern[str]:
    """After words such as 我叫, a name may have a rarer surname and any given name."""
    from faker.providers.person.zh_CN import Provider

    cue = "(?:我叫|名字[叫是]|名叫|(?:姓名|户名|收件人|收货人|联系人|持卡人|收款人)(?:[:：是叫为]|改[成为])?) ?"
    surnames = "|".join(sorted(Provider.last_names, key=len, reverse=True))
    given = f"(?:(?![{_FUNCTION_WORDS}])[\u4e00-\u9fff]){{1,2}}"
    return re.compile(f"{cue}((?:{_SURNAME}|(?![{_FUNCTION_WORDS}])(?:{surnames})){given})")


def find_chinese_names(text: str) -> Iterator[tuple[int, int, bool]]:
    """Each name's start and end, and whether someone introduces themselves by it."""
    cued = [match.span(1) for match in _after_cue().finditer(text)]
    titled = [match.span() for pattern in (_BEFORE_TITLE, _TITLED) for match in pattern.finditer(text)]
    candidates = list(_CANDIDATE.finditer(text))
    unusual = _PLAIN_SURNAME.search(text)
    if not (cued or titled or candidates or unusual):
        return

    import rjieba

    tagged = rjieba.tag(text, False)  # dictionary words alone
    word_at = dict(zip(accumulate((len(word) for word, _ in tagged), initial=0), [*tagged, ("", "")], strict=True))
    found = [(start, end - (end not in word_at and end - start > 2)) for start, end in cued]
    found += [(start, end) for start, end in titled if start in word_at and _may_open_name(*word_at[start])]
    for match in candidates:
        ends = range(match.end(2), match.end(1), -1)
        found += [(match.start(), end) for end in ends if _is_name(text, match.start(), end, word_at)][:1]
    found += _guessed_names(rjieba.tag(text), word_at) if unusual else []
    last_end = 0
    for start, end in sorted(found, key=lambda span: (span[0], -span[1])):
        if start >= last_end:
            last_end = end
            yield start, end, bool(_INTRODUCTION.search(text, max(0, start - 3), start))


def _guessed_names(tagged: list[tuple[str, str]], word_at: dict[int, tuple[str, str]]) -> Iterator[tuple[int, int]]:
    """The tagger's own guesses, which find rarer given names. They are trusted only after a plain surname."""
    for start, (word, tag) in zip(accumulate((len(word) for word, _ in tagged), initial=0), tagged, strict=False):
        in_dictionary = word_at.get(start, ("", ""))[0] == word
        shaped = word[0] in _PLAIN_SURNAMES and len(word) in ((3,) if in_dictionary else (2, 3))
        if shaped and tag.startswith("nr") and set(word).isdisjoint(_FUNCTION_WORDS):
            yield start, start + len(word)


def _may_open_name(word: str, tag: str) -> bool:
    return len(word) == 1 or tag.startswith("nr") or bool(re.fullmatch(f"{_DOUBLE_SURNAMES}|.{TITLE}", word))


def _is_name(text: str, start: int, end: int, word_at: dict[int, tuple[str, str]]) -> bool:
    if start not in word_at or end not in word_at:
        return False
    name, plain = text[start:end], text[start] in _PLAIN_SURNAMES
    if (
        len(name) == 3
        and word_at.get(end - 1, ("", ""))[1] == "nr"
        and name[-1] not in _PLAIN_SURNAMES + _OTHER_SURNAMES
    ):
        return name[-1] not in _NEVER_LAST  # its last character is used only in names
    if not _may_open_name(*word_at[start]):
        return False
    if name[-1] in _NEVER_LAST and (len(name) == 2 or not plain):
        return False
    if plain or word_at[start][0] == name:
        return plain or len(name) > 2 or name[1] in _GIVEN[:40]
    # An ambiguous surname needs a given name that is no ordinary word.
    word, tag = word_at.get(end - 2, ("", "")) if len(name) > 2 else word_at[end - 1]
    return tag.startswith(("nr", "zg", "x")) or (len(name) > 2 and (len(word) < 2 or tag == "ns"))
