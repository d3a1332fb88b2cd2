"""QMSum meetings. The queries and reference summaries are never read."""

from typing import Any

from handoff.formats.base import Format
from handoff.formats.builder import Builder
from handoff.formats.data import obj, string


def detect(data: Any) -> bool:
    return "meeting_transcripts" in obj(data)


def read(data: Any, out: Builder) -> None:
    for turn in out.records(obj(data).get("meeting_transcripts")):
        out.say("user", string(turn, "content"), string(turn, "speaker"))


FORMAT = Format("qmsum", detect, read)
