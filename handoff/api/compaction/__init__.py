"""The one core under ``compact`` and every framework's integration. Start at keeper.py."""
