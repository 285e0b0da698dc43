"""The dialogue manager: a state machine that decides when to answer, keep listening, or hand over to a person."""
