"""Bringing an agent's summaries, people's blocks and vectors up to date."""
