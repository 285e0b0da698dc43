"""The report, as Chromium shows it."""

import pytest

from latentgen import Candidate
from latentgen.corpus.bags import Bag
from latentgen.metrics.judge import Judgement
from latentgen.metrics.judged import SAMPLE, Judging
from latentgen.reports.page import write_report
from latentgen.reports.scorecard import build_scorecard
from latentgen.text.languages import get_language
from tests.browser import browser_page

MARKUP = '</script><img src=x onerror="alert(1)"><b>{{ 1 }}'
CAT = ["DT", "NN"]


class NumberJudge:
    """A reply's sense is the number in it, in thousandths."""

    name, agreement = "numbers", 0.5

    def judge(self, bags, replies):
        return [[Judgement(int("0" + "".join(filter(str.isdigit, x))) / 1000, 1) for x in each] for each in replies]


def scorecard(systems, bags, language="en", **options):
    candidates = {name: [[reply] for reply in replies] for name, replies in systems.items()}
    return build_scorecard(candidates, bags, get_language(language), **options)


@pytest.fixture(scope="module")
def page():
    with browser_page() as page:
        yield page


@pytest.fixture
def show(page, tmp_path):
    """Opens a scorecard's report, which must run without an error and load nothing else."""
    faults = []

    def on_error(error):
        faults.append(error)

    def on_request(request):
        if not request.url.endswith("report.html"):
            faults.append(request.url)

    def open_report(card, **options):
        write_report(tmp_path / "report.html", card, **options)
        page.goto((tmp_path / "report.html").as_uri())

    page.on("pageerror", on_error)
    page.on("request", on_request)
    yield open_report
    page.remove_listener("pageerror", on_error)
    page.remove_listener("request", on_request)
    assert faults == []


def shown_posts(page):
    return [int(number) for number in page.locator("#posts td:first-child > small").all_inner_texts()]


def found(page, query):
    page.get_by_label("Search").fill(query)
    return shown_posts(page)


def test_untested_insignificant_and_significant_cells_look_different_and_as_in_the_legend(
    page, show, bags, good_replies
):
    def look(element):
        return element.evaluate(
            """cell => {
                const { backgroundImage, fontStyle, fontWeight } = getComputedStyle(cell);
                return [backgroundImage, fontStyle, fontWeight, cell.innerText.split("\\n")[0].replace(/[-\\d.]/g, "")];
            }"""
        )

    def cell(system, label):
        table = page.locator(".scores", has_text=label)
        column = table.locator("thead tr:last-child th").all_inner_texts().index(label)
        return table.locator("tbody tr", has=page.locator(f"th:text-is('{system}')")).locator("td").nth(column)

    good = [Candidate(reply) for reply in good_replies]
    show(scorecard({"old": good, "same": good, "bad": [Candidate("no")] * len(bags)}, bags))
    significant, insignificant, untested = (look(cell(name, "max F1")) for name in ("bad", "same", "human"))
    assert significant != insignificant != untested != significant
    assert look(cell("same", "distinct-1")) == untested
    legend = {
        "differs significantly": significant,
        "tested, and not significant": insignificant,
        "not tested": untested,
    }
    for meaning, expected in legend.items():
        assert look(page.locator(".legend > span", has_text=meaning).locator("span")) == expected


def test_the_page_opens_with_the_verdict_and_its_scores_fit_the_screen(page, show, bags):
    systems = {name: [Candidate(f"say {n}", CAT)] * len(bags) for name, n in (("old", 200), ("new", 700))}
    card = scorecard(systems, bags, judging=Judging(NumberJudge()))
    show(card)
    assert page.locator("p").first.inner_text() == card.verdict
    assert card.verdict.startswith("new is better on sense")
    assert {"sense", "fluency", "chrF", "ROUGE-L"} < set(page.locator(".scores thead th").all_inner_texts())
    assert "shuffled" in page.locator(".scores").first.inner_text()
    assert page.evaluate("[...document.querySelectorAll('.scroll')].every(x => x.scrollWidth <= x.clientWidth)")


