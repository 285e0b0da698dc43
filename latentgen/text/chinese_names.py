"""Finding what looks like a person's name in Chinese.

jieba's tag for names is not enough: it gives that tag to many ordinary words, such as 明白 and 谢谢.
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
    "严赖洪武莫孔汤温康施乔颜章鲁岳殷耿焦柳闫"
)
SURNAMES = _PLAIN_SURNAMES + _OTHER_SURNAMES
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
_SURNAME = f"(?:{_DOUBLE_SURNAMES}|[{SURNAMES}])"
_CANDIDATE = re.compile(f"(?=({_SURNAME})([{_GIVEN}]{{1,2}}))")
_PLAIN_SURNAME = re.compile(f"[{_PLAIN_SURNAMES}][\u4e00-\u9fff]")
_TITLED = re.compile(f"{_SURNAME}{TITLE}")
_BEFORE_TITLE = re.compile(f"{_SURNAME}(?:(?![{_FUNCTION_WORDS}])[\u4e00-\u9fff]){{1,2}}(?=先生|女士|[您你]好)")
_INTRODUCTION = re.compile("我叫|我是|名字|姓名|户名|本人|姓")
_USUAL_GIVEN = _GIVEN[:40]
_SURNAME_ALONE = f"(?:我姓|免贵姓|(?:叫我|我是|我叫)[小老])({_SURNAME})"
# A name without a Chinese surname: two parts with a dot between them, or all that follows a label.
_TRANSCRIBED = (
    r"(?:我叫|姓名|收[件货]人|联系人)[:：是 ]?([\u4e00-\u9fff]{2,5}[·•][\u4e00-\u9fff]{2,5})"
    rf"|(?:我的名字[是叫]|姓名[:：] ?)((?:(?![{_FUNCTION_WORDS}什啥])[\u4e00-\u9fff]){{2,4}})(?![\w·•])"
)
_CERTAIN = re.compile(f"(?=[我免叫姓收联])(?:{_TRANSCRIBED}|{_SURNAME_ALONE})")
# After these, or beside a number or an address, the shape of a name is enough.
_WEAK_CUE = re.compile(
    r"(?:本人|我是|[寄转发交送]给|转告|联系|老[公婆]|我[爸妈哥姐弟妹]|同事|朋友|客服|快递员"
    r"|司机|师傅|经理|\0{7}[ ，,]?)$"
)
_BEFORE_A_NUMBER = re.compile(r"[ ，,]?(?:电话|手机)?[:： ]?\0{7}")
_NOT_IN_NAMES = {"v", "d", "r", "m", "q", "p", "c"}  # tags of verbs and function words
_SURROGATE = re.compile("[\ud800-\udfff]")
_MEASURE_WORD = re.compile("(?<=[一两几这那每哪发来整])张")  # as in 这张图
# The lists and jieba's dictionary are in simplified characters.
_SIMPLIFIED = str.maketrans(
    "張劉陳楊吳趙孫羅鄭鄧馮韓蕭蔣呂盧譚賈韋鄒閻龔龐聶黃馬謝許葉蘇鍾陸龍賀顧萬錢嚴賴湯溫顏魯歐"
    "偉強軍傑濤剛輝鵬華飛凱寧歡陽國東紅靜麗豔蘭鳳穎雲潔榮瑩曉軒詩語瑤夢遠鴻慶貴學義禮寶勝興倫鋒維賢達進潤愛"
    "經師醫聯繫貨戶給電話機訂單還沒這請嗎來說會與幫",
    "张刘陈杨吴赵孙罗郑邓冯韩萧蒋吕卢谭贾韦邹阎龚庞聂黄马谢许叶苏钟陆龙贺顾万钱严赖汤温颜鲁欧"
    "伟强军杰涛刚辉鹏华飞凯宁欢阳国东红静丽艳兰凤颖云洁荣莹晓轩诗语瑶梦远鸿庆贵学义礼宝胜兴伦锋维贤达进润爱"
    "经师医联系货户给电话机订单还没这请吗来说会与帮",
)
_TRADITIONAL = re.compile(f"[{''.join(map(chr, _SIMPLIFIED))}]")

Words = dict[int, tuple[str, str]]  # the dictionary word that starts at each place, and its tag


@once
def _after_cue() -> re.Pattern[str]:
    """Compile the pattern for a name after words such as 我叫, which may have a rarer surname and any given name."""
    from faker.providers.person.zh_CN import Provider

    cue = "(?:我叫|名字[叫是]|名叫|(?:姓名|户名|收件人|收货人|联系人|持卡人|收款人)(?:[:：是叫为]|改[成为])?) ?"
    surnames = "|".join(sorted(Provider.last_names, key=len, reverse=True))
    given = f"(?:(?![{_FUNCTION_WORDS}])[\u4e00-\u9fff]){{1,2}}"
    return re.compile(f"{cue}((?:{_SURNAME}|(?![{_FUNCTION_WORDS}])(?:{surnames})){given})")


def find_chinese_names(text: str) -> Iterator[tuple[int, int, bool]]:
    """Each name's start and end, and whether someone introduces themselves by it."""
    text, last_end = text.translate(_SIMPLIFIED) if _TRADITIONAL.search(text) else text, 0
    certain = [match.span(match.lastindex or 0) for match in _CERTAIN.finditer(text)]
    for start, end in sorted(certain + _likely_names(text), key=lambda span: (span[0], -span[1])):
        if start >= last_end:
            last_end = end
            yield start, end, bool(_INTRODUCTION.search(text, max(0, start - 3), start))


