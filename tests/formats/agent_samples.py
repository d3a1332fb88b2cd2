"""The history of ``samples``, as further agents and frameworks save it."""

ASK = "How many crates are in bay 4?"
REPLY = "Bay 4 holds 17 crates."
OUTPUT = "17 crates"
ARGS = {"bay": 4}

_ASKED, _REPLIED = ([{"type": "text", "text": words}] for words in (ASK, REPLY))
_USE = {"type": "tool_use", "id": "c1", "name": "count", "input": ARGS}
_RESULT = {"type": "tool_result", "tool_use_id": "c1", "content": OUTPUT}
_PARTS = [
    ("user", {"text": ASK}),
    ("assistant", {"functionCall": {"name": "count", "args": ARGS}}),
    ("tool_result", {"functionResponse": {"name": "count", "response": {"output": OUTPUT}}}),
    ("assistant", {"text": REPLY}),
]


def exchange(call, result, asked=_ASKED, replied=_REPLIED, key="content", result_role="user"):
    roles = ("user", "assistant", result_role, "assistant")
    contents = (asked, [call], [result], replied)
    return [{"role": role, key: content} for role, content in zip(roles, contents, strict=True)]


def opencode_message(role, *parts, **info):
    return {"info": {"role": role, "time": {"created": 1709631000000}, **info}, "parts": list(parts)}


def opencode_tool(name, arguments, **state):
    return {"type": "tool", "tool": name, "state": {"status": "completed", "input": arguments, **state}}


def pi_line(role, content, id=None, parent=None, **fields):
    return {
        "type": "message",
        "id": id,
        "parentId": parent,
        "message": {"role": role, "content": content, **fields},
    }


AGENTS_WITH_A_CALL = {
    "opencode": {
        "info": {"id": "ses_1", "directory": "/yard"},
        "messages": [
            opencode_message("user", *_ASKED, {"type": "text", "synthetic": True, "text": "Called Read"}),
            opencode_message(
                "assistant", {"type": "step-start"}, opencode_tool("count", ARGS, output=OUTPUT)
            ),
            opencode_message("assistant", {"type": "reasoning", "text": "Hm."}, *_REPLIED),
        ],
    },
    "copilot-cli": [
        {"type": "session.start", "data": {"sessionId": "s", "context": {"cwd": "/yard"}}},
        {"type": "user.message", "data": {"content": ASK, "transformedContent": f"Be brief. {ASK}"}},
        {"type": "assistant.message", "data": {"toolRequests": [{"toolCallId": "c1", "name": "count"}]}},
        {"type": "tool.execution_start", "data": {"toolCallId": "c1", "toolName": "count"}},
        {"type": "tool.execution_complete", "data": {"toolCallId": "c1", "result": {"content": OUTPUT}}},
        {"type": "assistant.message", "data": {"content": REPLY}},
    ],
    "cline": {
        "agent": "lead",
        "sessionId": "s",
        "messages": exchange(
            _USE, _RESULT | {"content": [{"query": "4", "result": OUTPUT, "success": True}]}
        ),
    },
    "cline/extension": [
        {
            "role": "user",
            "content": f"<task>\n{ASK}\n</task>\n<environment_details>a.py</environment_details>",
        },
        {"role": "assistant", "content": "<read_file>\n<path>bay4.txt</path>\n</read_file>"},
        {"role": "user", "content": ["[read_file for 'bay4.txt'] Result:", OUTPUT]},
        {
            "role": "assistant",
            "content": f"<attempt_completion><result>{REPLY}</result></attempt_completion>",
        },
        {"role": "user", "content": "[attempt_completion] Result:\nDone"},
    ],
    "pi": [
        {"type": "session", "id": "s", "cwd": "/yard"},
        pi_line("user", "/mdoel"),
        pi_line("user", ASK),
        pi_line("assistant", [{"type": "toolCall", "id": "c1", "name": "count", "arguments": ARGS}]),
        pi_line("toolResult", OUTPUT, toolCallId="c1"),
        pi_line("assistant", REPLY),
    ],
    "qwen-code": [
        {"uuid": str(at), "type": kind, "message": {"parts": [part]}}
        for at, (kind, part) in enumerate(_PARTS)
    ],
    "droid": [
        {"type": "session_start", "id": "s"},
        *(
            {"type": "message", "message": message}
            for message in exchange(_USE, _RESULT, [*_ASKED, "Contents of a.py (lines 1-2 of 2):\npass"])
        ),
    ],
    "goose": {
        "id": "20240305_1",
        "working_dir": "/yard",
        "conversation": exchange(
            {"type": "toolRequest", "id": "c1", "toolCall": {"value": {"name": "count", "arguments": ARGS}}},
            {"type": "toolResponse", "id": "c1", "toolResult": {"value": [{"type": "text", "text": OUTPUT}]}},
        ),
    },
    "amp": {
        "id": "T-1",
        "messages": exchange(
            _USE, {"type": "tool_result", "toolUseID": "c1", "run": {"status": "done", "result": OUTPUT}}
        ),
    },
    "vscode-copilot": {
        "responderUsername": "Copilot",
        "requests": [
            {
                "message": {"text": ASK},
                "result": {
                    "metadata": {
                        "toolCallRounds": [
                            {"toolCalls": [{"id": "c1", "name": "count"}]},
                            {"response": REPLY},
                        ],
                        "toolCallResults": {
                            "c1": {"content": [{"value": {"node": {"children": [{"text": OUTPUT}]}}}]}
                        },
                    }
                },
            }
        ],
    },
    "specstory": (
        f"<!-- Generated by SpecStory -->\n\n_**User (2024-03-05 09:30:00Z)**_\n\n{ASK}\n\n---\n\n"
        "_**Agent (m)**_\n\n"
        '<tool-use data-tool-type="shell" data-tool-name="Bash"><details>\n'
        "<summary>Tool use: **Bash**</summary>\n"
        f"`count 4`\n\n```text\n{OUTPUT}\n```\n</details></tool-use>\n\n_**Agent (m)**_\n\n{REPLY}\n"
    ),
    "adk": {
        "id": "s",
        "events": [
            {
                "invocation_id": "i",
                "author": "user" if kind == "user" else "clerk",
                "content": {"parts": [part]},
            }
            for kind, part in _PARTS
        ],
    },
    "agent-framework": {
        "storeState": {
            "messages": exchange(
                {"$type": "functionCall", "callId": "c1", "name": "count"},
                {"type": "function_result", "call_id": "c1", "result": OUTPUT},
                key="contents",
                result_role="tool",
            )
        }
    },
    "vercel-ui": [
        {"role": "user", "parts": _ASKED},
        {
            "role": "assistant",
            "parts": [
                {"type": "step-start"},
                {"type": "tool-count", "state": "output-available", "input": ARGS, "output": OUTPUT},
                *_REPLIED,
            ],
        },
    ],
}
AGENTS_WITHOUT_RESULTS = {
    "cursor": [
        {
            "role": "user",
            "message": {"content": f"<open_files>a.py</open_files><user_query>\n{ASK}\n</user_query>"},
        },
        {"role": "assistant", "message": {"content": [_USE]}},
        {"role": "assistant", "message": {"content": f"{REPLY}\n\n[REDACTED]"}},
    ],
    "vscode-copilot/log": [
        {"kind": 0, "v": {"creationDate": 1, "requests": []}},
        {"kind": 2, "k": ["requests"], "v": [{"message": {"text": ASK}, "response": [{"value": "Hm"}]}]},
        {"kind": 1, "k": ["requests", 0, "response"], "v": [{"value": REPLY}]},
    ],
}
