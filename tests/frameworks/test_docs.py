import re

from tests.frameworks import live
from tests.support.scripted import ROOT


def test_the_code_in_the_page_on_live_agents_runs(server):
    names = {
        "chat_model": live.langchain_model(server),
        "sdk_model": live.openai_agent(server).model,
        "pydantic_model": live.pydantic_agent(server).model,
        "autogen_client": live.autogen_client(server),
    }
    page = (ROOT / "docs" / "frameworks.md").read_text(encoding="utf-8")
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    assert [message.text for message in names["floyd"].history().messages][-2:] == [
        "Refund order 7.",
        "Noted.",
    ]
    assert server.last.prompt.count("Refund order 7.") == 2
