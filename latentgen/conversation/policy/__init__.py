"""When to answer, when to keep listening, and when to call a person."""
