"""Reading corpora into bags (a post with its replies), and splitting, masking, tagging and batching them."""
