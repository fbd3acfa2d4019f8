"""A server on the official Python SDK: stdio, or with the argument "http", Streamable HTTP on PORT."""

import os
import sys

from mcp.server.mcpserver import Context, MCPServer

server = MCPServer("notes")


@server.tool()
def add(a: int, b: int) -> int:
    """Adds two numbers."""
    return a + b


@server.tool()
async def work(ctx: Context) -> str:
    """Reports its progress."""
    await ctx.report_progress(1, 2, "halfway")
    return "done"


@server.resource("note://{title}")
def note(title: str) -> str:
    return f"Note {title}"


@server.prompt()
def review(text: str) -> str:
    return f"Review {text}"


if sys.argv[1:] == ["http"]:
    server.run("streamable-http", host="127.0.0.1", port=int(os.environ["PORT"]))
else:
    server.run()
