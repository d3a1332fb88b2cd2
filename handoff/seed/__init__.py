"""From a document to a seed. No model and no I/O."""
