"""The full-text index and the vectors. Neither needs an extension of PostgreSQL in order to exist."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0002"
down_revision = "0001"

Id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    if op.get_bind().dialect.name == "sqlite":
        op.execute(
            "CREATE VIRTUAL TABLE handoff_words USING fts5(terms, tokenize=ascii, detail=none, columnsize=0)"
        )
    else:
        op.execute("CREATE TABLE handoff_words (id bigint PRIMARY KEY, terms tsvector NOT NULL)")
        # With fastupdate, each look-up would also scan megabytes of pending entries.
        op.execute(
            "CREATE INDEX handoff_words_by_term ON handoff_words USING gin (terms) WITH (fastupdate=off)"
        )
    op.create_table(
        "handoff_vectors",
        sa.Column("stream", Id, autoincrement=False, nullable=False),
        sa.Column("id", Id, autoincrement=False, nullable=False),
        sa.Column("embedder", sa.Text(), nullable=False),
        sa.Column("event", Id, nullable=False),
        sa.Column("vector", postgresql.ARRAY(sa.REAL()).with_variant(sa.LargeBinary(), "sqlite")),
        sa.PrimaryKeyConstraint("stream", "id", "embedder"),
    )
