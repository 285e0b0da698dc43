"""Slot filling: finding an intent's details in a message, in English, Chinese and Turkish."""
