"""Replacing a conversation's private details with masks, and putting its own details back into a reply."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from collections.abc import Set as AbstractSet
from functools import lru_cache

from latentgen.text import chinese_names, english_names
from latentgen.text.details import Detail, find_details
from latentgen.text.language import Language
from latentgen.text.sentences import split_sentences
from latentgen.text.spans import MASK, Kind, find_spans, replace_spans
from latentgen.text.speaker_names import NO_SPEAKERS, SpeakerNames

_FOREIGN = re.compile(r"\[[a-z]+0\]")  # the mask of a detail that is in a reply but not in its post
_GLUED = re.compile(r"[A-Za-z\d]{2}")
_TOKEN = re.compile(r"[a-z\d]+|\S")
_INSIDE_A_NUMBER = re.compile(r"(?<=\d[.,:])\d")
_GOES_ON = re.compile(r"[a-z\d]|(?<=\d)(?:[.,:]\d|%)")
_AROUND_A_NAME = 40  # characters, which have room for a greeting and a title
_PERSON = (
    rf"(?:{english_names.TITLE} )?(?:\[name\d+\] ){{0,5}}\[(?:name|handle)0\](?: ?\[(?:name|handle)\d+\]){{0,9}}"
    rf"{chinese_names.TITLE}?"
)
_GREETING = rf"(?i:\b{english_names.GREETING}|您好|你好|谢谢|感谢|抱歉|不好意思|好的)"
_GREETED = re.compile(rf"{_GREETING}[,，]? ?{_PERSON}|{_PERSON}[,，]?[您你]好")
# Each leaves a reply that reads well without the name.
_VOCATIVES = [
    re.compile(rf"^(?:Dear |尊敬的|亲爱的|回复)?{_PERSON}(?:[,，:：] ?|(?=[您你]好))"),
    re.compile(rf"(?:(?<=^)|(?<=[.!?] )|(?<=[。！？])){_PERSON}[,，] ?"),
    re.compile(rf"({_GREETING})[,，]? ?{_PERSON}(?=[.!?,。！？，]|$| I\b| for\b)"),
    re.compile(rf"[,，] ?{_PERSON}(?=[.!?。！？]|$)"),
    re.compile(r"^(?:\[handle0\] ?)+|(?: ?\[handle0\]){1,20}$"),
]


class Masks:
    """The details of one post and its context. Each has a mask, such as `[code1]`, that a reply may repeat."""

    def __init__(self) -> None:
        self.of_key: dict[str, str] = {}
        self.texts: dict[str, str] = {}  # what each mask stands for
        self.spellings: dict[str, tuple[str, Kind]] = {}  # of each key
        self._counts: Counter[Kind] = Counter()

    def add(self, detail: Detail, text: str) -> None:
        if detail.key not in self.of_key:
            self._counts[detail.kind] += 1
            mask = self.of_key[detail.key] = f"[{detail.kind}{self._counts[detail.kind]}]"
            self.texts[mask] = text[detail.start : detail.end]
            self.spellings[detail.key] = self.texts[mask], detail.kind


def unmask(text: str, texts: Mapping[str, str]) -> str | None:
    """The text with its post's own details in place of their masks; None if one cannot be put back exactly."""
    masks = list(MASK.finditer(text))
    if any(mask[0] not in texts for mask in masks):
        return None
    filled = MASK.sub(lambda mask: texts[mask[0]], text)
    # An address or a price may take in the words around a detail. Any other span that does has altered it.
    spans = [span for span in find_spans(filled) if span.kind not in ("address", "price")]
    inside_spans = {place for start, end, _ in spans for place in range(start + 1, end)}
    growth = 0
    for mask in masks:
        start = mask.start() + growth
        growth += len(texts[mask[0]]) - len(mask[0])
        for edge in (start, mask.end() + growth):
            if edge in inside_spans or (edge and _GLUED.match(filled, edge - 1)):
                return None
    return filled


