"""Replies that take no model to write. They show what a score is worth."""

from collections import Counter
from collections.abc import Sequence

from latentgen.corpus.bags import Bag
from latentgen.metrics.measures import References
from latentgen.metrics.tally import Tally
from latentgen.metrics.units import Words

_CONSTANT_WORDS = 7
# Characters for Chinese and words for the rest: a large training set is searched without being tagged.
_TERM = r"[\u3400-\u9fff]|[^\W\u3400-\u9fff]+|[^\w\s]"
_SIMILARITIES_AT_ONCE = 5_000_000

DESCRIPTIONS = {
    "constant": f"the references' {_CONSTANT_WORDS} commonest words, for every post",
    "parrot": "the post, repeated",
    "retrieval": "a reply to the nearest training post",
    "human": "each post's first reference, against its others",
}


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


def human_tally(references: References) -> Tally | None:
    """Each first reference scored against the others, on the posts that have others."""
    kept = [(post, bag) for post, bag in zip(references.posts, references.bags, strict=True) if len(bag) > 1]
    if not kept:
        return None
    return References([post for post, _ in kept], [bag[1:] for _, bag in kept]).tally([bag[:1] for _, bag in kept])
