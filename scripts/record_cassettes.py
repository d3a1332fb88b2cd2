"""Record cassettes/ again, from SmolLM2-1.7B-Instruct. It needs the local and test extras.

The model runs here, behind the least of an OpenAI-compatible server, so that litellm's route to it is real.
"""

import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from handoff.loop import run_sync
from handoff.models.client import Client

ROOT = Path(__file__).resolve().parent.parent
PORT = 8089  # Also in tests/test_real_model.py.
MODEL = Client("local/HuggingFaceTB/SmolLM2-1.7B-Instruct")


class Completions(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        limit = request.get("max_completion_tokens") or request["max_tokens"]
        reply = run_sync(MODEL.complete(request["messages"], limit))
        message = {"role": "assistant", "content": reply.text}
        read, written = reply.input_tokens or 0, reply.output_tokens or 0
        body = {
            "id": "chatcmpl-1",
            "object": "chat.completion",
            "model": request["model"],
            "choices": [
                {"index": 0, "message": message, "finish_reason": "length" if reply.cut_off else "stop"}
            ],
            "usage": {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written},
        }
        print(reply.text, flush=True)  # Read it: a passing test does not make a summary useful.
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


if __name__ == "__main__":
    server = HTTPServer(("127.0.0.1", PORT), Completions)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    pytest = [
        sys.executable,
        "-m",
        "pytest",
        "tests/test_real_model.py",
        "--record-mode=rewrite",
        *sys.argv[1:],
    ]
    sys.exit(subprocess.run(pytest, cwd=ROOT).returncode)
