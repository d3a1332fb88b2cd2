"""The exam: a reader who has only a seed answers questions about its history."""
