"""Finding passages by their words, in a document or in a store."""
