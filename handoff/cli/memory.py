"""``handoff ingest``, ``resume``, ``recall`` and ``episodes``."""

from dataclasses import replace
from typing import Annotated, Literal

from typer import Argument, Option

from handoff.cli import options
from handoff.cli.output import collect_warnings, print_seed, result, say
from handoff.cli.stored import known_agent, open_store
from handoff.errors import InputError
from handoff.settings import DEFAULT_BUDGET, seed_budget
from handoff.text import counted
from handoff.wrapper import inline

Since = Annotated[str | None, Option(metavar="DATE", help="From when: a date, yesterday, 36h or 7d.")]


def ingest(
    file: Annotated[
        str, Argument(metavar="FILE", help="A history or a Handoff document; - is standard input.")
    ],
    agent: Annotated[str, Option(help="The stored agent's name. It is made if it is new.")],
    participants: Annotated[
        list[str] | None,
        Option("--with", metavar="PERSON", help="The id of someone in the conversation. Repeatable."),
    ] = None,
    timezone: options.Timezone = None,
    format: options.Format = None,
    conversation: options.Conversation = None,
    db: options.Db = None,
) -> None:
    """Store what is new in a history. No model is called."""
    with open_store(db, may_create=True) as store:
        stored = store.agent(agent, timezone=timezone)
        done = stored.ingest(file, conversation=conversation, participants=participants, format=format)
    completed = f", and completed {counted(done.completed, 'earlier one')}" if done.completed else ""
    say(f"Added {counted(done.added, 'message')} to {agent}{completed}.")


def resume(
    agent: options.AgentName,
    audience: options.Audience = None,
    budget: options.Budget = None,
    task: options.Task = None,
    strategy: Annotated[str, Option(help="resume, planning or tool_use.")] = "resume",
    key: options.Key = None,
    templates: options.Templates = None,
    as_json: options.SeedJson = False,
    db: options.Db = None,
) -> None:
    """Print a seed from a stored agent's memory. No language model is called."""
    with collect_warnings() as warned, known_agent(db, agent, templates) as stored:
        seed = stored.resume(seed_budget(budget), task, audience=audience, strategy=strategy, key=key)
    print_seed(seed, as_json, warned)


def recall(
    words: Annotated[
        list[str],
        Argument(
            metavar="[AGENT] QUERY", help="An agent, and words to look for or a message's name such as m12."
        ),
    ],
    in_all: Annotated[bool, Option("--all", help="Search every agent, by words. Name none.")] = False,
    since: Since = None,
    audience: options.Audience = None,
    limit: Annotated[int, Option(min=1, help="The most passages to print.")] = 10,
    db: options.Db = None,
) -> None:
    """Search the messages of a stored agent, or of all."""
    if in_all:
        with open_store(db) as store:
            hits = store.recall(" ".join(words), audience=audience, since=since, limit=limit)
        found = [inline(str(hit)) for hit in hits]  # One line each, so that every line names its agent.
    elif len(words) < 2 or since:
        raise InputError("Give an AGENT and a QUERY, or --all and a QUERY. Only --all takes --since.")
    else:
        with known_agent(db, words[0]) as stored:
            found = list(map(str, stored.recall(" ".join(words[1:]), audience=audience, limit=limit)))
    if found:
        result("\n".join(found))
    else:
        say("Nothing matches. Try other words.")


def digest(
    since: Since = None,
    audience: options.Audience = None,
    budget: Annotated[int, Option(min=1, help="The most o200k_base tokens on the page.")] = DEFAULT_BUDGET,
    as_json: options.Json = False,
    db: options.Db = None,
) -> None:
    """Print what each active agent did, decided, failed at and left open since yesterday, or --since."""
    with open_store(db) as store:
        page = store.digest(since or "yesterday", budget, audience=audience)
    result(page.to_json() if as_json else str(page))


def episodes(
    agent: options.AgentName,
    by: Annotated[Literal["day", "week", "month"], Option(help="In the agent's time zone.")] = "day",
    audience: options.Audience = None,
    db: options.Db = None,
) -> None:
    """Print a stored agent's episode summaries by day, week or month."""
    with known_agent(db, agent) as stored:
        periods = stored.episodes(by, audience=audience)
    for period in periods:
        result(f"== {period.name} ==")
        for episode in period.episodes:
            result((replace(episode, date=None) if by == "day" else episode).line())
    if not periods:
        say("Nothing is summarized yet. Run `handoff nightly`.")
