"""Tell English from the other languages that are written in Latin letters."""

import re
from collections.abc import Sequence

# Common English words and chat slang, less those that are common in another language too, such as "is" and "so".
_ENGLISH = frozenset(
    """the and you your that this with what where when why how who which have has had are were would could should
    not don't it it's i'm i'll i've you're we're can can't didn't isn't won't that's my our they them their there she
    his him from about out up if or but just like get got going know think want need please thanks thank yes yeah yep
    nope sure sorry hello good great been does did any some very really today now right well one all
    lol lmao omg idk tbh btw brb imo ikr smh ngl pls plz thx ur gonna wanna gotta yup nah bro bruh dude cuz dunno
    rn np ty yw nvm omw wyd hbu ttyl wassup sup""".split()
)
_PLAINLY_ENGLISH = 0.2  # share of those words; English conversation has about 0.4, and other languages under 0.02
_ENGLISH_CODES = ("en", "pcm", "zxx")  # py3langid takes slang for Nigerian Pidgin, and has a class for non-language
_LEAST_WORDS = 8
_LEAST_LEAD = 0.15  # in log-probability for each character, of another language over English
_TEXTS = 300
_NOT_PROSE = re.compile(r"\S*[\d@/_#{}<>=\\]\S*|\S+\.\w{2,}\S*")  # codes, links, handles and placeholders
_WORD = re.compile(r"[A-Za-zÀ-ÖØ-öø-ɏḀ-ỿ]+(?:'[a-z]+)?")


def other_language(texts: Sequence[str]) -> str | None:
    """The ISO 639 code of the texts' language, if there is good evidence that it is not English."""
    prose = [words for text in list(dict.fromkeys(texts))[:_TEXTS] if (words := _prose_words(text))]
    count = sum(map(len, prose))
    if count < _LEAST_WORDS or sum(word in _ENGLISH for words in prose for word in words) >= _PLAINLY_ENGLISH * count:
        return None

    import py3langid  # its model takes half a second to load

    lines = [" ".join(words) for words in prose]
    code = py3langid.classify(" ".join(lines))[0]
    if code in _ENGLISH_CODES:
        return None
    foreign = 0
    for line, words in zip(lines, prose, strict=True):
        scores = dict(py3langid.rank(line))
        foreign += len(words) * (scores[code] - scores["en"] > _LEAST_LEAD * len(line))
    return code if 2 * foreign > count else None


def _prose_words(text: str) -> list[str]:
    """The lower-cased words, without codes and names, which say nothing of the language around them."""
    words = _WORD.findall(_NOT_PROSE.sub(" ", text.replace("’", "'")))
    if text.isupper() and len(words) > 2:
        return [word.lower() for word in words]
    opens_sentence = len(words) > 1 and words[1].islower()
    return [word.lower() for place, word in enumerate(words) if word[0].islower() or (not place and opens_sentence)]
