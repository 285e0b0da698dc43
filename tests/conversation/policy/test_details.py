import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from latentgen.conversation.policy.details.extraction import find_values
from latentgen.conversation.policy.details.updates import parse_update
from latentgen.conversation.policy.intents_file import EXAMPLE, read_intents

TRANSFER = read_intents(EXAMPLE).intents["transfer"]


@pytest.mark.parametrize(
    "text, amounts, payees",
    [
        ("I want to send $1,200.50 to Jo Day", ["$1,200.50"], ["Jo Day"]),
        ("给妈妈转五百块", ["五百块"], ["妈妈"]),
        ("Işık'a 300 TL yolla", ["300 TL"], ["Işık"]),
        ("I want to send money", [], []),
        ("I Need To Make A Payment", [], []),
        ("send $40 to jake and $20 to Anna", ["$40", "$20"], ["jake", "Anna"]),
        ("send 50, not 40, to Tom instead of Anna", ["50"], ["Tom"]),
        ("send twelve hundred and five to my brother Sam", ["1205"], ["my brother Sam"]),
        ("ikiyüzelli lira", ["250 lira"], []),
        ("Ahmet'ten Ali'ye 50 gönder", ["50"], ["Ali"]),
        ("send 1 500 to Tom", ["1 500"], ["Tom"]),
        ("给小王转３万５", ["３万５"], ["小王"]),
        ("send it to Jake's brother", [], []),
    ],
)
def test_amounts_and_people(text, amounts, payees):
    found = find_values(TRANSFER, ["amount", "payee"], text)
    assert (found.get("amount", []), found.get("payee", [])) == (amounts, payees)


@pytest.mark.parametrize(
    "text",
    "on 5 May|May 5, 2027|at 10:30|by 5pm|in two weeks|on 2027-05-05|card 1234|to 07700900123|for 3 tickets|10%"
    "|30-40|-40|two fifty|a few hundred|the other one|5月3号|下午三点|千万别转|两三百块|五百多|尾号6688|saat 5'te"
    "|3 gün sonra|iki buçuk".split("|"),
)
def test_other_numbers_are_no_amount(text):
    assert find_values(TRANSFER, ["amount"], f"send {text}") == {}


_PIECES = "to |not |Tom|'ye| |$|5|,|.|给|转|五|百|块|on |May |İ|ß|ﬁ|and |make it |-|ten|\0".split("|")


@settings(max_examples=200, deadline=None)
@given(st.lists(st.sampled_from(_PIECES), max_size=10).map("".join))
def test_any_text_can_be_read_and_no_value_is_blank(text):
    assert all(value.strip() for value in parse_update(TRANSFER, {"amount": "7", "payee": "Al"}, text).values.values())
