from latentgen.text.language import Language, Tagged

UNTAGGED = ""


class Given(Language):
    """Any language, with the user's own words and tags: `Bugün/NOUN hava/NOUN güzel/ADJ`."""

    name = "given"
    tagger = "given"

    def tag(self, text: str) -> Tagged:
        words = text.split()
        tags = [UNTAGGED] * len(words)
        parts = [word.rpartition("/") for word in words]
        # Unless every word has a tag, a slash is just text, as in "and/or".
        if all(word and tag for word, _, tag in parts):
            words, tags = [word for word, _, _ in parts], [tag for _, _, tag in parts]
        return Tagged([" " * (place > 0) + word for place, word in enumerate(words)], tags)
