"""Google ADK sessions, and lists of their events."""

from typing import Any

from handoff.formats.base import Format
from handoff.formats.builder import Builder
from handoff.formats.content import text_of
from handoff.formats.data import Record, first, items, obj, records, string, time_of
from handoff.formats.gemini import read_content
from handoff.formats.tools import name_tools


def _find_events(data: Any) -> list[Any]:
    return items(obj(data).get("events")) or items(data)


def _invocation_id(event: Record) -> str:
    return string(event, "invocation_id", "invocationId")


def detect(data: Any) -> bool:
    return any(
        "author" in one and one.keys() & {"invocation_id", "invocationId"}
        for one in records(_find_events(data))
    )


def read(data: Any, out: Builder) -> None:
    session = obj(data)
    if id := string(session, "id"):  # An id is unique only for one user of one application.
        scope = (string(session, "app_name", "appName"), string(session, "user_id", "userId"))
        out.id = "/".join(filter(None, (*scope, id)))
    starts: dict[str, int] = {}
    for event in out.records(_find_events(data)):
        author, time, actions = string(event, "author"), time_of(event), obj(event, "actions")
        starts.setdefault(_invocation_id(event), out.place)
        rewound = string(actions, "rewind_before_invocation_id", "rewindBeforeInvocationId")
        if rewound and rewound in starts:
            place = starts[rewound]
            out.rewind(place)
            starts = {name: start for name, start in starts.items() if start < place}
        summary = obj(first(obj(actions, "compaction"), "compacted_content", "compactedContent"))
        out.notice("compaction summary", text_of(summary.get("parts")), time)
        out.notice("error", string(event, "error_message", "errorMessage"), time)
        if not event.get("partial"):  # Results have the role "user" too, so the author decides.
            role, speaker = ("user", "") if author == "user" else ("model", author)
            read_content(obj(event, "content") | {"role": role}, out, speaker, time)


TOOLS = name_tools(looks="transfer_to_agent load_memory google_search")
FORMAT = Format("adk", detect, read, tools=TOOLS, keys="events author invocation_id content")
