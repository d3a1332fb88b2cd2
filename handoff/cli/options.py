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

Model = Annotated[str | None, Option(help="A litellm model, or local/NAME.  [default: the embedded model]")]
ApiBase = Annotated[str | None, Option(metavar="URL", help="The model server's address.")]
ContextWindow = Annotated[int | None, Option(help="The model's window in tokens, if it is not known.")]
Concurrency = Annotated[int | None, Option(help="The most model calls at once.")]
