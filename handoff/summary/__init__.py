"""From messages to a document: redact, cut, summarize, check, and keep the ledger."""
