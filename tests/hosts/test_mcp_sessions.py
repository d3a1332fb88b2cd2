import asyncio

from tests.hosts.kit import claude_session, codex_session
from tests.support.needs import need

mcp = need("mcp", "mcp")


def call(server, tool, **arguments):
    async def scenario():
        async with mcp.Client(server) as client:
            return (await client.call_tool(tool, arguments)).content[0].text

    return asyncio.run(scenario())


def test_a_client_opens_this_folders_sessions_as_they_grow_and_no_others(project):
    from handoff.integrations.mcp import make_server

    key = "sk-ant-api03-" + "a1B2" * 10
    codex_session(project, "near", f"Rename the parser, with {key}", age=10)
    codex_session(project.with_name("other"), "far", "Private plans.")
    served = make_server([], 2000, with_sessions=True)
    listed = call(served, "sessions")
    assert [text in listed for text in ("codex:near", "codex:far", key)] == [True, False, False]
    assert "Rename the parser" in call(served, "session_seed", ref="codex:last")
    assert "Rename the parser" in call(served, "session_expand", ref="codex:near", node="e1")
    assert "another folder" in call(served, "session_search", ref="codex:far", query="plans")

    codex_session(project, "near", "Rename the lexer.")
    assert "Rename the lexer." in call(served, "session_search", ref="codex:near", query="lexer")


def test_a_ref_is_served_as_a_document_and_last_stays_the_same_session(project):
    from handoff.integrations.mcp import make_server

    claude_session(project, "first", "Rename the parser.", age=10)
    served = make_server(["claude:last"], 2000)
    claude_session(project, "second", "The client's own session.")
    claude_session(project, "first", "Rename the lexer.", age=5)
    assert "Rename the lexer." in call(served, "seed")
