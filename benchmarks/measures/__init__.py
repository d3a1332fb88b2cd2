"""The measures. None of them uses the code that makes handoff's seeds."""
