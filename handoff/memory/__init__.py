"""What only a store needs. Each folder imports only those before it:

db           opening SQLite or PostgreSQL, and the tables
log          each agent's events, and the views that are made from them
learn        facts about a person, from their messages
consolidate  summaries, blocks and vectors, brought up to date by a model
recall       resume, search and export, with no model
ingest       storing what is new in a history or a document
forget       erasing, with all that was made from what is erased
"""
