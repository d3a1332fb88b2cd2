"""Work recall: whether a seed holds what the next agent needs to carry on."""

import json
import re
from collections.abc import Sequence

from benchmarks.measures.words import ENOUGH, content, spaced, stems, windows, words
from handoff import Message, ToolCall

_WORD = re.compile(r"\w+(?:-\w+)*", re.ASCII)
_MEASURE = re.compile(r"[\d-]*\d(?:[a-z]{1,3}|[AP]M|[KMG]B?)?(?:-[a-z]+)*")
_FAILURE_WORDS = 8
_REQUEST_WORDS = 40
_SIGN_OFF = "###STOP###"  # How tau-bench's simulated user hangs up.


def user_ids(messages: Sequence[Message]) -> list[str]:
    """The user's words of five or more characters that nobody could guess.

    Those are runs of digits, mixes of letters and digits, and capitals that the agent passed to a tool.
    """
    calls = [call for message in messages for call in message.tool_calls]
    values = {word for call in calls for word in re.findall(r'"([A-Z]+)"', call.arguments_text)}

    def is_id(word: str) -> bool:
        is_mixed = re.search(r"\d", word) and re.search("[a-zA-Z]", word) and not _MEASURE.fullmatch(word)
        return len(word) >= 5 and bool(is_mixed or word.isdigit() or word in values)

    said = (word for message in messages if message.role == "user" for word in _WORD.findall(message.text))
    return list(dict.fromkeys(filter(is_id, said)))


def _failure(call: ToolCall) -> str:
    arguments = call.arguments if isinstance(call.arguments, dict) else {}
    command = arguments.get("command") or arguments.get("cmd")
    if isinstance(command, list):
        command = " ".join(map(str, command))
    if isinstance(command, str) and "path" not in arguments:  # An editor tool has a "command" too.
        text = re.sub(r"^(?:\S*sh -l?c )?(?:cd \S+ *(?:&&|;))?", "", command)
    else:
        text = re.sub(r"</?\w+>", "", call.result or call.name)
    return " ".join(words(text)[:_FAILURE_WORDS])


def failures(messages: Sequence[Message]) -> list[str]:
    """The first words of each command that failed, or of the error of any other tool."""
    failed = (call for message in messages for call in message.tool_calls if call.status == "failed")
    return list(dict.fromkeys(filter(None, map(_failure, failed))))


def last_request(messages: Sequence[Message]) -> set[str]:
    """The content words at the start of the last user message that is more than a "yes" or a sign-off."""
    for message in reversed(messages):
        wanted = content(" ".join(words(message.text)[:_REQUEST_WORDS]))
        if message.role == "user" and len(wanted) >= 3 and _SIGN_OFF not in message.text:
            return wanted
    return set()


def booking_before_transfer(messages: Sequence[Message]) -> list[str]:
    """If a tau-bench run ends in a transfer: the code, flights and payments of the booking last looked up."""
    calls = [call for message in messages for call in message.tool_calls]
    found = [call for call in calls if call.name == "get_reservation_details" and call.status == "ok"]
    if not found or calls[-1].name != "transfer_to_human_agents":
        return []
    booking = json.loads(found[-1].result or "")
    flights = [flight[key] for flight in booking["flights"] for key in ("flight_number", "date", "price")]
    payments = [payment[key] for payment in booking["payment_history"] for key in ("payment_id", "amount")]
    return [str(value) for value in (booking["reservation_id"], *flights, *payments)]


def has_name(seed: str, name: str) -> bool:
    return bool(re.search(rf"(?<![\w-]){re.escape(name)}(?!\w)", seed))


def recall(
    seed: str, messages: Sequence[Message], changed_files: Sequence[str]
) -> dict[str, dict[str, bool]]:
    """For each kind of thing, every item and whether the seed holds it."""
    request, seed_words = last_request(messages), spaced(seed)
    has_request = any(
        len(window & request) >= ENOUGH * len(request) for window in windows(stems(seed), request)
    )
    return {
        "changed files": {name: has_name(seed, name) for name in changed_files},
        "user's ids": {name: has_name(seed, name) for name in user_ids(messages)},
        "failed commands": {text: f" {text} " in seed_words for text in failures(messages)},
        "last request": {" ".join(sorted(request)): has_request} if request else {},
    }
