"""The commands that look inside a history or a document."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from handoff import api
from handoff.cli import options
from handoff.cli.output import result, say
from handoff.files import check_writable, write_atomically
from handoff.seed.browse import message_text
from handoff.seed.compose import compose
from handoff.settings import seed_budget
from handoff.templates import Templates


def read(
    file: options.HistoryFile,
    as_json: Annotated[bool, Option("--json", help="Print the format and the messages as JSON.")] = False,
    format: options.Format = None,
    conversation: options.Conversation = None,
    timezone: Annotated[
        str | None,
        Option(metavar="ZONE", help="Give times in this zone, such as Europe/Oslo.  [default: the log's]"),
    ] = None,
) -> None:
    """Print a history as handoff reads it, before redaction."""
    from handoff.formats import in_timezone

    history = in_timezone(api.read(file, format=format, conversation=conversation), timezone)
    for warning in history.warnings:
        say(f"Warning: {warning}")
    if as_json:
        result(json.dumps(history.as_json(), indent=1))
    else:
        result("\n\n".join(message_text(number, message) for number, message in enumerate(history.messages)))


def show(
    doc: options.Doc,
    html: Annotated[
        Path | None, Option(metavar="OUT", help="Write a web page, which also shows a seed.")
    ] = None,
    budget: options.Budget = None,
    task: options.Task = None,
) -> None:
    """Show a document's brief, and its layers as a tree."""
    from handoff.report.page import page
    from handoff.report.tree import print_tree

    index = api.load(doc)._index
    if html:
        check_writable(html, keep=doc)
        write_atomically(html, page(*compose(index, Templates(), seed_budget(budget), task)))
    else:
        print_tree(index)


def expand(
    doc: options.Doc,
    node: Annotated[
        str, Argument(metavar="NODE", help="A summary (s1), an episode (e1), a message (m0) or 'ledger'.")
    ],
) -> None:
    """Print what lies under a node."""
    result(api.load(doc).expand(node))


def search(
    doc: options.Doc,
    query: Annotated[list[str], Argument(metavar="QUERY", help="The words to look for.")],
    limit: Annotated[int, Option(min=1, help="The most results.")] = 10,
) -> None:
    """Find passages in a document's messages and summaries."""
    if found := api.load(doc).search(" ".join(query), limit):
        result("\n".join(found))
    else:
        say("Nothing matches. Try other words.")
