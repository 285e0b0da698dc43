"""Finding the user turns that a dialogue system misunderstood."""
