import asyncio
import os
import sys

import pytest

from handoff.cli import main
from tests.frameworks.kit import FACT, parent
from tests.support.needs import need

mcp = need("mcp", "mcp")


def test_the_real_client_gets_a_seed_and_digs_below_it_over_stdio():
    parent().save("parent.handoff.json")
    arguments = ["-m", "handoff", "mcp", "parent.handoff.json"]
    command = mcp.StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))

    async def scenario():
        async with mcp.Client(command) as client:

            async def call(name, **arguments):
                return (await client.call_tool(name, arguments)).content[0].text

            assert [tool.name for tool in (await client.list_tools()).tools] == ["seed", "search", "expand"]
            assert await call("seed", task="open it", budget=500) == str(parent().seed(500, "open it"))
            assert FACT in await call("search", query="KX-4471-ZQ")
            assert FACT in await call("expand", node="e1")
            assert "such as" in await call("expand", node="../../notes.txt")
            assert "budget" in await call("seed", budget=3)
            assert (await client.call_tool("search", {})).is_error

            parent("The code has changed.").save("parent.handoff.json")
            assert "has changed" in await call("expand", node="m3")

    asyncio.run(scenario())


def test_a_missing_document_is_reported_before_serving(capsys):
    with pytest.raises(SystemExit) as exit:
        main(["mcp", "absent.json"])
    assert (exit.value.code, "absent.json" in capsys.readouterr().err) == (2, True)
