"""Opening SQLite or PostgreSQL, and the tables in it."""