def _likely_names(text: str) -> list[tuple[int, int]]:
    """Find the spans that have the shape of a name and are no ordinary word. They may overlap."""
    cued = [match.span(1) for match in _after_cue().finditer(text)]
    titled = [match.span() for pattern in (_BEFORE_TITLE, _TITLED) for match in pattern.finditer(text)]
    candidates = list(_CANDIDATE.finditer(text))
    has_plain_surname = _PLAIN_SURNAME.search(text)
    if not (cued or titled or candidates or has_plain_surname):
        return []

    import rjieba

    text = _SURROGATE.sub("?", text)  # which rjieba refuses
    words = _by_start(rjieba.tag(text, False)) | {len(text): ("", "")}
    found = [(start, end - (end not in words and end - start > 2)) for start, end in cued]
    found += [(start, end) for start, end in titled if start in words and _may_open_name(*words[start])]
    for match in candidates:
        longest_first = range(match.end(2), match.end(1), -1)
        found += [(match.start(), end) for end in longest_first if _is_name(text, match.start(), end, words)][:1]
    if has_plain_surname:
        guesses = _guessed_names(_by_start(rjieba.tag(text)), words)
        found += [(start, end) for start, end in guesses if not _MEASURE_WORD.match(text, start)]
    return found


def _by_start(tagged: list[tuple[str, str]]) -> Words:
    return dict(zip(accumulate((len(word) for word, _ in tagged), initial=0), tagged, strict=False))


def _guessed_names(guesses: Words, words: Words) -> Iterator[tuple[int, int]]:
    """Yield the names that the tagger's HMM finds, for rarer given names. They count only after a plain surname."""
    for start, (guess, tag) in guesses.items():
        if guess[0] not in _PLAIN_SURNAMES or not tag.startswith("nr") or not set(guess).isdisjoint(_FUNCTION_WORDS):
            continue
        in_dictionary = words.get(start, ("", ""))[0] == guess
        given, given_tag = words.get(start + 1, ("", ""))
        is_a_phrase = len(given) == 2 and given == guess[1:] and given_tag in _NOT_IN_NAMES  # as in 汪喜欢
        if len(guess) in ((3,) if in_dictionary else (2, 3)) and not is_a_phrase:
            yield start, start + len(guess)


def _may_open_name(word: str, tag: str) -> bool:
    return len(word) == 1 or tag.startswith("nr") or bool(re.fullmatch(f"{_DOUBLE_SURNAMES}|.{TITLE}", word))


def _is_name(text: str, start: int, end: int, words: Words) -> bool:
    """Whether a surname and one or two characters of given names are a name here."""
    if start not in words or end not in words:
        return False
    name, plain = text[start:end], text[start] in _PLAIN_SURNAMES
    ends_well = name[-1] not in _NEVER_LAST
    if len(name) == 3 and words.get(end - 1, ("", ""))[1] == "nr" and name[-1] not in SURNAMES:
        return ends_well  # its last character is used only in names
    if _BEFORE_A_NUMBER.match(text, end) and len(name) == 3:
        return True
    if not _may_open_name(*words[start]) or not (ends_well or (plain and len(name) > 2)):
        return False
    if plain or _WEAK_CUE.search(text, max(0, start - 8), start) or _BEFORE_A_NUMBER.match(text, end):
        return True
    if words[start][0] == name:
        return len(name) > 2 or name[1] in _USUAL_GIVEN
    # An ambiguous surname needs a given name that is no ordinary word.
    word, tag = words.get(end - 2, ("", "")) if len(name) > 2 else words[end - 1]
    return tag.startswith(("nr", "zg", "x")) or (len(name) > 2 and (len(word) < 2 or tag == "ns"))
