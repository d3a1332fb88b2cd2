"""Storing what is new in a history or a document."""
