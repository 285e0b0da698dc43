"""Controls: baselines that need no model, which show what a score is worth."""

import random
from collections import Counter
from collections.abc import Sequence

from latentgen.corpus.bags import Bag
from latentgen.metrics.judged import Answers
from latentgen.metrics.measures import References, Scorer
from latentgen.metrics.tally import Tally
from latentgen.metrics.units import Words

_SHUFFLE_SEED = 0
_CONSTANT_WORDS = 7
# Characters for Chinese and words for the rest: a large training set is searched without being tagged.
_TERM = r"[\u3400-\u9fff]|[^\W\u3400-\u9fff]+|[^\w\s]"
_SIMILARITIES_AT_ONCE = 5_000_000

DESCRIPTIONS = {
    "constant": f"the references' {_CONSTANT_WORDS} commonest words, for every post",
    "parrot": "the post, repeated",
    "retrieval": "a reply to the nearest training post",
    "shuffled": "each post's first reference with its words shuffled, against its others",
    "human": "each post's first reference, against its others",
}


def control_tallies(
    scorer: Scorer, bags: Sequence[Bag], training: Sequence[Bag], judged: bool
) -> dict[str, tuple[Tally, Answers]]:
    """Score the controls that these bags allow, and return each one's tally and texts."""
    references, split, controls = scorer.references, scorer.splitter.split, {}

    def add(name: str, answers: Answers, words: Sequence[Words], against: References = references) -> None:
        controls[name] = against.tally([[reply] for reply in words]), answers

    if constant := constant_reply(references):
        add("constant", Answers([" ".join(constant)] * len(bags)), [constant] * len(bags))
    if any(references.posts):
        posts = [bag.post for bag in bags]
        add("parrot", Answers(posts), references.posts)
        if answered := [bag for bag in training if bag.post.strip() and bag.responses]:
            retrieved = retrieved_replies(posts, answered)
            add("retrieval", Answers(retrieved), split(retrieved))
    # A first reference is scored against a second one, or by the judge, which needs none.
    if all(references.bags) and (judged or any(len(bag) > 1 for bag in references.bags)):
        others = References(references.posts, [bag[1:] for bag in references.bags])
        texts, words = [bag.responses[0] for bag in bags], [bag[0] for bag in references.bags]
        pieces = [scorer.splitter.without_tags(text).split() for text in texts]
        shuffled = shuffled_replies(pieces if scorer.splitter.language.word_gap else words)
        add("shuffled", Answers(shuffled, held_out=True), split(shuffled), others)
        add("human", Answers(texts, held_out=True), words, others)
    return controls


def constant_reply(references: References) -> Words:
    counts = Counter(word for bag in references.bags for reference in bag for word in reference)
    return tuple(word for word, _ in counts.most_common(_CONSTANT_WORDS))


def retrieved_replies(posts: Sequence[str], training: Sequence[Bag]) -> list[str]:
    """The first reply to the training post that is nearest by TF-IDF."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    vectorizer = TfidfVectorizer(token_pattern=_TERM, ngram_range=(1, 2), sublinear_tf=True)
    known = vectorizer.fit_transform([bag.post for bag in training]).T.tocsr()
    asked = vectorizer.transform(posts)
    step = max(1, _SIMILARITIES_AT_ONCE // len(training))
    return [
        training[nearest].responses[0]
        for start in range(0, len(posts), step)
        for nearest in (asked[start : start + step] @ known).toarray().argmax(axis=1)
    ]


def shuffled_replies(replies: Sequence[Sequence[str]]) -> list[str]:
    """Each reply's words in another order, if there is one."""
    draw, texts = random.Random(_SHUFFLE_SEED), []
    for reply in replies:
        words = list(reply)
        while len(set(words)) > 1 and words == list(reply):
            draw.shuffle(words)
        texts.append(" ".join(words))
    return texts
