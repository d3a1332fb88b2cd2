"""The store: an event log, the views made from it, and recall."""
