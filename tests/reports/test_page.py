import json
import math
import re
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import Levenshtein

from latentgen import Candidate, score
from latentgen.corpus.bags import Bag
from latentgen.reports import curves
from latentgen.reports.page import write_report
from latentgen.reports.patterns import align, latent_usage
from latentgen.text.language import Tagged

MARKUP = '</script><!--"><img src=x>{{ 1 }}你好'
TAGS = st.lists(st.sampled_from("nva"), max_size=6)


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.texts = [], [], []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, text):
        self.texts.append(text)

    @property
    def posts(self):
        return next(json.loads(text) for text in self.texts if text.startswith('{"systems"'))["posts"]


def test_users_text_stays_text_on_a_page_that_loads_nothing(tmp_path):
    replies = [Candidate(MARKUP, [MARKUP], MARKUP)] * 5
    card = score({MARKUP: replies}, [Bag(MARKUP, (MARKUP, "hello"), (MARKUP,))] * 5, language="en")
    write_report(tmp_path / "report.html", card, {MARKUP: [{"stage": "joint", "step": 1, "reward": 0.3}]})
    page = Page(tmp_path / "report.html")
    assert "img" not in page.tags
    assert (page.tags.count("script"), page.tags.count("svg")) == (2, 1)
    assert all(link.startswith("#") for link in page.links)
    assert not re.search(r"url\(|@import|innerHTML", "".join(page.texts))
    assert MARKUP in page.texts
    assert page.posts[0]["post"] == page.posts[0]["answers"][0]["candidates"][0]["text"] == MARKUP


def test_the_page_has_scores_warnings_and_every_post_with_its_mismatches(tmp_path, bags):
    replies = [[], *[Candidate("the cat", ["DT", "VB"])] * (len(bags) - 1)]
    card = score(replies, bags, report=tmp_path / "new" / "report.html")
    page = Page(tmp_path / "new" / "report.html")
    text = " ".join(page.texts)
    assert card.warnings
    assert all(part in text for part in [*card.warnings, card.rows[0]["signature"]])
    assert all(f"{row['bleu'][0]:.2f}" in text and f"{row['intervals']['lift'][1]:z.3f}" in text for row in card.rows)
    assert [post["references"] for post in page.posts] == [list(bag.responses) for bag in bags]
    assert page.posts[1]["answers"][0]["candidates"][0]["slots"] == [["the", "DT", None], ["cat", "NN", "VB"]]


@given(TAGS, TAGS.filter(bool))
def test_marks_turn_the_reply_into_the_pattern_in_the_fewest_edits(tags, pattern):
    words = [f"w{place}" for place in range(len(tags))]
    slots = align(Tagged(words, tags), pattern)
    assert [slot.word for slot in slots if slot.word] == words
    assert [slot.wanted or slot.tag for slot in slots if slot.wanted != ""] == pattern
    assert sum(slot.wanted is not None for slot in slots) == Levenshtein.distance(tags, pattern)


def test_patterns_are_counted_commonest_first():
    replies = [Candidate("x", ["A"]), Candidate("yes", ["B", "C"]), Candidate("z", ["B", "C"]), Candidate("none")]
    (system,) = score(replies, ["yes"] * 4).systems
    assert latent_usage(system) == [("B C", 2, 0.5, "yes"), ("A", 1, 0, "x")]


def test_curves_keep_stages_apart_and_take_a_resumed_runs_last_word():
    records = [
        {"stage": "generator", "step": 0, "loss": 4.0},
        {"stage": "generator", "step": 4, "loss": 99.0},
        {"stage": "generator", "step": 4, "loss": 2.0, "dev_loss": 3.0},
        {"stage": "joint", "step": 1, "reward": 0.3, "kl": math.nan, "entropy": None, "samples": ["hi"]},
    ]
    loss, reward = curves.charts({"run": records})
    assert (loss.title, reward.title) == ("Generator: loss", "Joint: reward")
    assert [(line.on_dev, line.points) for line in loss.lines] == [
        (False, [(loss.x_ticks["0"], loss.y_ticks["4"]), (loss.x_ticks["4"], loss.y_ticks["2"])]),
        (True, [(loss.x_ticks["4"], loss.y_ticks["3"])]),
    ]


@pytest.mark.parametrize("values", [[0], [-0.001, 7e5], [2.5] * 5000])
def test_a_curve_stays_small_and_inside_its_frame(values):
    (chart,) = curves.charts({"run": [{"stage": "joint", "step": n, "kl": value} for n, value in enumerate(values)]})
    points = chart.lines[0].points
    assert 0 < len(points) < 300
    assert all(curves.LEFT <= x <= curves.RIGHT and curves.TOP <= y <= curves.BOTTOM for x, y in points)
