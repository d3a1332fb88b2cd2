"""The banks: each answers a query with memories, the best first."""
