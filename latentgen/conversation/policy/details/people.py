"""Extracting the name of a recipient from a message."""

import re
from collections.abc import Iterator

from latentgen.conversation.policy.details import names
from latentgen.conversation.policy.details.mentions import BLANK, END, HAN, START, Mention, any_of, blank, fold_aligned
from latentgen.conversation.policy.details.numbers import IN_WORDS
from latentgen.conversation.policy.details.times import find_times
from latentgen.conversation.policy.languages import guess_language
from latentgen.text.chinese_names import SURNAMES

_LETTER = rf"[^\W\d_{HAN}]"
_WORD = rf"{_LETTER}+(?:(?:-|(?<=\b[od])'){_LETTER}+)*"
_TITLE = r"(?:(?:mrs?|ms|miss|dr|aunt|uncle)\.? )?"
_FIRST_WORD = re.compile(rf"{_TITLE}({_WORD})")
_NEXT_WORD = re.compile(rf" ({_WORD})")
_NUMBER = re.compile(IN_WORDS)
_RELATION = re.compile(rf"(?:my (?:other |little |big |best )?)?(?:{names.RELATIONS}){END}(?!')")
_OWNED = re.compile(rf"my (?:other )?{_WORD}(?:'s {_WORD})?(?: account)?")
_LONGEST_NAME = 4  # words

_INFINITIVE = "".join(f"(?<!{verb} )" for verb in "want need like have has going how able got trying meant".split())
_TO = re.compile(rf"{START}(?:{_INFINITIVE}to|(?<=meant )to(?= \S+$)) ")
_OBJECT = re.compile(rf"{START}(?:send|pay|give|wire|owe|transfer|for) ")
_ALSO = re.compile(r"(?:,| and| or| &| ve| veya| ile| ?[和跟与或]) ?")
_REPLACING = re.compile(
    rf"{START}(?:make (?:it|that)|meant?|said|should be|name is|(?:it'?s|it is)(?= \S+$)|change (?:it|that) to) "
    r"|(?:改成|改为|换成|改给|应该是|说的是) ?"
)
_REPLACED = re.compile(rf" (?:instead|olsun|olacak|olmali){END}")
_CLAUSE = re.compile(
    rf"^|[,.;:!—–-] ?|{START}(?:no|not|yes|ok|but|and|actually|sorry|it'?s|of|hayir|yok|evet|ama|aslinda|pardon"
    r"|degil|yerine) |是"
)
_CLAUSE_END = re.compile(rf"$| ?[^a-z' ]| ({_WORD})")

_DATIVE = re.compile(rf"(?<!{_LETTER})(?:({_WORD}) )??(?:({_WORD})'[yn]?[ae]|({names.TURKISH_RELATIONS})[ae]){END}")
_LISTED_BEFORE = re.compile(rf"{START}([a-z]+) (?:ve|veya|ile) $")
_PLAIN_DATIVE = re.compile(rf"{START}([a-z]+?)(?:(?<=[aeiou])y)?[ae]{END}")
_TURKISH_RELATION = re.compile(names.TURKISH_RELATIONS + END)

_NUMERALS = "零一二两三四五六七八九十百千万"
_NAME_ENDS = (
    rf"(?=[^{HAN}]|$|[转汇打付发吧啊呀哦了和跟与或的再也就各每]|谢谢|好吗|可以|不是"
    rf"|[{_NUMERALS}]*[十百千万元块]|[一几][点些笔])"
)
_CHINESE_TO = re.compile(r"[给向] ?(?![我你您](?:[转汇打查看发办改换]|[^\w]|$)|[他她它谁]|[别那这哪另]|自己|[转汇打])")
_ANY_CHINESE = re.compile(rf"{names.CHINESE_RELATIONS}{_NAME_ENDS}|[{HAN}]{{2,6}}?{_NAME_ENDS}")
_CHINESE_NAME = re.compile(rf"(?:{names.CHINESE_RELATIONS}|[小老阿][{HAN}]|[{SURNAMES}][{HAN}]{{1,2}}?){_NAME_ENDS}")


