"""Erasing an agent, a person, a conversation or the past, with all that was made from it."""
