"""The budget policy: the share of a seed that each part may take. ``fill.py`` has the order of claim.

Where the brief is full, written at length by a capable model, code adds little. Where it is thin or
missing, code carries the seed.
"""

from dataclasses import dataclass

RULES = 1 / 5
BLOCKS = 1 / 2
SYSTEM_PROMPT = 1 / 3

WHOLE_HISTORY = 1 / 2
"""A history that fits in this share is given whole, even beside a full brief."""
WHOLE_BESIDE_A_THIN_BRIEF = 3 / 4
BEFORE_THE_TASK = 0.52
"""What a seed with a task spends on the parts that its siblings share."""
BEFORE_THE_TASK_IF_THIN = 0.22
RELATED_BESIDE_A_STORY = 0.92
"""The share of the remaining room for a task's passages, when a story is told too."""
RELATED_TO_SHARED = 1.35
"""The cap on a task's own part, as a multiple of the shared part, so that prompt caches hit."""
RELATED_TO_A_QUESTION = 1 / 8
"""For a stored agent with no task, whose last message awaits an answer."""

OUTGROWN = 1.5
"""A budget this many times the largest brief's has its spare room filled with the story."""
THIN_BRIEF = 1 / 2
AFTER_THE_BRIEF = 2 / 5
"""Of the brief's room, for a stored agent's messages that are newer than it."""
STORY_AFTER_THE_BRIEF = 2 / 3
"""Of the story's room, for messages that are newer than a thin brief."""
LEAST_BRIEF = 1 / 3
"""Of its room, what the brief keeps however much the ledger has."""
MOST_TRIMMED = 0.25
"""A brief that must lose more than this gives way to a smaller one..."""
LEAST_FILLED = 0.65
"""...if that fills this much of the room."""

SPARE_FOR_BLOCKS = 1 / 8
"""With this much left over, blocks that were cut are given more."""
ONE_RESULT = 1 / 4
RECORDS_OF_THE_REST = 2 / 3
CALLS_OF_A_TURN = 1 / 8
REQUESTS_IN_THE_STORY = 0.55
"""Of the story's room, for each request with the opening of its reply."""


@dataclass(frozen=True)
class Shares:
    """The most that each of code's parts takes before the brief or the story gets the rest."""

    last_reply: float
    last_request: float
    open_request: float  # One that the agent is still working on.
    changed_files: float
    given_values: float
    open_todos: float
    actions: float
    failures: float
    commands: float
    recent_turns: float
    records: float  # Structured results, such as a booking that was looked up.
    trusts_the_brief: bool  # If so, values other than ids, old failures and old to-dos are left to it.


BESIDE_A_FULL_BRIEF = Shares(
    last_reply=1 / 20,
    last_request=1 / 8,
    open_request=1 / 4,
    changed_files=1 / 3,
    given_values=1 / 8,
    open_todos=1 / 8,
    actions=1 / 5,
    failures=1 / 25,
    commands=0,
    recent_turns=0,
    records=0,
    trusts_the_brief=True,
)
BESIDE_A_THIN_BRIEF = Shares(
    last_reply=1 / 4,
    last_request=1 / 6,
    open_request=1 / 4,
    changed_files=1 / 3,
    given_values=1 / 8,
    open_todos=1 / 6,
    actions=1 / 4,
    failures=1 / 12,
    commands=1 / 25,
    recent_turns=1 / 25,
    records=1 / 3,
    trusts_the_brief=False,
)


@dataclass(frozen=True)
class Emphasis:
    """A stored agent's strategy, as a factor on each part's share. Zero leaves the part out."""

    episodic: float = 1
    ledger: float = 1
    recent: float = 1
    search: float = 1


# What markup costs, in tokens.
HEADING_TOKENS = 6
LABEL_TOKENS = 5
DATE_TOKENS = 7
MARK_TOKENS = 2  # In the wrapper, for an entry that the brief names.
