"""A classifier of utterances: into dialogue acts, or any other labels."""
