"""The bundled `memory` plugin."""

import re

import pytest

from support.client import RpcError
from support.notices import Subscription, list_changed
from support.results import error, text


@pytest.fixture
def memory(corral):
    return corral.serve("memory", "--store")


def remember(client, note, **arguments):
    return text(client.call("memory_remember", text=note, **arguments))


def search(client, **arguments):
    return text(client.call("memory_search", **arguments))


def names_in(reply):
    return re.findall(r"^## (\S+) \(", reply, re.MULTILINE)


def entry(client, name):
    return client.read(f"memory://entry/{name}")[0]["text"]


def test_its_tools_need_a_store(corral, memory):
    assert corral.serve("memory").tools() == {}
    hints = {name: tool["annotations"] for name, tool in memory.tools().items()}
    assert {name: hint["readOnlyHint"] for name, hint in hints.items()} == {
        "memory_remember": False,
        "memory_search": True,
        "memory_forget": False,
    }
    assert not any(hint["openWorldHint"] for hint in hints.values())


def test_an_entry_lasts_until_it_is_forgotten(corral, memory, era):
    assert search(memory) == "Nothing has been remembered yet."
    assert remember(memory, "Ada takes her tea black.") == "Remembered as ada-takes-her-tea-black."
    memory.close()

    later = corral.serve("memory", "--store", era=era)
    assert "Ada takes her tea black." in search(later, query="tea")
    forget = {"name": "ada-takes-her-tea-black"}
    assert "Ada takes her tea black." in text(later.call("memory_forget", **forget))
    assert names_in(search(later, query="tea")) == []
    assert "No entry is named" in error(later.call("memory_forget", **forget))


def test_nothing_is_overwritten_unasked(memory):
    remember(memory, "Espresso", name="Coffee order", tags=["Food"])
    taken = error(memory.call("memory_remember", text="Latte", name="coffee-order"))
    assert "Espresso" in taken
    assert "if_exists" in taken

    remember(memory, "No sugar", name="coffee-order", if_exists="append", tags=["ada"])
    assert entry(memory, "coffee-order") == "Espresso\nNo sugar"
    remember(memory, "Latte", name="COFFEE ORDER", if_exists="replace")
    assert "tags: ada, food)\nLatte\n" in search(memory)
    remember(memory, "Latte", name="coffee-order", if_exists="replace", tags=[])
    assert "tags" not in search(memory)


def test_a_repeated_call_adds_nothing(memory):
    assert remember(memory, "One fact") == "Remembered as one-fact."
    assert remember(memory, "One fact") == "Already remembered as one-fact."
    assert remember(memory, "One fact!") == "Remembered as one-fact-2."
    for _ in range(2):
        remember(memory, "More", name="one-fact", if_exists="append")
    assert entry(memory, "one-fact") == "One fact\nMore"


@pytest.mark.parametrize(
    ("arguments", "why"),
    [
        ({"text": " \n"}, "empty"),
        ({"text": "x" * 16_001}, "the most is 16000"),
        ({"text": "x", "name": "?!"}, "cannot be a name"),
        ({"text": "x", "name": "n" * 81}, "cannot be a name"),
        ({"text": "x", "tags": [str(n) for n in range(21)]}, "the most is 20"),
        ({"text": "x", "if_exists": "append"}, "needs the `name`"),
    ],
)
def test_a_bad_entry_is_refused(memory, arguments, why):
    assert why in error(memory.call("memory_remember", **arguments))
    assert search(memory) == "Nothing has been remembered yet."
    remember(memory, "x" * 16_000, name="n" * 80)


def test_search_ranks_and_ignores_case_and_accents(memory):
    remember(memory, "Zoë loves crème brûlée.", name="dessert", tags=["food"])
    remember(memory, "Zoe lives on Hauptstraße.", name="address")
    remember(memory, "Deployments happen on Fridays.", name="releases", tags=["work", "ops"])
    remember(memory, "来月は東京に行きます", name="trip", tags=["work"])

    def found(**arguments):
        return names_in(search(memory, **arguments))

    assert found(query="ZOE creme") == ["dessert", "address"]
    assert found(query="zoë hauptstrasse") == ["address", "dessert"]
    assert found(query="deploy friday") == ["releases"]
    assert found(query="東京") == ["trip"]
    assert found(query="dessert") == found(query="food") == ["dessert"]
    assert found(query="zoe", tags=["Food"]) == ["dessert"]
    assert found(tags=["work", "ops"]) == ["releases"]
    assert "No entry matches, out of 4" in search(memory, query="zebra")
    assert "has no words" in error(memory.call("memory_search", query="???"))


