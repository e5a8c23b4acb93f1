"""The echo tool on the official Python SDK, with no sandbox."""

from mcp.server import MCPServer

server = MCPServer("echo")


# Async, so that the SDK need not move each call to a thread.
@server.tool(structured_output=False)
async def echo(text: str) -> str:
    """Return the text."""
    return text


server.run()
