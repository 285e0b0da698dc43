import pytest

from latentgen.conversation.private_details import without_private_details


@pytest.mark.parametrize("conversations, expected", [(4, "Mail <0>"), (5, "Mail jo@shop.example")])
def test_a_detail_is_private_in_fewer_than_five_conversations_however_often_each_has_it(conversations, expected):
    texts = ["Mail jo@shop.example", "Yes, jo@shop.example"]
    assert without_private_details([texts] * conversations, "<{}>".format)[0][texts[0]] == expected


def test_each_private_detail_has_a_placeholder_of_its_own():
    texts = ["Mail jo@a.example or al@a.example", "So al@a.example?"]
    assert list(without_private_details([texts], "<{}>".format)[0].values()) == ["Mail <0> or <1>", "So <1>?"]
