"""Drives a server with the official MCP clients. Both give their results in the same form."""

import asyncio
import contextlib
import json
import subprocess
import warnings
from dataclasses import asdict, dataclass
from typing import Any

import httpx2
import mcp
import mcp_types as types
from mcp.client.streamable_http import streamable_http_client
from pydantic import BaseModel

from .client import LEGACY, PATIENCE, Json
from .corral import Argument, Channel, Corral
from .paths import REPO


@dataclass
class Job:
    """The arguments of `corral serve`, and the params of one request of each kind."""

    serve: list[Argument]
    call: Json
    read: Json
    prompt: Json


@dataclass
class Dialogue:
    """Subscribes to `uri`, makes `calls` in turn, and waits to hear that `uri` changed.

    A form is filled in with the `values` for its fields. The results are `version`, `calls`,
    the message of each of the `questions`, and the URI that was `updated`.
    """

    uri: str
    calls: list[Json]
    values: Json


def typescript(corral: Corral, era: str, job: Job) -> Json:
    requests = {"call": job.call, "read": job.read, "prompt": job.prompt}
    return _node(
        "typescript.js", {"server": _stdio(corral, job.serve), "mode": _mode(era)} | requests
    )


def typescript_dialogue(corral: Corral, era: str, channel: Channel, dialogue: Dialogue) -> Json:
    server = _http(corral) if channel == "http" else _stdio(corral, [])
    return _node("dialogue.js", {"server": server, "mode": _mode(era)} | asdict(dialogue))


def python(corral: Corral, era: str, job: Job) -> Json:
    async def run() -> Json:
        server = mcp.StdioServerParameters(**_stdio(corral, job.serve))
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


def python_dialogue(corral: Corral, era: str, channel: Channel, dialogue: Dialogue) -> Json:
    questions: list[str] = []
    updates: asyncio.Queue[str] = asyncio.Queue()

    async def fill_in(context: object, params: types.ElicitRequestParams) -> types.ElicitResult:
        questions.append(params.message)
        fields = _wire(params)["requestedSchema"]["properties"]
        return types.ElicitResult(action="accept", content={f: dialogue.values[f] for f in fields})

    async def hear(message: object) -> None:
        if isinstance(message, types.ResourceUpdatedNotification):
            updates.put_nowait(str(message.params.uri))

    async def run() -> Json:
        async with contextlib.AsyncExitStack() as stack, asyncio.timeout(PATIENCE):
            server: Any
            if channel == "http":
                address = _http(corral)
                http = httpx2.AsyncClient(
                    headers=address["headers"], timeout=PATIENCE, trust_env=False
                )
                await stack.enter_async_context(http)
                server = streamable_http_client(address["url"], http_client=http)
            else:
                server = mcp.StdioServerParameters(**_stdio(corral, []))
            client = await stack.enter_async_context(
                mcp.Client(
                    server, mode=_mode(era), elicitation_callback=fill_in, message_handler=hear
                )
            )
            stream = None
            if era == LEGACY:
                with warnings.catch_warnings(action="ignore"):
                    await client.subscribe_resource(dialogue.uri)
            else:
                listening = client.listen(resource_subscriptions=[dialogue.uri])
                stream = await stack.enter_async_context(listening)
            calls = [_wire(await client.call_tool(**call)) for call in dialogue.calls]
            return {
                "version": client.protocol_version,
                "calls": calls,
                "questions": questions,
                "updated": vars(await anext(stream))["uri"] if stream else await updates.get(),
            }

    return asyncio.run(run())


def _node(script: str, order: Json) -> Json:
    done = subprocess.run(
        ["node", REPO / "tests" / "e2e" / "clients" / script],
        input=json.dumps(order),
        stdout=subprocess.PIPE,
        encoding="utf-8",
        timeout=PATIENCE,
        check=True,
    )
    results: Json = json.loads(done.stdout)
    return results


def _mode(era: str) -> str:
    # Left to negotiate, a client must arrive at the newer era by itself.
    return "legacy" if era == LEGACY else "auto"


def _http(corral: Corral) -> Json:
    server = corral.serve_http()
    return {"url": server.url, "headers": {"Authorization": f"Bearer {server.token}"}}


def _stdio(corral: Corral, serve: list[Argument]) -> Json:
    arguments = ["serve", *map(str, serve)]
    return {
        "command": str(corral.binary),
        "args": arguments,
        "env": corral.env,
        "cwd": str(corral.cwd),
    }


def _wire(result: BaseModel) -> Json:
    return result.model_dump(mode="json", by_alias=True, exclude_none=True)