def test_posts_sort_by_either_systems_sense_with_the_unjudged_last_and_need_no_references(page, show):
    numbers, judging = range(1, SAMPLE + 21), Judging(NumberJudge())
    systems = {
        "up": [Candidate(f"say {n}", CAT) for n in numbers],
        "down": [Candidate(f"say {999 - n}") for n in numbers],
    }
    show(scorecard(systems, [Bag(f"post {n}") for n in numbers], judging=judging))
    judged = [place + 1 for place in judging.sample(len(numbers))]
    unjudged = [n for n in numbers if n not in judged]
    assert page.locator(".replies th").all_inner_texts() == ["Post", "Replies"]
    assert page.locator("#posts tr").first.locator("td").count() == 2
    assert "max F1" not in page.inner_text("body")

    page.get_by_label("Sort").select_option(label="Highest sense first")
    assert f"up · sense {judged[-1] / 1000:.2f}" in page.locator("#posts tr").first.inner_text()
    while page.get_by_role("button", name="Show more").is_visible():
        page.get_by_role("button", name="Show more").click()
    assert shown_posts(page) == [*reversed(judged), *unjudged]
    assert "sense" not in page.locator("#posts tr").last.inner_text()
    page.get_by_label("Sort").select_option(label="Lowest sense first")
    assert shown_posts(page) == judged[:50]
    page.get_by_label("Whose scores").select_option(label="for down")
    assert shown_posts(page) == judged[::-1][:50]


def test_a_runs_report_says_that_dev_chose_the_checkpoint_and_that_details_are_masked(page, show, toy_run):
    page.goto((toy_run / "report.html").as_uri())
    assert "also chose the checkpoint" in page.inner_text("body")
    assert "masked" not in page.inner_text("body")
    show(scorecard({"new": [Candidate("On its way.")]}, [Bag("Where is order [code1]?", ("Soon.",))]))
    assert "Private details are masked: [code1]" in page.inner_text("body")
    assert "checkpoint" not in page.inner_text("body")


@pytest.mark.parametrize("language", ["en", "given"])
def test_long_short_and_freely_written_replies_are_marked(page, show, language):
    replies = [
        Candidate("the cat", CAT),
        Candidate("the big black cat", CAT),
        Candidate("cat", CAT),
        Candidate("the dog", CAT, sketch=True),
    ]
    show(scorecard({"new": replies}, [Bag(f"post {n}", ("yes",)) for n in range(4)], language))
    notes = [row.locator(".misfit, .free").all_inner_texts() for row in page.locator("#posts tr").all()]
    assert notes == [[], ["2 words longer than its pattern"], ["1 word shorter than its pattern"], ["written freely"]]
    assert "following" not in page.locator("#posts tr").last.inner_text()
    assert "Left out: 1 written freely" in page.inner_text("#patterns")
    page.get_by_role("button", name="DT NN").click()
    assert shown_posts(page) == [1, 2, 3]
    page.get_by_label("leaves its pattern").check()
    assert found(page, "") == [2, 3]


def test_search_finds_words_in_any_order_across_a_post_and_its_replies(page, show):
    rows = [
        ("Do you like green tea?", "I don't, sorry."),
        ("Steak, or green beans?", "Both (really)."),
        ("刚要 出门 就 下雨 了", "记得带伞！"),
        ("明天下雨吗", "不知道"),
    ]
    bags = [Bag(post, ("ok",)) for post, _ in rows]
    show(scorecard({"new": [Candidate(reply) for _, reply in rows]}, bags))
    expected = {
        "GREEN": [1, 2],
        "tea": [1],
        "sorry, tea green": [1],
        "don’t like": [1],
        "sorry beans": [],
        '"green tea"': [1],
        '"tea green"': [],
        "(really": [2],
        "?": [1, 2],
        "下雨": [3, 4],
        "伞 出门": [3],
        "记得下雨，出门": [3],
        "“出门 就下雨”": [3],
        "知道 出门": [],
        " ": [1, 2, 3, 4],
    }
    assert {query: found(page, query) for query in expected} == expected


def test_users_text_is_shown_as_text(page, show):
    systems = dict.fromkeys([MARKUP, f"{MARKUP} 2"], [Candidate(MARKUP, [MARKUP], MARKUP)] * 2)
    show(scorecard(systems, [Bag(MARKUP, (MARKUP,), (MARKUP,))] * 2, "given"))
    page.locator(".latent").first.click()
    assert page.locator("#posts tr").first.inner_text().count(MARKUP) == 9
    assert page.locator("img").count() == 0
