"""An MCP client searches a saved document.

python with_mcp.py DOC WORDS
"""

import asyncio
import sys

from mcp import Client, StdioServerParameters

doc, *words = sys.argv[1:]


async def main():
    async with Client(
        StdioServerParameters(command=sys.executable, args=["-m", "handoff", "mcp", doc])
    ) as client:
        found = await client.call_tool("search", {"query": " ".join(words)})
        print(found.content[0].text)


asyncio.run(main())
