"""Finding dates, times, delays and repetitions, so that they are not mistaken for amounts or names."""

import re

from latentgen.conversation.policy.details.mentions import END, START, Mention, fold_aligned
from latentgen.conversation.policy.details.numbers import IN_WORDS

_MONTH = (
    "(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?"
    "|nov(?:ember)?|dec(?:ember)?"
    "|(?:ocak|subat|mart|nisan|mayis|haziran|temmuz|agustos|eylul|ekim|kasim|aralik)(?:'?[dt][ae]n?|'[a-z]+)?)"
)
_DAY = r"(?:3[01]|[12]\d|0?[1-9])(?:st|nd|rd|th)?"
_YEAR = r"(?:19|20)\d\d"
_COUNT = rf"(?:\d+|{IN_WORDS}|an?|a few|birkac)"
_PERIOD = "(?:sec(?:ond)?|min(?:ute)?|hour|hr|day|night|week(?:end)?|fortnight|month|year)"
_PERIOD_TR = "(?:saniye|dakika|dk|saat|gun|hafta|ay|yil|sene)(?:[dt][ae]|l[iu]k)?"
_NO_MONEY = r"(?![.,]?\d| ?(?:dollar|euro|pound|buck|tl|lira|to |k\b))"
_SPACED = [
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d\d|\d{4})|\d\d?/\d\d?",
    rf"(?:{_DAY}|{IN_WORDS}) ?(?:of )?{_MONTH}(?: {_YEAR}{_NO_MONEY})?",
    rf"(?<!to ){_MONTH} (?:the )?(?:{_DAY}(?:,? {_YEAR})?|{_YEAR}){_NO_MONEY}",
    rf"(?:in|on|by|until|since|last|next|this) (?:{_MONTH}|{_YEAR})",
    r"\d\d?(?:st|nd|rd|th)",
    rf"(?:\d\d?(?:[:.]\d\d)?|{IN_WORDS}) ?(?:[ap]\.?m|o'?clock)|\d\d?:\d\d(?:'[a-z]+)?",
    rf"saat (?:\d\d?(?:[:.]\d\d)?|{IN_WORDS})(?:'?[a-z]+)?|\d\d?(?:\.\d\d)?'?[dt][ae]|ayin \d\d?(?:'?[a-z]+)?",
    rf"{_COUNT} ?(?:{_PERIOD}s?|{_PERIOD_TR})|(?:next|last|this|every|each) {_PERIOD}|her {_PERIOD_TR}",
    r"(?:mon|tues|wednes|thurs|fri|satur|sun)days?|tomorrow|tmrw?|tonight|yesterday|later|noon|midnight|payday",
    r"this (?:morning|afternoon|evening)|daily|weekly|monthly",
    r"(?:pazartesi|sali|carsamba|persembe|cumartesi|cuma|pazar|yarin)(?:'?y?[ae])?|haftaya|sonra|aksama|hafta ?sonu",
]
_ZH = r"(?:\d{1,4}|[零一二两三四五六七八九十半几]{1,3})"
_CHINESE = [
    rf"{_ZH}(?:年|个?月份?|[号日天周]|个?(?:星期|小时|钟头)|分钟)",
    rf"(?:[上中下]午|[早晚]上){_ZH}点半?|(?!一点[^钟半]|一点$){_ZH}点(?:{_ZH}分|[半钟整]|(?![一二三四五六七八九]))",
    "[上下这每]?个?(?:周|星期|礼拜)[一二三四五六日天末]|[上下每]个?(?:月|周|星期)|[明后昨每]天|[今明]晚|明早|月[底初末]",
    "[上下]午|晚上|晚点|稍后|待会儿?|[等过]会儿?",
]
_TIME = re.compile(rf"{START}(?<![$€£¥₺])(?<!\d[.,])(?:{'|'.join(_SPACED)}){END}|(?<!\d)(?:{'|'.join(_CHINESE)})")


def find_times(text: str) -> list[Mention]:
    return [Mention(text[match.start() : match.end()], *match.span()) for match in _TIME.finditer(fold_aligned(text))]
