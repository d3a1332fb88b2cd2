"""One LoopGPT agent seeds two others, which are saved and loaded again."""

import sys
from importlib.util import find_spec
from types import ModuleType

from handoff import export, inject

if find_spec("torch") is None:  # LoopGPT imports it, but only its local Llama models use it.
    sys.modules.update(
        {name: ModuleType(name) for name in ("torch", "torch.distributed", "torch.multiprocessing")}
    )

from loopgpt import Agent

scout = Agent(name="scout", goals=["Remember that our staging host is birch-07."], tools=[])
scout.chat()
doc = export(scout)

for name in ("builder", "tester"):
    inject(doc, into=Agent(name=name, tools=[]), budget=1000).save(f"agents/{name}.json")
    print(Agent.load(f"agents/{name}.json").chat("Which host is staging?"))
