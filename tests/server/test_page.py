import re

import pytest
from playwright.sync_api import expect

from latentgen import Candidate
from tests.browser import browser_page
from tests.conversation.policy.scripted import Bot
from tests.server.running import KEY, PATIENCE, serving

MARKUP = "<img src=x onerror=alert(1)> <b>hours</b>"


@pytest.fixture(scope="module")
def page():
    expect.set_options(timeout=1000 * PATIENCE)
    with browser_page() as page:
        yield page


def test_the_pages_work_in_a_browser_with_a_key_and_nothing_from_elsewhere(page, responder, tmp_path):
    def submit(label, text):
        page.get_by_label(label, exact=True).fill(text)
        page.keyboard.press("Enter")

    def shown(*arguments, **options):
        return [responder.language.tag(each.text) for each in responder.generate(*arguments, **options)]

    def expect_words(where, replies):
        words = page.locator(f"{where} .word").filter(has_not=page.get_by_text("∅", exact=True))
        expect(words.locator("span")).to_have_text([x.strip() for each in replies for x in each.words])
        tags = [re.compile(f"^{re.escape(tag)}(→|$)") for each in replies for tag in each.tags]
        expect(words.locator("small")).to_have_text(tags)

    bot, requested, faults = Bot(), [], []
    page.on("request", lambda request: requested.append(request.url))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
    with serving(responder, bot.policy, tmp_path / "db", KEY) as client:
        page.goto(client.url)
        submit("API key", KEY)
        expect(page.locator("#model")).to_have_text("toy")

        submit("Post", "Any more tea?")
        expect_words("#candidates", shown("Any more tea?", 5))
        word, tag = (page.locator(f".word > {part}").first.bounding_box() for part in ("span", "small"))
        assert word["y"] + word["height"] <= tag["y"] + 1
        page.locator("#candidates button").last.click()
        expect(page.locator("#latent")).to_have_value(" ".join(responder.generate("Any more tea?", 5)[-1].pattern))
        page.locator("#latent").fill("DT NN NN")
        expect_words("#followed", shown("Any more tea?", 3, pattern="DT NN NN"))
        page.locator("#latent").fill("<b>")
        expect(page.locator("#latent-fault")).to_contain_text("no tag '<b>'")

        page.get_by_role("tab", name="Conversation").click()
        submit("Message", MARKUP)
        expect(page.locator(".user")).to_have_text(MARKUP)
        bot.now += 5
        expect(page.locator(".bot")).to_have_text("We open at nine.")
        submit("Message", "useless")
        expect(page.locator(".handover")).to_contain_text(MARKUP)
        assert page.locator("body img, body b").count() == 0
        page.get_by_role("button", name="Release").click()
        expect(page.locator(".handover")).to_have_count(0)

        page.get_by_role("link", name="API").click()
        form = page.locator("form", has_text="POST /v1/candidates")
        form.get_by_role("button").click()
        expect(form.locator("pre")).to_contain_text('"candidates": [')
    assert faults == []
    assert all(url.startswith(f"{client.url}/") for url in requested)


def test_long_short_and_freely_written_replies_are_marked(page, responder, monkeypatch):
    replies = [Candidate(text, ["DT", "NN"]) for text in ("the cat", "the big cat", "cat")]
    replies.append(Candidate("the dog", ["DT", "NN"], sketch=True))

    async def answer(*_):
        return [replies]

    monkeypatch.setattr("latentgen.server.generation.Generation.answer_while_connected", answer)
    with serving(responder) as client:
        page.goto(client.url)
        expect(page.locator("#model")).to_have_text("toy")
        page.get_by_label("Post", exact=True).fill("Pets?")
        page.keyboard.press("Enter")
        cards = page.locator("#candidates .card")
        expect(cards).to_have_count(4)
        assert [card.locator(".astray, .whole").all_inner_texts() for card in cards.all()] == [
            [],
            ["JJ→∅", "1 word longer than its pattern"],
            ["→DT", "1 word shorter than its pattern"],
            ["written freely"],
        ]
