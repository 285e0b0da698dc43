"""One decoder for greedy, beam and sampled search, and the ranking of what it writes."""
