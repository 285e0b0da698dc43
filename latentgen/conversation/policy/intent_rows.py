"""Training data for the intent classifier."""

import logging
import random
from collections import Counter

from latentgen.conversation.policy.intents import Intents
from latentgen.conversation.policy.intents_file import OUT_OF_SCOPE
from latentgen.conversation.policy.languages import Rows, starter_rows
from latentgen.conversation.trouble.turns import words
from latentgen.text.folding import fold

logger = logging.getLogger(__name__)

_WITH_SUBJECT = ("SD", "SR", "QY", "QW")
_LEAST_USES = 3  # in the other acts, for a word to count as saying nothing of the subject
_MOST_UNRELATED = 80
_FEW_EXAMPLES = 8


def intent_rows(file: Intents) -> Rows:
    """Return the labelled examples and an out-of-scope class, without which any text would get an intent."""
    if few := [name for name, intent in file.intents.items() if len(intent.examples) < _FEW_EXAMPLES]:
        logger.warning("Warning: %r has few examples, so it will often be mistaken. Give 15 or more.", few[0])
    rows = [{"text": text, "act": name} for name, intent in file.intents.items() for text in intent.examples]
    others = file.out_of_scope
    if len(others) < _MOST_UNRELATED // 2:
        others += tuple(text for text in _unrelated(file) if text not in others)
    return rows + [{"text": text, "act": OUT_OF_SCOPE} for text in others]


def _unrelated(file: Intents) -> list[str]:
    """Utterances of the starter set that share only general words with the examples."""
    starter = [row for language in file.languages for row in starter_rows(language)]
    uses = Counter(word for row in starter if row["act"] not in _WITH_SUBJECT for word in _words(row["text"]))
    examples = [_words(text) for intent in file.intents.values() for text in intent.examples]
    subjects = {word for example in examples for word in example if uses[word] < _LEAST_USES}
    candidates = ((row["text"], _words(row["text"])) for row in starter if row["act"] in _WITH_SUBJECT)
    texts = [text for text, its_words in candidates if subjects.isdisjoint(its_words) and its_words not in examples]
    return random.Random(0).sample(texts, min(len(texts), _MOST_UNRELATED))


def _words(text: str) -> set[str]:
    return set(words(fold(text)))
