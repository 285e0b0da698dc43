"""Telling apart greetings, thanks and goodbyes, which share the dialogue act OC."""

import re

from latentgen.conversation.policy.transitions import Event
from latentgen.text.folding import fold


def _cues(spaced: str, chinese: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{spaced})\b|{chinese}")


_GOODBYE = _cues(
    r"(good ?)?bye+|see (you|ya|u)|cya|farewell|take care|good ?night|have a \w+ (day|one|evening|weekend)|later"
    r"|that('?s| is| will be) (all|it)|nothing else|i'?m done|gotta go|next time"
    r"|hosca ?kal\w*|gorus\w+|gule gule|bay|iyi (geceler|bak|hafta \w+)|bu kadar\w*|ismarladik|bitti|baska .*yok",
    "再见|再会|拜|回头见|回聊|下次|晚安|先这样|就这[样些]|到这里|没别的|没有其他|先走|我下了|祝|愉快|^88+$",
)
_GREETING = _cues(
    r"hi+|hiya|hey+|hel+o+|howdy|greetings|yo|morning|afternoon|evening|how are you|how'?s it going"
    r"|merhaba\w*|meraba|mrb|selam\w*|slm|sa|gunaydin|alo|nasilsin\w*|naber",
    "[你您家]好|嗨|嘿|喂|哈[喽啰]|早|[午上]好|在吗|在不在|有人吗",
)
_EITHER = re.compile(r"\b(good day|iyi (gunler|aksamlar|calismalar)|kolay gelsin)\b")
_THANKS = _cues(
    r"thank\w*|thx|thnx|ty|cheers|appreciate\w*|helpful|tesekkur\w*|tsk\w*|sag ?ol\w*|eyvallah|saglik|minnettar\w*",
    "谢|蟹蟹|辛苦|麻烦[你您]了|帮大忙",
)


def classify_courtesy(text: str, *, under_way: bool) -> Event | None:
    """Classify a greeting, thanks or goodbye, or return None. "İyi günler" is a goodbye only when `under_way`."""
    words = fold(text)
    if _GOODBYE.search(words):
        return Event.GOODBYE
    if _GREETING.search(words):
        return Event.GREETING
    if _EITHER.search(words):
        return Event.GOODBYE if under_way else Event.GREETING
    return Event.THANKS if _THANKS.search(words) else None