@pytest.mark.parametrize(("size", "pages"), [(10, [10, 2]), (6000, [3, 3, 3, 3])])
def test_search_pages_by_count_and_by_size(memory, size, pages):
    names = [f"n{n}" for n in range(12)]
    for name in names:
        remember(memory, "needle " + "x" * size, name=name)

    replies = [search(memory, query="needle")]
    while more := re.search(r"Continue with offset=(\d+)\.\]$", replies[-1]):
        replies.append(search(memory, query="needle", offset=int(more[1])))

    assert [len(names_in(reply)) for reply in replies] == pages
    assert sorted(name for reply in replies for name in names_in(reply)) == sorted(names)
    assert "smaller offset" in search(memory, query="needle", offset=12)


def test_entries_are_resources(memory):
    remember(memory, "Use tabs.\nAlways.", name="C# 規約")
    (template,) = memory.request("resources/templates/list")["resourceTemplates"]
    assert template["uriTemplate"] == "memory://entry/{name}"

    (listed,) = memory.resources()
    assert (listed["name"], listed["description"]) == ("c#-規約", "Use tabs.")
    (contents,) = memory.read(listed["uri"])
    assert (contents["text"], contents["mimeType"]) == ("Use tabs.\nAlways.", "text/markdown")
    with pytest.raises(RpcError, match="No entry is named"):
        entry(memory, "absent")


def test_subscribers_hear_of_each_change_and_of_no_repeat(corral, era):
    client = corral.serve("memory", "--store", era=era)
    tea, milk, listing = "memory://entry/tea", "memory://entry/milk", list_changed("resources")
    subscription = Subscription(client, tea, milk, lists=("resources",))
    remember(client, "Tea")
    subscription.until(tea, listing)

    remember(client, "Tea")
    remember(client, "Milk")
    assert tea not in subscription.until(milk, listing)

    remember(client, "Green", name="tea", if_exists="append")
    subscription.until(tea, listing)
    client.call("memory_forget", name="tea")
    subscription.until(tea, listing)


def test_more_entries_than_a_page_of_keys_are_listed_and_searched(corral):
    plugin = {"source": "memory", "allow": {"store": True}, "limits": {"action_rate": "unlimited"}}
    corral.configure({"plugins": {"memory": plugin}})
    memory = corral.serve()
    names = [f"n{n:04}" for n in range(1100)]
    # In halves, since only 1,024 calls may wait.
    for half in (names[::2], names[1::2]):
        for call in [memory.start_call("memory_remember", text="x", name=name) for name in half]:
            text(call.result())
    assert [resource["name"] for resource in memory.resources()] == names
    assert names_in(search(memory, query=names[-1])) == names[-1:]


def test_concurrent_calls_in_two_processes_lose_nothing(corral, memory):
    clients = [memory, corral.serve("memory", "--store")]
    lines = [f"the same six words start each: {n}" for n in range(30)]
    calls = [
        clients[n % 2].start_call("memory_remember", text=line, **arguments)
        for n, line in enumerate(lines)
        for arguments in ({}, {"name": "log", "if_exists": "append"})
    ]
    for call in calls:
        text(call.result())

    assert sorted(entry(memory, "log").splitlines()) == sorted(lines)
    others = [resource["name"] for resource in memory.resources() if resource["name"] != "log"]
    assert sorted(entry(memory, name) for name in others) == sorted(lines)


def test_forgetting_makes_room_in_a_full_store(corral):
    plugin = {"source": "memory", "allow": {"store": True}, "limits": {"store": "10KiB"}}
    corral.configure({"plugins": {"memory": plugin}})
    client = corral.serve()
    remember(client, "x" * 6000, name="a")
    assert "`store` limit" in error(client.call("memory_remember", text="y" * 6000, name="b"))
    text(client.call("memory_forget", name="a"))
    assert remember(client, "y" * 6000, name="b") == "Remembered as b."


def test_names_are_completed(memory):
    for name in ("green tea", "tea time", "coffee"):
        remember(memory, "A drink.", name=name)
    template = {"type": "ref/resource", "uri": "memory://entry/{name}"}
    params = {"ref": template, "argument": {"name": "name", "value": "Tea"}}
    completion = memory.request("completion/complete", params)["completion"]
    assert completion["values"] == ["tea-time", "green-tea"]
