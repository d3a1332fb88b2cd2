"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from handoff.settings import DEFAULT_BUDGET

HistoryFile = Annotated[
    str, Argument(metavar="FILE", help="A history in any known format; - is standard input.")
]
Doc = Annotated[str, Argument(metavar="DOC", help="A saved Handoff document; - is standard input.")]

Format = Annotated[str | None, Option(help="The file's format, if detection gets it wrong.")]
Conversation = Annotated[int | None, Option(help="Which conversation of several, from 0.")]

Budget = Annotated[
    int | None, Option(min=1, help=f"The most o200k_base tokens in the seed.  [default: {DEFAULT_BUDGET}]")
]
Task = Annotated[str | None, Option(help="The next agent's task. The seed leans toward it and ends with it.")]
Key = Annotated[str | None, Option(help="A seed replaces one with the same key.  [default: the lineage]")]
IncludeSystem = Annotated[
    bool, Option("--include-system", help="Put the source's system prompt in the seed.")
]
Templates = Annotated[
    Path | None, Option(metavar="DIR", help="A folder of templates to use over the shipped ones.")
]

Model = Annotated[
    str | None, Option(help="A litellm model, local/NAME, cli/TOOL or none.  [default: the embedded model]")
]
ApiBase = Annotated[str | None, Option(metavar="URL", help="The model server's address.")]
ContextWindow = Annotated[int | None, Option(help="The model's window in tokens, if it is not known.")]
Concurrency = Annotated[int | None, Option(help="The most model calls at once.")]
MaxCost = Annotated[float | None, Option(metavar="USD", help="Stop before spending more than this.")]

Db = Annotated[
    str | None,
    Option(help="The store: a SQLite file or a postgresql:// URL.  [default: memory.db in HANDOFF_HOME]"),
]
AgentName = Annotated[str, Argument(metavar="AGENT", help="A stored agent's name.")]
Audience = Annotated[
    list[str] | None,
    Option(
        "--for",
        metavar="PERSON",
        help="Show only what this person may see. Repeatable.  [default: everything]",
    ),
]
Timezone = Annotated[
    str | None,
    Option(metavar="ZONE", help="The agent's time zone, such as Europe/Oslo. It is kept.  [default: UTC]"),
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
SeedJson = Annotated[
    bool, Option("--json", help="Print JSON: the seed, its tokens, what it omitted, and warnings.")
]
