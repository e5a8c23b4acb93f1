"""A running server follows edits to its config, its plugins' files and its secrets."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.asker import Asker
from support.client import RpcError
from support.notices import LISTS, Subscription, list_changed
from support.questions import answered, call
from support.results import error, text
from support.waiting import wait_until
from support.web import Reply

TIME = {"plugins": {"time": {"source": "time"}}}


@pytest.fixture
def asker(corral, tmp_path):
    return Asker(corral, tmp_path)


@pytest.fixture
def component(tmp_path_factory, guest):
    """A copy of the plugin's file, which a test may change."""
    path = tmp_path_factory.mktemp("plugin") / "plugin.wasm"
    path.write_bytes(guest("asker").read_bytes())
    return path


def started(asker, *arguments):
    """A client whose plugin has loaded, so that there is a last good state."""
    client = asker.serve(*arguments)
    assert "asker_act" in client.tools()
    return client


def act(client):
    return client.call("asker_act", deed="x")


def test_clients_hear_of_a_plugin_that_comes_and_goes(asker, era, channel):
    client = started(asker, era, channel)
    subscription = Subscription(client, lists=LISTS)
    asker.configure(top=TIME)
    subscription.until(*map(list_changed, LISTS))
    assert "time_now" in client.tools()

    asker.configure()
    subscription.until(list_changed("tools"))
    with pytest.raises(RpcError, match="-32602"):
        client.call("time_now")


def test_a_first_config_is_noticed(corral, guest):
    client = corral.serve()
    assert "time_now" in client.tools()
    corral.configure({"plugins": {"echo": {"source": guest("echo")}}})
    assert list(client.tools()) == ["echo_echo"]


def test_a_revoked_grant_binds_the_very_next_call(asker, channel):
    client = asker.serve(channel=channel)
    for _ in range(5):
        asker.configure()
        text(act(client))
        asker.configure(allow={"write": []})
        assert "denied" in error(act(client))
    assert len(asker.deeds) == 5


def test_an_edit_in_place_that_keeps_the_size_binds_the_next_call(asker):
    config = asker.configure(tools=["act"])
    client = started(asker)
    config.write_text(config.read_text().replace('"act"', '"ask"'))
    with pytest.raises(RpcError, match="-32602"):
        act(client)


def test_a_revoked_grant_binds_a_reused_instance(asker):
    asker.configure(instance="reuse")
    client = asker.serve()
    text(act(client))
    asker.configure(instance="reuse", allow={"write": []})
    assert "denied" in error(act(client))


def test_a_revoked_grant_binds_a_call_that_awaited_approval(asker):
    asker.configure(approve="always")
    client = asker.serve()
    request = call("asker_act", deed="x")
    asked = client.request(*request)
    asker.configure(approve="always", allow={"write": []})
    assert "denied" in error(client.request(*answered(request, asked)))


def test_a_running_call_finishes_on_the_old_config(asker, era, web, stall):
    asker.configure(allow={"net": [web.url]})
    client = asker.serve(era)
    running = client.start_call("asker_wait", url=f"{web.url}/stall")
    assert stall.arrives()
    asker.save("# No plugins.\n")
    assert client.tools() == {}
    stall.release()
    assert text(running.result()) == "released"
    assert asker.deeds == ["released"]


def test_a_new_file_serves_new_calls_while_the_old_finishes(asker, guest, component, web, stall):
    asker.configure(source=component, allow={"net": [web.url]})
    client = started(asker)
    subscription = Subscription(client, lists=("tools",))
    running = client.start_call("asker_wait", url=f"{web.url}/stall")
    assert stall.arrives()

    component.write_bytes(guest("echo").read_bytes())
    subscription.until(list_changed("tools"))
    assert list(client.tools()) == ["asker_echo"]
    assert text(client.call("asker_echo", text="new")) == "new"
    stall.release()
    assert text(running.result()) == "released"


def test_the_file_of_a_source_is_followed_without_a_config(corral, guest, component):
    client = corral.serve(component)
    assert "plugin_act" in client.tools()
    component.write_bytes(guest("echo").read_bytes())
    client.notification(list_changed("tools"))
    assert list(client.tools()) == ["plugin_echo"]