_HINT = any_of(
    r"(?:^|(?<=, )|(?:it|that|money|yes|ok|but|\d+) )to|to (?:his|her|their|my|our)|person|name|recipient|payee"
    r"|\w+'[yn]?[ae]|alici\w*|kisi\w*|\w+(?:sine|sina)",
    "[给向](?!我[转汇打]|我$)|收款人|名字",
)


def find_people(text: str, answering: bool = False) -> list[Mention]:
    """Names that the grammar marks as the recipient. In an answer or a correction, bare names count too."""
    finder = _NameFinder(text)
    found = [*finder.english(), *finder.turkish(), *finder.chinese(), *(finder.bare() if answering else ())]
    kept: list[Mention] = []
    for mention in found:  # it grows, by the names that are listed after one
        if not any(map(mention.overlaps, kept)):
            kept.append(mention)
            found += finder.listed_after(mention)
    return sorted(kept, key=lambda mention: mention.start)


def mentions_person(text: str) -> bool:
    """Whether the text seems to be about a recipient, even if none can be read from it."""
    folded = blank(fold_aligned(text), find_times(text))
    words = list(re.finditer(r"[a-z]+", folded))
    if _HINT.search(folded) or any(is_known_name(word[0]) for word in words):
        return True
    long_words = (word for word in words if len(word[0]) > 3)  # a short one is more often a typo, such as "yse"
    strange = [word for word in long_words if word[0] not in names.NEVER_NAMES and not names.english_tag(word[0])]
    return guess_language(text) != "tr" and any(len(words) <= 2 or text[word.start()].isupper() for word in strange)


def is_known_name(folded: str) -> bool:
    """Whether the word is a name, and seldom anything else."""
    if folded in names.NEVER_NAMES:
        return False
    if folded in names.GIVEN_NAMES or folded in names.TURKISH_NAMES:
        return True
    return names.english_tag(folded) is None and names.english_tag(folded.title()) == "NNP"


def same_person(said: str, known: str) -> bool:
    return fold_aligned(said) == fold_aligned(known)


