"""Move an AI agent's context to another agent, as plain text."""
