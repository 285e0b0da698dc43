import pytest

from latentgen.text.languages import get_language
from latentgen.text.masking import Masker
from latentgen.text.speaker_names import SpeakerNames

NAMES = SpeakerNames(["Will Baker", "Zoë 🌸", "Order Desk", "Don", "kit42", "+44 7700 900123", "赵雨桐", "开心", "我"])


@pytest.mark.parametrize(
    ("language", "text", "masked"),
    [
        ("en", "is ZOE in? zoë's late", "is [name1] in? [name2]'s late"),
        ("en", "thanks will!", "thanks [name1]!"),
        ("en", "Will here. Will you wait?", "[name1] here. [name1] you wait?"),
        ("en", "Will you wait? I will.", None),
        ("en", "Don't cancel the order. Order more.", None),
        ("en", "Try the Order Desk", "Try the [name1] [name2]"),
        ("en", "ping kit42 now", "ping [name1] now"),
        ("zh", "雨桐明天来", "[name1]明天来"),
        ("zh", "开心你好", "[name1]你好"),
        ("zh", "我很开心", None),
    ],
)
def test_a_speakers_name_is_masked_where_it_stands_as_a_name(language, text, masked):
    masker = Masker(get_language(language), {"will", "zoe", "zoë", "雨桐"}, NAMES)
    assert masker.mask_turns([text])[0] == [masked or text]


def test_a_common_detail_is_not_public_if_it_names_a_speaker():
    shared = {"help@baker.example", "order@shop.example", "https://baker.example/faq", "08001002000"}
    named = {"zoe@shop.example", "@willbaker", "07700900123", "will baker", "kit42"}
    assert Masker(get_language("en"), shared | named, NAMES).public == shared
