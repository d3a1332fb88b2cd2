"""The embedded model: a small chat model that runs on the CPU, with no server."""
