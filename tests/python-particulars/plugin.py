"""Uses what is particular to Python, and what the behaviour plugin leaves out."""

import asyncio
import importlib
import importlib.metadata
import importlib.resources
import os
import pkgutil
import random
import secrets
import sys
import uuid
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path
from typing import Any, Literal
from zoneinfo import ZoneInfo

import corral
import httpx
import requests

plugin = corral.Plugin("particulars", permissions=[corral.Permission("net", "To fetch pages.")])
sizes = plugin.setting("sizes", list[int], "Some numbers.", default=[1])
label = plugin.setting("label", str, "A text.", default=None)
unseeded = random.Random()
seeded = random.Random(7)
session = requests.Session()


@dataclass
class Event:
    name: str
    day: date


@plugin.tool
def convert_time(text: str, zone: str) -> str:
    return datetime.strptime(text, "%d %b %Y %H:%M %z").astimezone(ZoneInfo(zone)).isoformat()


@plugin.tool
def encode(text: str, codec: str) -> str:
    return text.encode(codec).hex()


@plugin.tool
def import_late(module: str, attribute: str) -> str:
    return str(getattr(importlib.import_module(module), attribute))


@plugin.tool
def package_data() -> dict[str, Any]:
    folder = importlib.resources.files("shelf")
    return {
        "resources": folder.joinpath("data.txt").read_text(),
        "listed": sorted(entry.name for entry in folder.iterdir()),
        "pkgutil": (pkgutil.get_data("shelf", "data.txt") or b"").decode(),
        "path": (Path(__file__).resolve().parent / "shelf" / "data.txt").read_text(),
        "version": importlib.metadata.version("requests"),
    }


@plugin.tool
def random_values() -> dict[str, Any]:
    return {
        "module": random.random(),
        "instance": unseeded.random(),
        "uuid": uuid.uuid4(),
        "secret": secrets.token_hex(),
        "seeded": seeded.random(),
    }


@plugin.tool
async def race() -> str:
    finished = []

    async def runner(name: str, seconds: float) -> None:
        await asyncio.sleep(seconds)
        finished.append(await asyncio.to_thread(str.upper, name))

    await asyncio.gather(runner("slow", 0.3), runner("fast", 0.01))
    return " ".join(finished)


@plugin.tool
def run_loop() -> str:
    return asyncio.run(race())


@plugin.tool
def post(library: Literal["requests", "httpx"], url: str, timeout: float = 20) -> dict[str, Any]:
    reply: requests.Response | httpx.Response
    try:
        if library == "requests":
            reply = session.post(url, json={"a": "é"}, timeout=timeout)
        else:
            reply = httpx.post(url, json={"a": "é"}, timeout=timeout, follow_redirects=True)
    except (requests.Timeout, httpx.TimeoutException):
        return {"timed_out": True}
    return {"status": reply.status_code, "json": reply.json()}


@plugin.tool
async def get_together(urls: list[str]) -> str:
    async with httpx.AsyncClient(timeout=20) as client:
        return " ".join(reply.text for reply in await asyncio.gather(*map(client.get, urls)))


@plugin.tool
def misbehave(how: Literal["exit", "wrong_type", "surrogate"]) -> Any:
    if how == "exit":
        sys.exit("leaving")
    text: Any = 5
    return corral.Text(text) if how == "wrong_type" else "a\ud800"


@plugin.tool
def every_content() -> corral.ToolResult:
    hints = corral.Annotations(audience=["user"], priority=1)
    content = [
        corral.Text("hello", annotations=hints),
        corral.Audio(b"\0", "audio/wav"),
        corral.Resource("events://2027-01-02", "day"),
        corral.Contents("events://2027-01-02", "body"),
    ]
    return corral.ToolResult(content, structured={"ok": True})


@plugin.tool
def keep(events: list[Event]) -> list[Event]:
    kept = corral.Bucket("events", Event)
    kept.set_many({event.name: event for event in events})
    del kept[events[0].name]
    corral.Bucket("counts", int).increment("kept", len(kept))
    return list(kept.get_many(kept).values())


@plugin.tool
def surroundings() -> dict[str, Any]:
    return {
        "sizes": sizes.get(),
        "label": label.get(),
        "folders": corral.folders(),
        "environment": os.environ,
    }


@plugin.resource("events://{day}{?limit}")
def events_on(day: date, limit: int = 1) -> list[Event]:
    return [Event("party", day)] * limit


@plugin.resource_list
def days(cursor: str | None) -> corral.ResourcePage:
    day = cursor or "2027-01-01"
    return corral.ResourcePage(
        [corral.Resource(f"events://{day}", day)], None if cursor else "2027-01-02"
    )
