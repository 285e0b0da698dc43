"""Languages (words and tags) and the subword vocabulary."""
