"""A chat agent that survives Ctrl-C and kill -9. It talks to any OpenAI-compatible server.

python examples/lasting_agent.py --api-base http://localhost:11434/v1 --model llama3.2 [--resume]
"""

import argparse
import contextlib
import os
import sys

import httpx

from handoff import Store, inject

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--api-base", required=True)
parser.add_argument("--model", required=True)
parser.add_argument("--db", default="lasting-agent.db")
parser.add_argument("--resume", action="store_true", help="start from what earlier runs stored")
options = parser.parse_args()

memory = Store(options.db).agent("assistant")
messages = inject(memory.resume(budget=2000), into=[]) if options.resume else []
key = {"Authorization": f"Bearer {os.environ['CHAT_API_KEY']}"} if "CHAT_API_KEY" in os.environ else {}


def say(role: str, content: str) -> None:
    messages.append({"role": role, "content": content})
    memory.append(messages[-1])  # It is on the disk when this returns, so there is nothing to save at exit.


with contextlib.suppress(KeyboardInterrupt):
    for line in filter(str.strip, sys.stdin):
        say("user", line.strip())
        request = {"model": options.model, "messages": messages}
        answer = httpx.post(f"{options.api_base}/chat/completions", json=request, headers=key, timeout=300)
        say("assistant", answer.raise_for_status().json()["choices"][0]["message"]["content"])
        print(messages[-1]["content"], flush=True)
