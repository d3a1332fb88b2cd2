"""Models, and the one client that every call to them goes through."""
