"""The pieces that plug into a framework or a host. Each module needs the extra of its name."""
