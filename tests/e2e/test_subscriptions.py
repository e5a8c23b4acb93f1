"""Clients hear when a resource or a list changes."""

import contextlib

import pytest

from support.asker import Asker
from support.client import LEGACY, MODERN, RpcError
from support.notices import LISTS, UPDATED, Subscription, list_changed
from support.results import text

ONE, TWO, LAST = (f"asker://page/{name}" for name in ("one", "two", "last"))


@pytest.fixture
def asker(corral, tmp_path):
    return Asker(corral, tmp_path)


def heard_after(subscription, *uris):
    """What the plugin's announcement of `uris` brings. Needs a subscription to `LAST`."""
    heard = []
    # Notices may be merged and reordered, so only a second one shows that all have arrived.
    for batch in ([*uris, LAST], [LAST]):
        subscription.client.call("asker_announce", uris=batch)
        heard += subscription.until(LAST)
    return {item for item in heard if item != LAST}


def heard_from_files(subscription, visible):
    """What two more looks at the files bring, beside the changes to `visible` that mark them."""
    heard = []
    for _ in range(2):
        with visible.open("a") as file:
            file.write("more")
        heard += subscription.until(visible.as_uri())
    return set(heard) - {visible.as_uri()}


def test_only_subscribed_resources_notify(asker, era, channel):
    subscription = Subscription(asker.serve(era, channel), ONE, LAST)
    assert heard_after(subscription, ONE, TWO) == {ONE}


def test_an_ended_subscription_is_silent(asker, era, channel):
    client = asker.serve(era, channel)
    ended, kept = Subscription(client, ONE), Subscription(client, LAST)
    assert heard_after(kept, ONE) == {ONE}
    ended.end()
    # A cancellation has no reply, so it may still be on its way.
    heard_after(kept)
    assert heard_after(kept, ONE) == set()


def test_each_notice_names_its_stream(asker, channel):
    client = asker.serve(MODERN, channel)
    streams = {Subscription(client, ONE).stream.id for _ in range(2)}
    client.call("asker_announce", uris=[ONE])
    metas = [client.notification(UPDATED)["_meta"] for _ in streams]
    assert {meta["io.modelcontextprotocol/subscriptionId"] for meta in metas} == streams


def test_one_clients_call_notifies_the_others_that_subscribed(asker, corral, era):
    server = corral.serve_http()
    wants, wants_not = Subscription(server.client(era), ONE), Subscription(server.client(era), LAST)
    server.client(MODERN).call("asker_announce", uris=[ONE])
    assert wants.until(ONE) == [ONE]
    assert heard_after(wants_not) == set()


def test_no_plugin_announces_anothers_resource(asker, era):
    asker.configure(top={"plugins": {"memory": {"source": "memory", "allow": {"store": True}}}})
    client = asker.serve(era)
    entry = "memory://entry/hay"
    subscription = Subscription(client, entry, LAST)
    assert heard_after(subscription, entry) == set()

    client.call("memory_remember", name="hay", text="Hay is dear.")
    assert entry in subscription.until(entry)


def test_a_client_subscribes_to_at_most_a_thousand_uris(asker, era):
    client = asker.serve(era)
    uris = [f"asker://page/{number}" for number in range(1001)]
    if era == LEGACY:
        Subscription(client, *uris[:1000])
        with pytest.raises(RpcError, match=r"1,?000"):
            Subscription(client, uris[1000])
    else:
        client.start("subscriptions/listen", {"notifications": {"resourceSubscriptions": uris}})
        honoured = client.notification("notifications/subscriptions/acknowledged")["notifications"]
        assert honoured["resourceSubscriptions"] == uris[:1000]


def test_a_file_notifies_when_another_program_changes_it(corral, tmp_path, era, channel):
    note, draft = tmp_path / "día 1.md", tmp_path / "draft"
    note.write_text("first")
    client = corral.serve("files", "--read", tmp_path, era=era, channel=channel)
    uri = note.as_uri()
    subscription = Subscription(client, uri)

    with note.open("a") as file:
        file.write(", second")
    subscription.until(uri)
    assert client.read(uri)[0]["text"] == "first, second"

    draft.write_text("FIRST, SECOND")
    draft.replace(note)
    subscription.until(uri)
    assert client.read(uri)[0]["text"] == "FIRST, SECOND"

    note.unlink()
    subscription.until(uri)
    note.touch()
    assert subscription.until(uri) == [uri]


