"""Each agent's log of events, and the views that are made from it."""
