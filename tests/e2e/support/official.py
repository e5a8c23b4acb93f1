"""Drives a server with the official MCP clients. Both give their results in the same form."""

import asyncio
import json
import subprocess
from dataclasses import dataclass

import mcp
from pydantic import BaseModel

from .client import LEGACY, PATIENCE, Json
from .corral import Argument, Corral
from .paths import REPO


@dataclass
class Job:
    """The arguments of `corral serve`, and the params of one request of each kind."""

    serve: list[Argument]
    call: Json
    read: Json
    prompt: Json


def typescript(corral: Corral, era: str, job: Job) -> Json:
    order = {
        "server": _server(corral, job),
        "mode": _mode(era),
        "call": job.call,
        "read": job.read,
        "prompt": job.prompt,
    }
    done = subprocess.run(
        ["node", REPO / "tests" / "e2e" / "clients" / "typescript.js"],
        input=json.dumps(order),
        stdout=subprocess.PIPE,
        encoding="utf-8",
        timeout=PATIENCE,
        check=True,
    )
    results: Json = json.loads(done.stdout)
    return results


def python(corral: Corral, era: str, job: Job) -> Json:
    async def run() -> Json:
        server = mcp.StdioServerParameters(**_server(corral, job))
        async with mcp.Client(server, mode=_mode(era), read_timeout_seconds=PATIENCE) as client:
            return {
                "version": client.protocol_version,
                "tools": _wire(await client.list_tools())["tools"],
                "resources": _wire(await client.list_resources())["resources"],
                "prompts": _wire(await client.list_prompts())["prompts"],
                "call": _wire(await client.call_tool(**job.call)),
                "read": _wire(await client.read_resource(**job.read)),
                "prompt": _wire(await client.get_prompt(**job.prompt)),
            }

    return asyncio.run(run())


def _mode(era: str) -> str:
    # Left to negotiate, a client must arrive at the newer era by itself.
    return "legacy" if era == LEGACY else "auto"


def _server(corral: Corral, job: Job) -> Json:
    arguments = ["serve", *map(str, job.serve)]
    return {
        "command": str(corral.binary),
        "args": arguments,
        "env": corral.env,
        "cwd": str(corral.cwd),
    }


def _wire(result: BaseModel) -> Json:
    return result.model_dump(mode="json", by_alias=True, exclude_none=True)
