"""Finding messages by their words and, with an embedder, by their meaning."""
