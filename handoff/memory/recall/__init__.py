"""Reading an agent's memory back, with no model call: resume, search and export."""
