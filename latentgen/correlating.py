"""`latentgen ratings correlate`: how well each measure agrees with people's ratings."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from latentgen.errors import UserError
from latentgen.files.text import StrPath
from latentgen.metrics.judged import Judging
from latentgen.reports.ratings.correlations import Correlations, file_correlations, mean_correlations
from latentgen.reports.ratings.rated import Rated, read_rated
from latentgen.reports.scoring import language_of
from latentgen.scoring import load_judging
from latentgen.text.languages import get_language


def correlate_files(
    paths: Sequence[StrPath],
    *,
    language: str | None = None,
    encoding: str | None = None,
    judge: StrPath | None = None,
    no_judge: bool = False,
    device: str | None = None,
) -> Iterator[Correlations]:
    """Each file's correlations as soon as they are ready, then their mean if there are several files."""
    files = [read_rated(path, encoding) for path in paths]  # a bad file is refused before any is judged
    languages = [get_language(language or _language(file)) for file in files]
    with_references = {each.name for file, each in zip(files, languages, strict=True) if _has_references(file)}
    loaded: dict[str, Judging] = {}
    results = []
    for file, each in zip(files, languages, strict=True):
        if each.name not in loaded:
            loaded[each.name] = load_judging(
                each.name, judge, no_judge, device, with_bertscore=each.name in with_references, every_post=True
            )
        judging = loaded[each.name] if _has_references(file) else replace(loaded[each.name], bertscore=None)
        results.append(file_correlations(file, each, judging))
        yield results[-1]
    if len(results) > 1:
        yield mean_correlations(results)


def _has_references(file: Rated) -> bool:
    return any(bag.responses for bag in file.bags)


def _language(file: Rated) -> str:
    try:
        return language_of(file.bags, needs_words=True, replies=file.replies)
    except UserError as error:
        raise UserError(f"{file.name}: {error}") from None
