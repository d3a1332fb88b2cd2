"""The embedded model: a small chat model that runs on the CPU, in this process."""
