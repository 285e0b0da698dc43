"""One search for greedy, beam and sampled decoding; its constraints; and the searches that each method runs."""
