"""Views of a document for people."""
