from pathlib import Path

import pytest

from latentgen.corpus.reading import read_bags
from latentgen.errors import UserError
from latentgen.text.languages import detect_language


def test_french_is_told_which_options_work():
    bags = read_bags(Path(__file__).parents[1] / "files/samples/french.tsv")
    with pytest.raises(UserError, match=r"(?s)'fr'.*no tagger.*language=given --latent none.*--language given"):
        detect_language([text for bag in bags for text in (bag.post, *bag.responses)])


@pytest.mark.parametrize(
    "text",
    [
        "Wo ist mein Paket?|Es kommt morgen an.|Kann ich das zurückgeben?|Ja, das geht so.",
        "donde esta mi pedido|llega el lunes|no me funciona la tarjeta|lo siento mucho",
        "Waar is mijn pakket?|Het is morgen bij u.|Was dat alles?|Ja, dank u wel.",
        "Pesanan saya di mana?|Besok sampai, kak.|Bisa bayar di tempat?|Tentu saja bisa.",
        "DOVE SI TROVA IL MIO ORDINE?|ARRIVA DOMANI MATTINA PRESTO.|POSSO PAGARE CON LA CARTA?",
        "Siparişim nerede kaldı?|Yarın size ulaşacak.|Çok teşekkür ederim.|Rica ederim, iyi günler.",
        "Habari za asubuhi?|Nzuri sana, asante.|Mzigo wangu uko wapi?|Utafika kesho asubuhi.",
        "Đơn hàng của tôi đâu?|Ngày mai sẽ đến nơi.|Cảm ơn bạn nhiều.",
    ],
)
def test_other_languages_in_latin_letters_are_refused(text):
    with pytest.raises(UserError, match="no tagger"):
        detect_language(text.split("|"))


@pytest.mark.parametrize(
    "text",
    [
        "order ORD-48213 status?|Shipped: DHL 1Z999AA1, ETA 3/4.|refund sku XQ-99|Done, ref #A81. See shop.example/r",
        "Tea?|No.|Coffee?|Ok.|Pizza?|Maybe later.|Pasta?|Fine.|Sushi?|Never.|Taxi?|Soon.|Menu?|Here.",
        "yo wassup|nah fam im chillin|u comin 2nite|ya ofc|dat movie tho|fr no cap|aight bet|kk cya l8r",
        "José García Muñoz|Hi José!|Zoë Müller-Lefèvre|Welcome, Zoë.|Nguyễn Văn An|Søren Ødegård|François Côté" * 9,
        "password reset|link sent|card declined|try again later|invoice missing|resent via email|cancel plan|cancelled",
        "Can I get a refund?|Yes, within a month.|Where is my parcel?|It comes on Monday.|Merci beaucoup, à bientôt",
    ],
    ids=range(6),
)
def test_english_with_codes_slang_and_names_is_english(text):
    assert detect_language(text.split("|")) == "en"


def test_chinese_with_codes_and_names_is_chinese():
    assert detect_language(["我的订单ORD-48213到哪了", "José说明天到", "用Apple Pay付款可以吗", "可以的"]) == "zh"
