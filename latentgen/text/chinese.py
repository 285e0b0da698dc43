import logging
import re
import tempfile
import warnings
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from importlib.metadata import distribution
from itertools import chain, groupby
from pathlib import Path
from typing import ClassVar

from latentgen.text.language import Entry, Language, Tagged, tags_for_spans
from latentgen.text.once import once
from latentgen.text.spans import SPAN_MARK
from latentgen.text.tag_meanings import JIEBA_INITIALS

_LATIN = f"0-9A-Za-zÀ-ÖØ-öø-ɏ{SPAN_MARK}"
# Without its space, "1, 2" would be another number, and "a.com ?b" another link.
_ENDS_A_SPAN = f"(?<={SPAN_MARK}[!-~]) [{_LATIN}]|(?<={SPAN_MARK}) [!-~]{{1,3}}?[{_LATIN}]"
_MEANINGLESS_SPACE = re.compile(f"(?= )(?!{_ENDS_A_SPAN})(?:(?<![{_LATIN}]) | (?![{_LATIN}]))")
_SPACE_IN_CHINESE = re.compile(r"(?<=[\u4e00-\u9fff]) (?=[\u4e00-\u9fff])")
_PUNCTUATION_TAGS = {"，": ",", ",": ",", "。": ".", ".": ".", "？": "?", "?": "?", "！": "!", "!": "!"}
_MARKS_AFTER_CHINESE = re.compile(r"(?<=[\u4e00-\u9fff])(?!\.[0-9A-Za-z\ufffc])[,.!?，。！？]+")
_FULL_WIDTH = str.maketrans(",.!?", "，。！？")
_CLAUSE = re.compile(r"([\u4e00-\u9fd5A-Za-z0-9+#&._]+)")  # what jieba segments without looking further
_CHINESE_RUN = re.compile(r"[\u4e00-\u9fd5]{2,}")
_CACHED_TEXTS = 50_000
_LEAST_COUNT = 8  # in jieba's dictionary, which gives most of its words a count of 2 or 3

Cutter = Callable[[str], Iterable[tuple[str, str]]]  # from a text to its words and their tags


@once
def _jieba() -> Cutter:
    """Return `jieba.posseg.cut` with a faster HMM, and with caches for the pieces of text that keep coming back."""
    from latentgen.text.chinese_hmm import WordGuesser

    with warnings.catch_warnings(action="ignore"):  # jieba's source predates today's Python
        import jieba.posseg

    # By default jieba loads a cache from the shared temporary folder, which another user may own or have written.
    # A tokenizer of our own also stays clear of words that the calling program added to jieba.
    tokenizer, level = jieba.Tokenizer(), logging.getLogger("jieba").level
    jieba.setLogLevel(logging.CRITICAL)
    with tempfile.TemporaryDirectory() as tokenizer.tmp_dir:
        tokenizer.initialize()
    jieba.setLogLevel(level)
    tagger, guesser = jieba.posseg.POSTokenizer(tokenizer), WordGuesser(jieba.posseg)

    @lru_cache(_CACHED_TEXTS)
    def cut_with_hmm(run: str) -> list[tuple[str, str]]:
        if _CHINESE_RUN.fullmatch(run) and not tokenizer.FREQ.get(run):
            return list(guesser.cut(run))
        return [(pair.word, pair.flag) for pair in tagger.cut(run)]

    @lru_cache(_CACHED_TEXTS)
    def cut_clause(clause: str) -> list[tuple[str, str]]:
        # jieba runs its HMM on each run of characters that are in no longer word of its dictionary.
        pairs = ((pair.word, pair.flag) for pair in tagger.cut(clause, HMM=False))
        words: list[tuple[str, str]] = []
        for is_run, group in groupby(pairs, lambda pair: len(pair[0]) == 1 or pair[1] == "eng"):
            found = list(group)
            words += cut_with_hmm("".join(word for word, _ in found)) if is_run else found
        return words

    return lambda text: chain.from_iterable(map(cut_clause, _CLAUSE.split(text)))


@once
def _rjieba() -> Cutter:
    import rjieba

    return rjieba.tag


_CUTTERS = {"jieba": _jieba, "rjieba": _rjieba}


def _tidy_marks(run: re.Match[str]) -> str:
    """One full-width mark for a run of them, and a real ellipsis for 。。。"""
    marks = run[0].translate(_FULL_WIDTH)
    return "……" if marks.startswith("。。") else marks[0]


class Chinese(Language):
    name = "zh"
    word_gap = ""
    tag_meanings = JIEBA_INITIALS
    span_tags = tags_for_spans(number="m", name="n", other="eng")
    base_model = "HuggingFaceTB/SmolLM3-3B"
    # Unrelated Chinese posts reach a cosine of 0.8, and the base copies from their pairs.
    language_model_defaults: ClassVar[dict[str, object]] = {"generator.min_similarity": 0.85}
    # A Chinese model is less sure of its words, and its predictor of the pattern. It leans on the post instead.
    defaults: ClassVar[dict[str, object]] = {
        "decoding.temperature": 0.5,
        "decoding.pattern_weight": 0.0,
        "decoding.likelihood_weight": 0.3,
        "decoding.phrase_weight": 0.08,
        "decoding.echo_weight": 2.4,
    }

    def __init__(self, tagger: str = "jieba") -> None:
        self.tagger = tagger

    def normalize(self, text: str) -> str:
        return _MEANINGLESS_SPACE.sub("", super().normalize(text))

    def _tidy(self, text: str) -> str:
        return _MARKS_AFTER_CHINESE.sub(_tidy_marks, self.normalize(text))

    def dictionary(self) -> Iterator[Entry]:
        lines = Path(str(distribution("jieba").locate_file("jieba/dict.txt"))).read_text(encoding="utf-8").splitlines()
        rows = [(word, int(count), tag) for word, count, tag in map(str.split, lines)]
        total = sum(count for _, count, _ in rows)
        return (
            Entry(word, (tag[0],), count / total) for word, count, tag in rows if count >= _LEAST_COUNT or not word[1:]
        )

    def unsegmented(self, text: str) -> tuple[str, str, None]:
        if 6 * len(_SPACE_IN_CHINESE.findall(text)) >= len(text):  # a few spaces may end a handle, so they stay
            text = self.normalize(text)
        return text, text, None

    def segment(self, text: str) -> Tagged:
        tagged, spacing = Tagged([], []), ""
        for word, tag in _CUTTERS[self.tagger]()(self.normalize(text)):
            if word == " ":
                spacing = word
                continue
            tagged.words.append(spacing + word)
            tagged.tags.append(_PUNCTUATION_TAGS.get(word) or (tag if tag == "eng" else tag[0]))
            spacing = ""
        return tagged