def test_a_file_that_cannot_be_read_never_notifies(corral, tmp_path, era):
    granted = tmp_path / "granted"
    granted.mkdir()
    visible, hidden, outside = granted / "notes", granted / ".env", tmp_path / "outside"
    for path in (visible, hidden, outside):
        path.write_text("first")
    (granted / "out").symlink_to(outside)
    (granted / "in").symlink_to(".env")
    client = corral.serve("files", "--read", granted, era=era)
    subscription = Subscription(client, visible.as_uri())
    uris = [path.as_uri() for path in (hidden, outside, granted / "out", granted / "in")]
    for uri in (*uris, f"{granted.as_uri()}/%2E%2E/outside"):
        # A refusal keeps the secret just as well.
        with contextlib.suppress(RpcError):
            Subscription(client, uri)

    for path in (hidden, outside):
        path.write_text("a second text")
    assert heard_from_files(subscription, visible) == set()


def test_a_file_stops_notifying_when_it_becomes_hidden(corral, tmp_path, era):
    def configure(**allow):
        files = {"source": "files", "allow": {"read": [tmp_path], **allow}}
        corral.configure({"plugins": {"files": files}})

    visible, diary = tmp_path / "notes", tmp_path / "diary"
    visible.touch()
    diary.touch()
    configure()
    client = corral.serve(era=era)
    subscription = Subscription(client, visible.as_uri(), diary.as_uri())
    configure(hide=["diary"])
    assert [resource["uri"] for resource in client.resources()] == [visible.as_uri()]
    heard_from_files(subscription, visible)

    diary.write_text("private")
    assert diary.as_uri() not in heard_from_files(subscription, visible)


def test_a_dynamic_plugin_changes_its_lists(asker, era, channel):
    asker.configure(allow={"dynamic": True})
    client = asker.serve(era, channel)
    assert "asker_gallop" not in client.tools()
    subscription = Subscription(client, lists=LISTS)

    (asker.desk / "extras").write_text("gallop\nnot a name\n")
    client.call("asker_relist")
    subscription.until(*map(list_changed, LISTS))
    assert "asker_gallop" in client.tools()
    assert not any(" " in name for name in client.tools())
    assert "asker_gallop" in client.prompts()
    assert text(client.call("asker_gallop")) == "extra gallop"
    assert client.prompt("asker_gallop")["messages"][0]["content"]["text"] == "extra gallop"

    (asker.desk / "extras").unlink()
    with pytest.raises(RpcError, match="-32602"):
        client.call("asker_gallop")
    assert asker.deeds == []


def test_added_tools_pass_the_same_gate(asker):
    (asker.desk / "extras").write_text("gallop\ntrot\n")
    asker.configure(allow={"dynamic": True}, tools=["gallop"], approve="always")
    client = asker.serve()
    assert list(client.tools()) == ["asker_gallop"]
    assert client.call("asker_gallop")["resultType"] == "input_required"


def test_without_the_grant_definitions_never_change(asker, era):
    client = asker.serve(era)
    before = client.tools(), client.prompts()
    subscription = Subscription(client, LAST, lists=LISTS)

    (asker.desk / "extras").write_text("gallop\n")
    client.call("asker_relist")
    assert heard_after(subscription) == {list_changed("resources")}
    assert (client.tools(), client.prompts()) == before
    with pytest.raises(RpcError, match="-32602"):
        client.call("asker_gallop")


def test_a_stream_carries_only_the_lists_that_it_asked_for(asker):
    asker.configure(allow={"dynamic": True})
    subscription = Subscription(asker.serve(), LAST, lists=("prompts",))
    subscription.client.call("asker_relist")
    assert heard_after(subscription) == {list_changed("prompts")}