def test_a_new_secret_is_sent(asker, web, tmp_path_factory):
    web.routes["/"] = Reply("hay")
    token = tmp_path_factory.mktemp("secret") / "token"
    token.write_text("first-token")
    secrets = {"token": {"file": token, "host": web.url, "header": "X-Token"}}
    asker.configure(allow={"net": [web.url]}, secrets=secrets)
    client = asker.serve()

    def sent():
        text(client.call("asker_fetch", url=web.url))
        return web.requests[-1].headers["x-token"]

    assert sent() == "first-token"
    token.write_text("second-token")
    wait_until(lambda: sent() == "second-token", "the old secret stayed")


@pytest.mark.parametrize(
    ("broken", "reason"),
    [("[plugins.asker\n", "toml:1"), ("colour = 1\n", "colour"), ("", "empty"), (None, "missing")],
)
def test_a_broken_config_leaves_the_last_good_one(asker, broken, reason):
    client = started(asker)
    config = asker.save(broken or "")
    if broken is None:
        config.unlink()
    text(act(client))
    client.transport.wait_for_stderr(reason)

    asker.configure(top=TIME)
    assert "time_now" in client.tools()


@pytest.mark.parametrize("broken", [b"<html>", b"", None])
def test_a_broken_file_leaves_the_last_good_code_under_the_current_grants(asker, component, broken):
    asker.configure(source=component)
    client = started(asker)
    if broken is None:
        component.unlink()
    else:
        component.write_bytes(broken)
    client.transport.wait_for_stderr("last good")
    text(act(client))

    asker.configure(source=component, allow={"write": []})
    assert "denied" in error(act(client))


def test_a_broken_table_leaves_the_last_good_one(asker):
    client = started(asker)
    asker.configure(allow={"read": [asker.desk / "absent"]}, top=TIME)
    text(act(client))
    client.transport.wait_for_stderr("absent")
    assert "time_now" in client.tools()


@pytest.mark.parametrize(
    ("allow", "table"),
    [
        ({"write": []}, {}),
        ({"hide": ["deeds"]}, {}),
        ({}, {"limits": {"rate": "1/day"}}),
        ({}, {"approve": "always"}),
        ({}, {"tool": {"act": {"approve": "always"}}}),
        ({}, {"tools": ["look"]}),
    ],
)
def test_a_broken_table_that_takes_something_away_leaves_the_plugin_out(asker, allow, table):
    client = started(asker)
    asker.configure(allow={"read": [asker.desk / "absent"], **allow}, **table)
    assert client.tools() == {}
    client.transport.wait_for_stderr("absent")

    asker.configure()
    text(act(client))


@pytest.mark.parametrize(
    "top", [{"memory_budget": "2GiB"}, {"audit": {"keep": 3}}, {"http": {"sessions": 9}}]
)
def test_the_log_says_what_needs_a_restart(asker, top):
    client = started(asker)
    asker.configure(top=top | TIME)
    assert "time_now" in client.tools()
    [key] = top
    assert key in client.transport.wait_for_stderr("restart")


def test_a_hundred_reloads_under_load_lose_no_call(asker, channel):
    limits = {"action_rate": "unlimited"}
    asker.configure(limits=limits)
    client = asker.serve(channel=channel)
    (asker.desk / "mark").write_text("seen")
    done = threading.Event()

    def load(worker):
        deeds = []
        while not done.is_set():
            deeds.append(f"{worker}-{len(deeds)}")
            assert text(client.call("asker_act", deed=deeds[-1], note=deeds[-1])) == deeds[-1]
        return deeds

    with ThreadPoolExecutor(4) as pool:
        workers = [pool.submit(load, worker) for worker in range(4)]
        try:
            for number in range(100):
                # Each config has a folder of its own, which shows that it was in force.
                read = [{"path": asker.desk, "as": f"/reload{number}"}]
                asker.configure(limits=limits, allow={"read": read})
                assert text(client.call("asker_look", paths=[f"/reload{number}/mark"])) == "seen"
        finally:
            done.set()
    sent = [deed for worker in workers for deed in worker.result()]
    assert len(sent) >= 100
    assert sorted(asker.deeds) == sorted(sent)
