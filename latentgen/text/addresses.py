"""Finding street addresses by their form, in Latin letters and in Chinese."""

import re
from collections.abc import Iterator

_WORD = r"[A-ZÀ-Þ][A-Za-zÀ-ɏ'-]{0,30}"
_HOUSE = r"\d{1,5}[A-Za-z]?(?:[-/]\d{1,5}[A-Za-z]?)?"
_UNIT_WORD = r"(?i:flat|apt\.?|apartment|suite|ste\.?|unit|floor|room|blk|block|plot)"
_UNIT = rf"(?:{_UNIT_WORD} #?|#)[A-Z]?\d[\d/-]{{0,6}}[A-Za-z]?"
_POSTCODE = r"(?:[A-Z]{1,2}\d[A-Z\d]? \d[A-Z]{2}|[A-Z]\d[A-Z] \d[A-Z]\d)"  # British or Canadian

# 12 Oak Street
_STREET_TYPES = (
    "Street|St|Road|Rd|Avenue|Ave|Lane|Ln|Drive|Dr|Boulevard|Blvd|Court|Ct|Way|Place|Pl|Close|Terrace|Square|Crescent"
    "|Gardens|Grove|Highway|Hwy|Parkway|Pkwy|Circle|Row|Mews|Walk|Hill|Trail|Plaza|Alley|Park|Green|Rise|View|Parade"
    "|Loop|Quay|Wharf|Marg|Nagar"
)
_CLEAR_STREET_TYPES = "street|st|road|rd|avenue|ave|lane|ln|boulevard|blvd|terrace|crescent|ct|pkwy|hwy|mews"
_WORDY_STREET_TYPES = "drive|dr|court|close|way|place|grove|gardens|circle"  # in lower case, only after "at" or "to"
_NOT_A_STREET = (
    r"(?:an?|the|on|in|of|to|at|by|down|up|off|and|or|for|from|my|our|your|is|it|so|but|too|that|this|[ap]m|[gt]b"
    r"|we|they|you|i|(?:mile|minute|min|hour|hr|day|week|month|year|block|star)s?|hard|usb|flash"
    r"|different|other|more)\b"
)
_LOWER_NAME = rf"(?:(?!{_NOT_A_STREET})(?:[a-z']{{1,30}}|\d+(?:st|nd|rd|th)) ){{1,3}}"
_ENGLISH_STREET = (
    rf"(?:{_UNIT},? |{_UNIT_WORD} )?{_HOUSE},? (?:(?:(?:{_WORD}\.?|\d+(?:st|nd|rd|th)) ){{1,4}}(?:{_STREET_TYPES})"
    rf"|(?i:{_LOWER_NAME}(?:{_CLEAR_STREET_TYPES})))(?: [NS][EW]| \d\d?(?= #))?"
    rf"|(?<=\b[at][to] )(?i:{_HOUSE} {_LOWER_NAME}(?:{_WORDY_STREET_TYPES}))"
    r"|(?i:P\.? ?O\.? Box) \d+"
)

# 12 rue des Lilas; Calle Mayor 23; Lindenstraße 14
_PARTICLES = r"(?:(?:d[aeiou]s?|del|della|la|le|las|los) |[dl]'){0,2}"
_FRENCH_STREET = (
    rf"{_HOUSE}(?: bis)?,? (?:(?i:rue|chemin|allée|quai|impasse) {_PARTICLES}[\w'-]{{2,30}}"
    rf"|(?i:avenue|boulevard|bd|place) {_PARTICLES}{_WORD})(?: {_WORD}){{0,2}}"
)
_TYPE_FIRST = (
    r"(?:Via|Viale|Piazza|Corso|(?i:calle|carrer|avenida|avda\.|paseo|rua|praça|ulica|ul\.|jalan|jl\.))"
    rf"(?: {_PARTICLES}{_WORD}){{1,4}},? (?:[Nn][oº]\.? ?)?{_HOUSE}"
)
_TYPE_LAST = (
    rf"(?:(?:{_WORD} )?(?i:stra(?:ß|ss)e|str\.|caddesi|cad\.|soka[kğ]ı?|sok\.)|[A-Za-zÀ-ɏ-]{{3,30}}"
    r"(?i:stra(?:ß|ss)e|str\.|weg|gasse|platz|allee|straat|gracht|laan|plein|gatan|vägen|gade|vej|veien|katu))"
    rf" (?:[Nn]o[:.]? ?)?{_HOUSE}"
)

