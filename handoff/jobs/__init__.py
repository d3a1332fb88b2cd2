"""The nightly run, and the Temporal wrapper around it."""
