"""One small history in each format. In each, the user asks ASK and the assistant ends with REPLY."""

import json

from tests.formats.agent_samples import AGENTS_WITH_A_CALL, AGENTS_WITHOUT_RESULTS, ARGS, ASK, OUTPUT, REPLY

WHEN = "2024-03-05T09:30:00Z"


def user(content):
    return {"role": "user", "content": content}


def assistant(content):
    return {"role": "assistant", "content": content}


def text(words):
    return {"type": "text", "text": words}


def openai_call(id="c1", name="count", arguments=ARGS):
    return {"id": id, "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}


def calling(*calls):
    return {"role": "assistant", "content": None, "tool_calls": list(calls or [openai_call()])}


def tool(content, id="c1"):
    return {"role": "tool", "tool_call_id": id, "content": content}


def claude_line(message, **fields):
    return {"type": message["role"], "sessionId": "s", "timestamp": WHEN, "message": message, **fields}


def codex_line(payload):
    return {"timestamp": WHEN, "type": "response_item", "payload": payload}


def chatgpt_node(parent, role, words, recipient="all"):
    content = {"content_type": "text", "parts": [words]}
    return {
        "parent": parent,
        "message": {"author": {"role": role}, "recipient": recipient, "content": content},
    }


OPENAI = [user(ASK), calling(), tool(OUTPUT), assistant(REPLY)]
TOOL_USE = {"type": "tool_use", "id": "c1", "name": "count", "input": ARGS}
TOOL_RESULT = {"type": "tool_result", "tool_use_id": "c1", "content": OUTPUT}
ANTHROPIC = [user(ASK), assistant([TOOL_USE]), user([TOOL_RESULT]), assistant([text(REPLY)])]
RESPONSES = [
    user(ASK),
    {"type": "reasoning", "summary": []},
    {"type": "function_call", "call_id": "c1", "name": "count", "arguments": json.dumps(ARGS)},
    {"type": "function_call_output", "call_id": "c1", "output": OUTPUT},
    assistant([{"type": "output_text", "text": REPLY}]),
]
AUTOGEN_CONTEXT = [
    {"type": "UserMessage", "source": "user", "content": ASK},
    {
        "type": "AssistantMessage",
        "source": "clerk",
        "content": [{"id": "c1", "name": "count", "arguments": "{}"}],
    },
    {"type": "FunctionExecutionResultMessage", "content": [{"call_id": "c1", "content": OUTPUT}]},
    {"type": "AssistantMessage", "source": "clerk", "content": REPLY},
]
AUTOGEN_AGENT = {"type": "AssistantAgentState", "llm_context": {"messages": AUTOGEN_CONTEXT}}
PROPOSAL = json.dumps({"thoughts": {"text": "Count them."}, "command": {"name": "count", "args": ARGS}})
ANSWER = json.dumps({"thoughts": {"speak": REPLY}, "command": {}})
API_KEY = "made-up-key-0123456789"
LOOPGPT = {
    "class": "Agent",
    "type": "agent",
    "name": "Clerk",
    "description": "counts stock",
    "goals": [ASK],
    "constraints": [],
    "model": {"api_key": API_KEY},
    "history": [
        assistant(PROPOSAL),
        {"role": "system", "content": f'Command "count" with args {{}} returned:\n"{OUTPUT}"'},
        user("Next"),
        assistant(ANSWER),
    ],
}
AUTO_GPT = {
    "ai_profile": {"ai_name": "Clerk", "ai_role": "counts stock", "ai_goals": []},
    "directives": {"resources": ["A stock list."], "constraints": []},
    "task": ASK,
    "history": {
        "episodes": [
            {
                "action": {"thoughts": {"speak": REPLY}, "use_tool": {"name": "count", "arguments": ARGS}},
                "result": {"status": "success", "outputs": OUTPUT},
            }
        ]
    },
}

# By format, with a slash before the name of a second layout. Each has one call, which returns OUTPUT.
WITH_A_CALL = AGENTS_WITH_A_CALL | {
    "openai-chat": OPENAI,
    "anthropic": {"system": "Be brief.", "messages": ANTHROPIC},
    "openai-responses": {"input": RESPONSES},
    "claude-code": [claude_line(message) for message in ANTHROPIC],
    "codex": [codex_line(item) for item in RESPONSES],
    "gemini": {
        "contents": [
            {"role": "user", "parts": [{"text": ASK}]},
            {"role": "model", "parts": [{"functionCall": {"name": "count", "args": ARGS}}]},
            {
                "role": "user",
                "parts": [{"functionResponse": {"name": "count", "response": {"output": OUTPUT}}}],
            },
            {"role": "model", "parts": [{"text": "Hm.", "thought": True}, {"text": REPLY}]},
        ]
    },
    "gemini-cli": [
        {"sessionId": "s", "projectHash": "p"},
        {"id": "1", "type": "user", "content": [{"text": ASK}]},
        {"id": "2", "type": "gemini", "content": "", "toolCalls": [{"name": "count"}]},
        {"id": "2", "type": "gemini", "content": "", "toolCalls": [{"name": "count", "result": OUTPUT}]},
        {"id": "3", "type": "gemini", "content": "A reply that was taken back."},
        {"$rewindTo": "3"},
        {"id": "4", "type": "gemini", "content": REPLY},
    ],
    "autogen": AUTOGEN_AGENT,
    "autogen/team": {
        "type": "TeamState",
        "agent_states": {
            "clerk": {"type": "ChatAgentContainerState", "agent_state": AUTOGEN_AGENT},
            "manager": {
                "message_thread": [
                    {"type": "TextMessage", "source": "user", "content": ASK},
                    AUTOGEN_CONTEXT[1] | {"type": "ToolCallRequestEvent"},
                    AUTOGEN_CONTEXT[2] | {"type": "ToolCallExecutionEvent", "source": "clerk"},
                    {"type": "TextMessage", "source": "clerk", "content": REPLY},
                ]
            },
        },
    },
    "autogen/0.2": [
        assistant(ASK) | {"name": "user_proxy"},
        calling() | {"name": "clerk"},
        {"role": "tool", "content": OUTPUT, "tool_responses": [tool(OUTPUT)]},
        user(REPLY) | {"name": "clerk"},
    ],
    "loopgpt": LOOPGPT,
    "auto-gpt": AUTO_GPT,
    "auto-gpt/messages": [
        user(ASK),
        assistant(PROPOSAL),
        {"role": "system", "content": f"Command count returned: {OUTPUT}"},
        user("Determine which next command to use."),
        assistant(ANSWER),
    ],
    "letta": {
        "agents": [
            {
                "block_ids": ["b1"],
                "messages": [
                    user(json.dumps({"type": "heartbeat"})),
                    user(json.dumps({"type": "user_message", "message": ASK})),
                    calling(),
                    tool(json.dumps({"status": "OK", "message": OUTPUT})),
                    calling(openai_call("c2", "send_message", {"message": REPLY})) | {"content": "Musing."},
                    tool("None", "c2"),
                ],
            }
        ],
        "blocks": [{"id": "b1", "label": "human", "value": "Works nights."}],
    },
    "letta/api": [
        {"message_type": "user_message", "content": ASK},
        {"message_type": "tool_call_message", "tool_call": {"name": "count", "tool_call_id": "c1"}},
        {"message_type": "tool_return_message", "tool_call_id": "c1", "tool_return": OUTPUT},
        {"message_type": "assistant_message", "content": REPLY},
    ],
    "langchain": [
        {"type": "human", "data": {"content": ASK}},
        {"type": "ai", "content": [TOOL_USE], "tool_calls": [{"id": "c1", "name": "count", "args": ARGS}]},
        {"type": "tool", "content": OUTPUT, "tool_call_id": "c1"},
        {"lc": 1, "type": "constructor", "id": ["langchain", "AIMessage"], "kwargs": {"content": REPLY}},
    ],
    "pydantic-ai": [
        {"kind": "request", "parts": [{"part_kind": "user-prompt", "content": ASK}]},
        {"kind": "response", "parts": [{"part_kind": "tool-call", "tool_name": "count", "args": ARGS}]},
        {"kind": "request", "parts": [{"part_kind": "tool-return", "tool_name": "count", "content": OUTPUT}]},
        {"kind": "response", "parts": [{"part_kind": "text", "content": REPLY}]},
    ],
    "otel": [
        {"role": "user", "parts": [{"type": "text", "content": ASK}]},
        {"role": "assistant", "parts": [{"type": "tool_call", "id": "c1", "name": "count"}]},
        {"role": "tool", "parts": [{"type": "tool_call_response", "id": "c1", "response": OUTPUT}]},
        {"role": "assistant", "parts": [{"type": "text", "content": REPLY}]},
    ],
    "swe-agent": {
        "trajectory": [],
        "history": [
            user("A worked example.") | {"is_demo": True},
            user(ASK),
            assistant("Counting.") | {"thought": "Counting.", "action": "count 4"},
            user(OUTPUT),
            assistant(REPLY),
        ],
    },
    "mini-swe-agent": [
        user(ASK),
        assistant("```bash\ncount 4\n```"),
        user(f"<returncode>0</returncode>\n<output>\n{OUTPUT}\n</output>"),
        assistant(REPLY),
    ],
    "openhands": [
        {"id": 0, "source": "user", "action": "message", "args": {"content": ASK}},
        {"id": 1, "source": "agent", "action": "run", "args": {"command": "count 4"}},
        {"id": 2, "source": "agent", "observation": "run", "cause": 1, "content": OUTPUT},
        {"id": 3, "source": "agent", "action": "finish", "message": "Canned.", "args": {"thought": REPLY}},
    ],
    "openhands/sdk": [
        {"kind": "MessageEvent", "source": "user", "llm_message": user([text(ASK)])},
        {"kind": "ActionEvent", "source": "agent", "tool_name": "count", "action": ARGS},
        {"kind": "ObservationEvent", "source": "environment", "observation": {"content": [text(OUTPUT)]}},
        {"kind": "ActionEvent", "source": "agent", "tool_name": "finish", "action": {"message": REPLY}},
    ],
    "atif": {
        "schema_version": "ATIF-v1.5",
        "steps": [
            {"source": "user", "message": f"Always answer in JSON.\nTask Description:\n{ASK}"},
            {
                "source": "agent",
                "message": REPLY,
                "tool_calls": [{"tool_call_id": "c1", "function_name": "count", "arguments": ARGS}],
                "observation": {"results": [{"source_call_id": "c1", "content": OUTPUT}]},
            },
        ],
    },
    "chatgpt-export": {
        "current_node": "d",
        "mapping": {
            "a": chatgpt_node(None, "user", ASK),
            "b": chatgpt_node("a", "assistant", "count(4)", "python"),
            "c": chatgpt_node("b", "tool", OUTPUT),
            "d": chatgpt_node("c", "assistant", f"{REPLY}【3†source】"),
            "e": chatgpt_node("a", "assistant", "A reply that was regenerated."),
        },
    },
    "claude-ai": {
        "chat_messages": [
            {"sender": "human", "text": ASK},
            {"sender": "assistant", "text": "", "content": [TOOL_USE, TOOL_RESULT, text(REPLY)]},
        ]
    },
    "sharegpt": {
        "conversations": [
            {"from": "human", "value": ASK},
            {"from": "function_call", "value": json.dumps({"name": "count", "arguments": ARGS})},
            {"from": "observation", "value": OUTPUT},
            {"from": "gpt", "value": REPLY},
        ]
    },
    "messages": [
        {"role": "user", "text": ASK, "tool_calls": []},
        {
            "role": "assistant",
            "text": REPLY,
            "tool_calls": [{"name": "count", "result": OUTPUT, "status": "ok"}],
        },
    ],
    "text/autogen": (
        f"---------- TextMessage (user) ----------\n{ASK}\n"
        "---------- clerk ----------\n[FunctionCall(id='c1', arguments='{}', name='count')]\n"
        f"---------- clerk ----------\n[FunctionExecutionResult(content='{OUTPUT}', call_id='c1')]\n"
        f"---------- clerk ----------\n{REPLY}\n"
    ),
}

SAMPLES = WITH_A_CALL | {
    **AGENTS_WITHOUT_RESULTS,
    "aider": (
        "# aider chat started at 2024-03-05 09:30:00\n\n"
        f"#### {ASK}  \n\n{REPLY}\n\n> Applied edit to a.py  \n"
    ),
    "text": f"User: {ASK}\nAssistant: {REPLY}\n",
    "speakers": [{"speaker": "Ana", "text": ASK}, {"speaker": "Assistant", "text": REPLY}],
    "qmsum": {
        "meeting_transcripts": [{"speaker": "Ana", "content": ASK}, {"speaker": "Bo", "content": REPLY}]
    },
    "locomo": {
        "conversation": {
            "speaker_a": "Ana",
            "session_10": [{"speaker": "Bo", "text": REPLY}],
            "session_2_date_time": "12:05 am on 5 March, 2024",
            "session_2": [{"speaker": "Ana", "text": ASK}],
        },
        "qa": [{"question": "How many?", "answer": "seventeen"}],
    },
}


def encoded(sample):
    return (sample if isinstance(sample, str) else json.dumps(sample)).encode()


def jsonl(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def turns(history):
    return [(message.role, message.speaker, message.text) for message in history.messages]


def calls(history):
    return [call for message in history.messages for call in message.tool_calls]
