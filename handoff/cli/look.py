"""The commands that look inside a history or a document."""

import json
from itertools import chain, zip_longest
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from handoff import api
from handoff.cli import options
from handoff.cli.output import result, say, write_output
from handoff.errors import InputError
from handoff.files import find_kind
from handoff.seed.browse import message_text
from handoff.seed.compose import compose
from handoff.seed.request import SeedRequest
from handoff.settings import seed_budget
from handoff.templates import Templates
from handoff.wrapper import inline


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
        str | None, Option(metavar="OUT", help="Write a web page, which also shows a seed.")
    ] = None,
    budget: options.Budget = None,
    task: options.Task = None,
) -> None:
    """Show a document's brief, and its layers as a tree."""
    from handoff.report.page import render_page
    from handoff.report.tree import print_tree

    record = api.load(doc)._record
    if html:
        seed, draft = compose(record, Templates(), SeedRequest(seed_budget(budget), task))
        write_output(html, render_page(seed, draft), "page", keep=doc)
    else:
        print_tree(record)


def expand(
    doc: options.Doc,
    node: Annotated[
        str, Argument(metavar="NODE", help="A summary (s1), an episode (e1), a message (m0) or 'ledger'.")
    ],
) -> None:
    """Print what lies under a node."""
    result(api.load(doc).expand(node))


def search(
    arguments: Annotated[
        list[str], Argument(metavar="DOC... QUERY", help="Saved documents, then the words to look for.")
    ],
    limit: Annotated[int, Option(min=1, help="The most results.")] = 10,
) -> None:
    """Find passages in documents' messages and summaries."""
    docs, query = _split_search(arguments)
    found = [api.load(doc).search(query, limit) for doc in docs]
    if len(docs) > 1:  # Each has its own message numbers, so a line names the document to expand.
        found = [[f"{inline(doc)} {line}" for line in lines] for doc, lines in zip(docs, found, strict=True)]
    if in_turns := list(filter(None, chain.from_iterable(zip_longest(*found)))):
        result("\n".join(in_turns[: max(limit, len(docs))]))
    else:
        say("Nothing matches. Try other words.")


def _split_search(arguments: list[str]) -> tuple[list[str], str]:
    """The leading arguments that name documents, and the rest as one query."""
    from handoff.hosts import is_ref

    count = 1
    for argument in arguments[1:]:
        # A mistyped name must fail to load, and not pass for a word. Alone, such a word is the query.
        is_named_like_one = argument.endswith(".json") and count < len(arguments) - 1
        if not (is_named_like_one or is_ref(argument) or find_kind(Path(argument)) == "document"):
            break
        count += 1
    if count == len(arguments):
        raise InputError('Give the words to look for last, as in: handoff search work.json "retry limit"')
    return list(dict.fromkeys(arguments[:count])), " ".join(arguments[count:])