_TOWN = r"[A-Z][a-zà-ÿ]{1,30}(?: [A-Z][a-zà-ÿ]{1,30}){0,2}"
_AFTER_TOWN = r"(?=[,.!?]|$| [A-Z\d]| (?:and|by|on|please|today|tomorrow|instead)\b)"
_STATE_AND_ZIP = r"(?:[A-Z]{2} \d{5}(?:-\d{4})?|(?:NSW|VIC|QLD|WA|SA|TAS|ACT|NT) \d{4})"
_ANY_TOWN = rf"(?:,? (?!{_NOT_A_STREET})[a-z]{{2,30}}){{1,3}}"
_LOCALITY = (
    rf",? (?:\d{{4}} ?[A-Z]{{2}}|\d{{4,5}}|\d\d-\d{{3}}) {_TOWN}"
    rf"|(?i:{_ANY_TOWN},? (?:[a-z]{{2}} \d{{5}}(?:-\d{{4}})?|{_POSTCODE}))"
    rf"|(?:, {_TOWN}{_AFTER_TOWN}){{0,2}}(?:,? (?:{_STATE_AND_ZIP}|(?i:{_POSTCODE})|\d{{5,6}}))?"
)
# Any other form, if it runs from a house number to a postcode: 3-14-2 Shibuya, Tokyo 150-0002
_UP_TO_POSTCODE = (
    rf"(?:(?:H\. ?)?No\.? ?)?\d[\d/-]{{0,9}},?(?: {_WORD}){{1,3}}(?:, {_TOWN}){{1,3}}"
    r",? (?:\d{5,6}|\d{3}-\d{4})"
)
_END = r"(?![A-Za-z\d])"
_LATIN_ADDRESS = re.compile(
    r"(?<![A-Za-zÀ-ɏ\d$£€.,-])(?<!\d:)"
    rf"(?:(?:{_ENGLISH_STREET}|{_FRENCH_STREET}|{_TYPE_FIRST}|{_TYPE_LAST}){_END}(?:\.?,? {_UNIT})?(?:{_LOCALITY})"
    rf"|{_UP_TO_POSTCODE}|{_POSTCODE}"
    r"|[a-z]{1,2}\d[a-z\d]? \d(?![ap]m|st|nd|rd|th|[gt]b|lb|ft|hr)[abd-hjlnp-uw-z]{2}"  # a postcode, not "ps5 2nd"
    rf"){_END}"
)
_LATIN_HINT = re.compile(r"\d[A-Za-z]?,? [A-Za-z\d]|[A-Za-z.:,] ?\d")

# An address starts after a word such as 到 or 地址, which no place's name has.
_PLACE = (
    r"(?:(?![到在是至往的址送寄放于为给我你您他她了请把住换改去来有也就都這請給為])(?!(?<=[改换])成)[\u4e00-\u9fff]"
    r"|(?<=成)都)"
)
_COUNT = r"[\d一二三四五六七八九十]{1,5}"
_PART = (
    rf"(?:(?:[A-Za-z]?{_COUNT}(?:-\d{{1,4}}){{0,3}}|[A-Z])"
    r"(?:[号號](?![线線])[楼樓院]?|[栋棟幢座弄巷室楼樓层層组]|[单單]元|[段区期](?=[\d一二三四五六七八九十]))"
    r"|\d{1,3}(?:-\d{1,4}){1,3}(?![\d元块天折月年个件分小点])室?)"
)
_STREET = r"(?:(?<![条一走网思套线])路|(?<![知味频赛报难])道|[街巷村苑]|胡同|[小社]区|花[园園]|家园|大[厦廈]|公寓)"
_SITE = r"(?:[镇园園城湾里]|[广廣][场場]|中心|宿舍)"  # everyday words too, so one number after them is not enough
_BUILDING_AND_DOOR = r"\d{1,3}(?:[栋棟幢]|[号號][楼樓])\d"
_DISTRICT = r"[市区區县縣]"
_CHINESE_HINT = re.compile(rf"(?:{_STREET}|{_SITE}){_PART}|{_BUILDING_AND_DOOR}|{_DISTRICT}.{{1,12}}[路街巷村]")
_CHINESE_ADDRESS = re.compile(
    rf"{_PLACE}{{1,24}}(?:{_STREET}|{_SITE}(?={_PART}(?:{_PART}|\d{{3}})|\d+-\d+-)|(?={_BUILDING_AND_DOOR}))"
    rf"{_PART}(?:{_PLACE}{{0,8}}{_PART}){{0,8}}(?:\d{{3,4}}(?!\d))?"
    rf"|{_PLACE}{{2,8}}市{_PLACE}{{1,4}}{_DISTRICT}{_PLACE}{{2,8}}[路街巷]"
    rf"|{_PLACE}{{2,12}}[县縣]{_PLACE}{{1,4}}[镇乡鎮鄉]{_PLACE}{{1,4}}村"
)


def find_street_addresses(text: str) -> Iterator[tuple[int, int, str]]:
    """Each address's start, end and kind, in order."""
    matches = list(_CHINESE_ADDRESS.finditer(text)) if _CHINESE_HINT.search(text) else []
    if not matches and _LATIN_HINT.search(text):
        matches = list(_LATIN_ADDRESS.finditer(text))
    return ((*match.span(), "address") for match in matches)