class Masker:
    """Masks every detail but the `public` ones, which many conversations have. A speaker's name is never public."""

    def __init__(self, language: Language, public: AbstractSet[str], speakers: SpeakerNames = NO_SPEAKERS) -> None:
        self.language, self.speakers = language, speakers
        self.public = frozenset(key for key in public if not speakers.reveals(key)) if speakers.names else public

    def mask_turns(self, turns: Sequence[str], replies: Iterable[str] = ()) -> tuple[list[str], Masks]:
        """Mask a post and its context. A name that only the `replies` show to be one is masked here too."""
        found = [details_in(turn, self.language, self.speakers) for turn in turns]
        known: dict[str, tuple[str, Kind]] = {}
        for text, details in (*found, *(details_in(reply, self.language, self.speakers) for reply in replies)):
            known |= {each.key: (text[each.start : each.end], each.kind) for each in details if self._hides(each)}
        masks, masked = Masks(), []
        for turn, (text, details) in zip(turns, found, strict=True):
            hidden = with_repeats(text, [each for each in details if each.key in known], known)
            for detail in hidden:
                masks.add(detail, text)
            masked.append(replace_spans(text, hidden, [masks.of_key[each.key] for each in hidden]) if hidden else turn)
        return masked, masks

    def mask_reply(self, reply: str, masks: Masks) -> str:
        """Give a training reply its post's masks, and cut each sentence with another private detail, perhaps all.

        A model that learned to write such a sentence could only finish it with a detail from another conversation.
        """
        text, details = details_in(reply, self.language, self.speakers)
        hidden = [each for each in details if each.key in masks.of_key or self._is_foreign(each, text, details)]
        if not (hidden := with_repeats(text, hidden, masks.spellings)):
            return reply
        text = replace_spans(text, hidden, [masks.of_key.get(each.key, f"[{each.kind}0]") for each in hidden])
        if not _FOREIGN.search(text):
            return text
        for vocative in _VOCATIVES:
            text = vocative.sub(r"\1" if vocative.groups else "", text)
        sentences, rest = split_sentences(text)
        text = "".join(sentence for sentence in (*sentences, rest) if not _FOREIGN.search(sentence)).strip()
        return text if any(map(str.isalnum, text)) else ""

    def _hides(self, detail: Detail) -> bool:
        """Whether to mask the detail. A speaker's own name always is, so that replies learn to copy it, not guess."""
        return detail.introduced or not detail.keys <= self.public

    def _is_foreign(self, detail: Detail, text: str, details: Sequence[Detail]) -> bool:
        """Whether a reply must lose the detail: it is private, or a greeted name, which a model would use on others."""
        if not detail.keys <= self.public:
            return True
        if detail.kind != "name":
            return False
        place, reach = bisect_left(details, detail), english_names.MOST_WORDS_IN_NAME
        near = details[max(0, place - reach) : place + reach]
        words = [each for each in near if each == detail or (each.full_name and each.full_name == detail.full_name)]
        start = max(0, words[0].start - _AROUND_A_NAME)
        places = [(each.start - start, each.end - start) for each in words]
        marked = replace_spans(text[start : words[-1].end + _AROUND_A_NAME], places, ["[name0]"] * len(words))
        return bool(_GREETED.search(marked)) and any(vocative.search(marked) for vocative in _VOCATIVES)


@lru_cache(maxsize=20_000)  # a turn comes again with each later turn
def details_in(text: str, language: Language, speakers: SpeakerNames = NO_SPEAKERS) -> tuple[str, list[Detail]]:
    """The text's details, and the form of the text that their places refer to."""
    text, words, place = language.unsegmented(text)
    details = find_details(words, language.name == "en", speakers)
    if place is None:
        return text, details
    return text, [each._replace(start=place[each.start], end=place[each.end - 1] + 1) for each in details]


def with_repeats(text: str, details: list[Detail], known: Mapping[str, tuple[str, Kind]]) -> list[Detail]:
    """Add to the details every other occurrence of a known one, which may lack the cue that first revealed it."""
    if not known:
        return details
    keys = {_lower(spelling): key for key, (spelling, _) in known.items() if len(spelling) > 1}
    lengths: dict[str, set[int]] = defaultdict(set)  # of the spellings that open with each token
    for spelling in keys:
        lengths[_TOKEN.findall(spelling)[0]].add(len(spelling))
    lower, found, taken = _lower(text), list(details), bytearray(len(text))
    for each in details:
        taken[each.start : each.end] = b"\1" * (each.end - each.start)
    for token in _TOKEN.finditer(lower):
        for length in sorted(lengths.get(token[0], ()), reverse=True):
            start, end = token.start(), token.start() + length
            if end > len(text) or taken.find(1, start, end) >= 0 or (key := keys.get(lower[start:end])) is None:
                continue
            spelling, kind = known[key]
            is_a_word = text[start:end] != spelling and english_names.is_ordinary(spelling)  # "will" beside "Will"
            is_a_part = _INSIDE_A_NUMBER.match(lower, start) or (
                lower[end - 1].isascii() and _GOES_ON.match(lower, end)
            )
            if not (is_a_word or is_a_part):
                taken[start:end] = b"\1" * length
                found.append(Detail(start, end, kind, key))
    return sorted(found)


def _lower(text: str) -> str:
    """Lower-case the text without changing its length."""
    return text.replace("İ", "i").lower()