class _NameFinder:
    def __init__(self, text: str) -> None:
        self._text, self._folded = text, blank(fold_aligned(text), find_times(text))

    def english(self) -> Iterator[Mention]:
        for marker in _TO.finditer(self._folded):
            if mention := self._name(marker.end(), expected=True) or self._match(_OWNED, marker.end()):
                yield mention
        marked = bool(_TO.search(self._folded))
        for marker in _OBJECT.finditer(self._folded):  # "pay Jake 40", but not "to Jake for Anna"
            if not (marked and marker[0] == "for ") and (mention := self._name(marker.end(), expected=False)):
                yield mention

    def turkish(self) -> Iterator[Mention]:
        for match in _DATIVE.finditer(self._folded):
            start, end = match.span(2) if match[2] else match.span(3)
            if match[2] in names.NEVER_NAMES:
                continue
            if match[1] and match[2] and self._is_first_name(match):
                start = match.start()
            yield Mention(self._text[start:end], start, match.end())
            other = _LISTED_BEFORE.search(self._folded, 0, start)  # the first of "Ali ve Veli'ye"
            if other and other[1] not in names.NEVER_NAMES and (is_known_name(other[1]) or self._is_capitalised(other)):
                yield self._mention(*other.span(1))
        for match in _PLAIN_DATIVE.finditer(self._folded):  # typed without its apostrophe
            if match[1] in names.TURKISH_NAMES and not is_known_name(match[0]) and not names.english_tag(match[0]):
                yield Mention(self._text[match.start() : match.end(1)], *match.span())

    def chinese(self) -> Iterator[Mention]:
        for marker in _CHINESE_TO.finditer(self._folded):
            if mention := self._match(_ANY_CHINESE, marker.end()) or self._name(marker.end(), expected=True):
                yield mention

    def bare(self) -> Iterator[Mention]:
        for marker in _REPLACING.finditer(self._folded):
            if mention := self._name(marker.end(), expected=True) or self._chinese_name(marker.end()):
                yield mention
        for marker in _CLAUSE.finditer(self._folded):
            start = marker.end()
            if mention := self._chinese_name(start) or self._match(_TURKISH_RELATION, start):
                yield mention
            if (mention := self._name(start, expected=True)) and self._stands_alone(mention):
                yield mention

    def listed_after(self, mention: Mention) -> list[Mention]:
        """Find a name that is listed after the mention, as Anna is in "Jake and Anna"."""
        if not (joint := _ALSO.match(self._folded, mention.end)):
            return []
        other = self._name(joint.end(), expected=False) or self._chinese_name(joint.end())
        return [other] if other else []

    def _name(self, start: int, expected: bool) -> Mention | None:
        """Read the name at `start`. Where one is `expected`, any word that is not an ordinary one will do."""
        if relation := self._match(_RELATION, start):
            name = self._name(relation.end + 1, expected=False) if self._folded[relation.end :][:1] == " " else None
            return self._mention(start, (name or relation).end)
        match = _FIRST_WORD.match(self._folded, start)
        if not match or not (is_known_name(match[1]) or (expected and self._may_be_name(match))):
            return None
        end = match.end()
        for _ in range(_LONGEST_NAME - 1):
            if not (word := _NEXT_WORD.match(self._folded, end)) or not self._may_be_surname(word):
                break
            end = word.end()
        return None if self._folded[end:][:1] == "'" else self._mention(start, end)  # "to Jake's brother"

    def _may_be_name(self, word: re.Match[str]) -> bool:
        if word[1] in names.NEVER_NAMES or _NUMBER.fullmatch(word[1]):
            return False
        tag, capital_tag = names.english_tag(word[1]), names.english_tag(word[1].title())
        return tag is None or (self._is_capitalised(word) and capital_tag == "NNP" and not tag.startswith("VB"))

    def _may_be_surname(self, word: re.Match[str]) -> bool:
        if word[1] in names.NEVER_NAMES or _NUMBER.fullmatch(word[1]):
            return False
        if is_known_name(word[1]) or names.english_tag(word[1]) is None:
            return True
        return names.english_tag(word[1].title()) == "NNP"

    def _is_first_name(self, dative: re.Match[str]) -> bool:
        """Whether the word before a Turkish dative is a first name. A capital that opens a sentence is no sign."""
        if dative[1] in names.NEVER_NAMES | names.TURKISH_WORDS:
            return False
        if is_known_name(dative[1]):
            return True
        return self._is_capitalised(dative) and self._folded[: dative.start()].rstrip()[-1:] not in ("", *".!?")

    def _stands_alone(self, mention: Mention) -> bool:
        """Whether a bare word is a name, and not a typo or the subject of a sentence."""
        if _REPLACED.match(self._folded, mention.end):
            return True
        first = self._folded[mention.start : mention.end].split()[0]
        unknown_capital = mention.start > 0 and mention.value.istitle() and names.english_tag(first) is None
        if not (is_known_name(first) or unknown_capital or _RELATION.match(self._folded, mention.start)):
            return False
        after = _CLAUSE_END.match(self._folded, mention.end)
        return after is not None and after[1] != "is" and (not after[1] or after[1] in names.NEVER_NAMES)

    def _is_capitalised(self, word: re.Match[str]) -> bool:
        return self._text[word.start(1)].isupper()

    def _chinese_name(self, start: int) -> Mention | None:
        mention = self._match(_CHINESE_NAME, start)
        return None if not mention or mention.value[:2] in names.NOT_CHINESE_NAMES else mention

    def _match(self, pattern: re.Pattern[str], start: int) -> Mention | None:
        match = pattern.match(self._folded, start)
        return self._mention(start, match.end()) if match and BLANK not in match[0] else None

    def _mention(self, start: int, end: int) -> Mention:
        return Mention(self._text[start:end], start, end)
