"""Two users of one server cannot see each other's data."""

import json
import re

import pytest

from support import audit
from support.client import LEGACY, MODERN, RpcError
from support.http import SESSION, bearer
from support.notices import UPDATED, Subscription, list_changed, received
from support.probe import step
from support.questions import ANSWERS_ALL, agreeably, answered, call, refusal
from support.results import error, text
from support.waiting import wait_until
from support.web import Reply

WITH_TASKS = ANSWERS_ALL | {"extensions": {"io.modelcontextprotocol/tasks": {}}}


@pytest.fixture
def serve(team, guest, tmp_path):
    """Configures one plugin, and gives clients of Alice's and Bob's."""

    def serve(name, era=MODERN, capabilities=None, **table):
        source = name if name in ("files", "memory") else guest(name)
        if name == "asker":
            desk = {"write": [{"path": tmp_path, "as": "/desk"}]}
            table["allow"] = desk | table.get("allow", {})
        team.configure({name: {"source": source, **table}})
        return team.join("alice", era, capabilities), team.join("bob", era, capabilities)

    return serve


def folder_name(issuer, escaped_subject):
    # Only `https://` is left out of a name.
    return f"{escaped_subject}@{issuer.url.replace(':', '=3a').replace('/', '=2f')}"


def test_the_plugin_and_the_audit_log_are_told_who_calls(serve, team, corral, era):
    serve("clerk")
    for subject, scopes in (("alice", ["mcp", "pay"]), ("bob", [])):
        client = team.join(subject, era, scopes=scopes)
        forged = {"name": "clerk_whoami", "_meta": {"user": "root", "scopes": ["all"]}}
        caller = json.loads(text(client.request("tools/call", forged)))
        user = f"{team.issuer.url}#{subject}"
        assert (caller["user"], sorted(caller["scopes"])) == (user, scopes)
        assert audit.event(corral, name="clerk_whoami", user_id=user)["result"] == "success"
    shown = corral.run("audit", "--json", "--user", user).stdout.splitlines()
    assert {json.loads(line)["user_id"] for line in shown} == {user}


def test_anothers_session_does_not_exist(serve, team):
    alice, bob = serve("clerk", LEGACY)
    session = {SESSION: alice.transport.session, "MCP-Protocol-Version": LEGACY}
    ping = b'{"jsonrpc":"2.0","id":99,"method":"ping"}'
    for verb, body in (("POST", ping), ("GET", None), ("DELETE", None)):
        refused = team.server.exchange(verb, session | bearer(bob.transport.token), body)
        assert refused.status == 404, verb

    renewed = bearer(team.issuer.token("alice", jti="renewed"))
    assert team.server.exchange("POST", session | renewed, ping).status == 200
    assert alice.tools()


def test_each_user_has_a_store(serve, team, corral, era):
    alice, bob = serve("keeper", era, allow={"store": True}, limits={"store": "4KiB"})
    for client, value in ((alice, "a" * 3000), (bob, "b" * 3000)):
        assert text(client.call("keeper_keys")) == "[]"
        text(client.call("keeper_set", key="feed", value=value))
    text(bob.call("keeper_delete", key="feed"))

    assert json.loads(text(team.join("alice").call("keeper_get", key="feed"))) == "a" * 3000
    for stranger in (bob, team.join("Alice"), team.join("alice "), team.join("alice\0")):
        assert text(stranger.call("keeper_keys")) == "[]"


def test_no_subject_passes_for_the_operator_or_an_api_token(team, corral, guest):
    team.configure({"keeper": {"source": guest("keeper"), "allow": {"store": True}}})
    token = corral.run("token", "add", "ci").stdout.strip()
    for owner in (corral.serve(), team.server.client(token=token)):
        assert text(owner.call("keeper_increment", key="n")) == "1"
    for subject in ("local", "token:ci", "ci"):
        assert text(team.join(subject).call("keeper_keys")) == "[]"


def test_memories_are_private_by_every_route(serve, era):
    alice, bob = serve("memory", era, allow={"store": True})
    text(alice.call("memory_remember", name="diary", text="I hid the oats."))
    template = {"type": "ref/resource", "uri": "memory://entry/{name}"}
    for telltale, request in (
        ("oats", call("memory_search")),
        ("oats", ("resources/read", {"uri": "memory://entry/diary"})),
        ("diary", ("resources/list", {})),
        (
            "diary",
            ("completion/complete", {"ref": template, "argument": {"name": "name", "value": ""}}),
        ),
    ):
        assert telltale in json.dumps(alice.request(*request))
        assert telltale not in json.dumps(bob.start(*request).reply.result())


def test_each_user_has_a_reused_instance(serve, team, era):
    alice, bob = serve("unruly", era, instance="reuse")
    callers = (alice, alice, bob, team.join("alice", era), bob)
    assert [int(text(client.call("unruly_count_calls"))) for client in callers] == [1, 2, 1, 3, 2]


def test_a_reused_instance_loses_the_files_that_its_user_does(team, guest, tmp_path):
    (tmp_path / "pay").write_text("classified")
    rules = {(tmp_path / "pay").as_uri(): {"access": {"groups": ["hr"]}}}
    files = {"source": "files", "instance": "reuse", "allow": {"read": [tmp_path]}}
    team.configure({"files": files | {"resource": rules}})
    assert "classified" in text(team.join("alice", groups=["hr"]).call("files_read", path="pay"))
    assert "classified" not in error(team.join("alice").call("files_read", path="pay"))


def test_each_user_has_a_rate(serve, team, era):
    alice, bob = serve("clerk", era, limits={"rate": "1/day"})
    text(alice.call("clerk_payroll"))
    for client in (alice, team.join("alice", era, jti="another token")):
        assert "rate" in error(client.call("clerk_payroll"))
    assert text(bob.call("clerk_payroll")) == "paid"


def test_anothers_task_does_not_exist(serve, web, stall):
    alice, bob = serve("asker", MODERN, WITH_TASKS, allow={"net": [web.url]})
    task = alice.call("asker_wait", url=f"{web.url}/stall", then_ask=True)["taskId"]
    stall.release()

    def wait_for(field):
        return wait_until(lambda: alice.request("tasks/get", {"taskId": task}).get(field), field)

    [(name, question)] = wait_for("inputRequests").items()
    forged = {"inputResponses": {name: {"action": "accept", "content": {"name": "Bob"}}}}
    for method in ("tasks/get", "tasks/update", "tasks/cancel"):
        anothers = refusal(bob, (method, {"taskId": task, **forged}))
        unknown = refusal(bob, (method, {"taskId": "made-up", **forged}))
        assert anothers == unknown.replace("made-up", task)

    alice.request("tasks/update", {"taskId": task, "inputResponses": {name: agreeably(question)}})
    assert text(wait_for("result")) == "Hello, Ada."
    assert "-32602" in refusal(bob, ("tasks/get", {"taskId": task}))


@pytest.mark.parametrize(
    ("approve", "request_"),
    [("never", call("asker_greet")), ("always", call("asker_act", deed="x"))],
    ids=["question", "approval"],
)
def test_sealed_state_works_only_for_its_user(serve, team, tmp_path, approve, request_):
    alice, bob = serve("asker", MODERN, ANSWERS_ALL, approve=approve)
    second_round = answered(request_, alice.request(*request_))
    with pytest.raises(RpcError, match="-32602"):
        bob.request(*second_round)
    assert not (tmp_path / "deeds").exists()

    text(team.join("alice", MODERN, ANSWERS_ALL, jti="renewed").request(*second_round))
    assert len((tmp_path / "deeds").read_text().splitlines()) == 1
    approver = audit.event(team.corral, method="tools/call", result="success").get("approved_by")
    assert approver == (team.issuer.user("alice") if approve == "always" else None)


def test_an_announced_change_reaches_only_the_user_who_made_it(serve, team, era):
    page, last = "asker://page/one", "asker://page/last"
    alice, bob = (Subscription(it, page, last, lists=("resources",)) for it in serve("asker", era))
    elsewhere = team.join("alice")
    elsewhere.call("asker_announce", uris=[page])
    elsewhere.call("asker_relist")
    alice.until(page, list_changed("resources"))

    for _ in range(2):
        bob.client.call("asker_announce", uris=[last])
        assert bob.until(last) == [last]


def test_no_result_is_marked_as_publicly_cacheable(serve, corral):
    alice, _ = serve("asker")
    motto = {"uri": "asker://motto"}
    assert corral.serve(era=MODERN).request("resources/read", motto)["cacheScope"] == "public"
    assert alice.request("resources/read", motto)["cacheScope"] == "private"
    for kind in ("tools", "prompts", "resources", "resources/templates"):
        assert alice.request(f"{kind}/list")["cacheScope"] == "private"


@pytest.fixture
def homes(tmp_path):
    (tmp_path / "homes").mkdir()
    return tmp_path / "homes"


@pytest.fixture
def own_folder(homes):
    return {"write": [{"path": homes / "{user}", "as": "/home"}]}


def test_each_user_has_a_folder(serve, team, homes, own_folder, era):
    alice, bob = serve("files", era, allow=own_folder)
    text(alice.call("files_write", path="/home/diary", content="I hid the oats."))
    hers = homes / folder_name(team.issuer, "alice")
    assert (hers / "diary").read_text() == "I hid the oats."
    assert "oats" in alice.read("file:///home/diary")[0]["text"]
    assert "diary" in json.dumps(alice.resources())

    assert "diary" not in text(bob.call("files_list")) + json.dumps(bob.resources())
    (homes / folder_name(team.issuer, "bob") / "link").symlink_to(f"../{hers.name}")
    for path in ("/home/diary", f"/home/../{hers.name}/diary", hers / "diary", "/home/link/diary"):
        assert "oats" not in error(bob.call("files_read", path=str(path)))
        assert "oats" not in refusal(bob, ("resources/read", {"uri": f"file://{path}"}))


def test_a_folder_without_as_is_seen_at_its_own_path(serve, team, homes):
    alice, bob = serve("files", allow={"write": [homes / "{user}"]})
    diary = homes / folder_name(team.issuer, "alice") / "diary"
    text(alice.call("files_write", path=str(diary), content="I hid the oats."))
    [listed] = alice.resources()
    for uri in (listed["uri"], diary.as_uri()):
        assert "oats" in alice.read(uri)[0]["text"]
    assert "oats" not in error(bob.call("files_read", path=str(diary)))
    assert "oats" not in refusal(bob, ("resources/read", {"uri": diary.as_uri()}))


def test_a_subscriber_hears_only_of_their_own_folder(serve, team, homes, own_folder, era):
    diary, last = "file:///home/diary", "file:///home/last"
    clients = serve("files", era, allow=own_folder)
    for client in clients:
        text(client.call("files_list"))
    alice, bob = (Subscription(client, diary, last) for client in clients)

    (homes / folder_name(team.issuer, "alice") / "diary").write_text("I hid the oats.")
    alice.until(diary)
    for size in (1, 2):
        (homes / folder_name(team.issuer, "bob") / "last").write_text("x" * size)
        assert bob.until(last) == [last]
    assert last not in [params["uri"] for params in received(alice.client, UPDATED)]


def test_no_subject_leaves_its_folder_or_shares_one(team, corral, homes, own_folder, tmp_path):
    team.configure({"files": {"source": "files", "allow": own_folder}})
    escaped = {
        "bob": "bob",
        "Bob": "=42ob",
        "=42ob": "=3d42ob",
        "b.o-b_1": "b.o-b_1",
        ".": "=2e",
        "..": "=2e=2e",
        "bob.": "bob=2e",
        "/bob": "=2fbob",
        "a\\bob": "a=5cbob",
        "bob\0": "bob=00",
        "böb": "b=c3=b6b",
        "bob@example.com": "bob=40example.com",
        "token+ci": "token=2bci",
        "{user}": "=7buser=7d",
    }
    long = ["x" * 254, "x" * 254 + "y", "/" * 100]
    subjects = [*escaped, *long, "../bob", "bob/../../bob", "local"]
    token = corral.run("token", "add", "ci").stdout.strip()
    clients = {subject: team.join(subject) for subject in subjects}
    clients |= {"the token": team.server.client(token=token), "the operator": corral.serve()}
    for who, client in clients.items():
        text(client.call("files_write", path="/home/owner", content=json.dumps(who)))

    marks = {json.loads(path.read_text()): path.parent for path in tmp_path.rglob("owner")}
    assert set(marks) == set(clients)
    assert {folder.parent for folder in marks.values()} == {homes}
    names = {who: folder.name for who, folder in marks.items()}
    assert len({name.lower() for name in names.values()}) == len(clients)
    for subject, part in escaped.items():
        assert names[subject] == folder_name(team.issuer, part)
    for subject in long:
        assert re.fullmatch(r"sha256\+[0-9a-f]{64}", names[subject])
    assert (names["the token"], names["the operator"]) == ("token+ci", "local")


@pytest.fixture
def vault(team, guest, web, tmp_path):
    """Saves Alice's and Bob's secrets inside a granted folder, and gives any user's file."""
    web.routes["/"] = Reply("oats")
    (tmp_path / "keys").mkdir()
    (tmp_path / "menu").write_text("oats")

    def file(subject):
        return tmp_path / "keys" / f"{folder_name(team.issuer, subject)}.txt"

    for subject in ("alice", "bob"):
        file(subject).write_text(f"sesame-of-{subject}\n")
    secret = {"file": tmp_path / "keys" / "{user}.txt", "host": web.url, "header": "X-Key"}
    allow = {"net": [web.url], "write": [tmp_path]}
    holder = {"source": guest("prober"), "allow": allow, "secrets": {"key": secret}}
    team.configure({"holder": holder, "other": {"source": guest("prober"), "allow": allow}})
    return file


def key_sent_for(client, web):
    text(client.call("holder_act", **step("follow", url=web.url)))
    return web.requests[-1].headers["x-key"]


def test_each_users_own_secret_is_sent_and_logged_nowhere(vault, team, corral, web, era):
    corral.env["CORRAL_LOG"] = "trace"
    clients = {subject: team.join(subject, era) for subject in ("alice", "bob")}
    for subject in ("alice", "bob", "alice"):
        assert key_sent_for(clients[subject], web) == f"sesame-of-{subject}"

    web.routes["/echo"] = lambda request: Reply(f"got {request.headers['x-key']}")
    echoed = step("tell", by="reversing", action=step("follow", url=f"{web.url}/echo"))
    assert text(clients["bob"].call("holder_act", **echoed))[::-1].startswith("got ***")
    team.server.close()
    assert "sesame" not in team.server.stderr + json.dumps(audit.events(corral))


def test_no_plugin_reaches_any_users_secret_file(vault, team, tmp_path):
    alice = team.join("alice")
    assert text(alice.call("holder_act", **step("read", path=tmp_path / "menu"))) == "oats"
    vault("carol").write_text("sesame-of-carol")
    (tmp_path / "link").symlink_to(vault("bob").relative_to(tmp_path))
    for tool in ("holder_act", "other_act"):
        for path in (vault("alice"), vault("bob"), vault("carol"), tmp_path / "link"):
            error(alice.call(tool, **step("read", path=path)))
        for path in (vault("bob"), vault("dave")):
            error(alice.call(tool, **step("write", path=path)))
        error(alice.call(tool, **step("rename", path=tmp_path / "keys", to=tmp_path / "moved")))
    assert vault("bob").read_text() == "sesame-of-bob\n"
    assert not vault("dave").exists()


def test_a_user_without_a_secret_file_lacks_the_plugin_until_it_is_made(vault, team, web):
    carol = team.join("carol")
    assert {name.partition("_")[0] for name in carol.tools()} == {"other"}
    refusal(carol, call("holder_act", **step("follow", url=web.url)))
    assert web.requests == []
    team.server.wait_for_stderr(vault("carol").name)
    assert key_sent_for(team.join("alice"), web) == "sesame-of-alice"

    vault("carol").write_text("sesame-of-carol")
    wait_until(lambda: "holder_act" in carol.tools(), "the new file was never read")
    assert key_sent_for(carol, web) == "sesame-of-carol"


def test_a_changed_or_deleted_secret_file_is_followed(vault, team, web):
    alice, bob = team.join("alice"), team.join("bob")
    assert key_sent_for(alice, web) == "sesame-of-alice"
    vault("alice").write_text("a-newer-sesame")
    wait_until(lambda: key_sent_for(alice, web) == "a-newer-sesame", "the old value stayed", 0.2)
    vault("alice").unlink()
    wait_until(lambda: "holder_act" not in alice.tools(), "the plugin outlasted its secret")
    assert key_sent_for(bob, web) == "sesame-of-bob"


def test_an_exposed_secret_is_the_callers_own(vault, serve, tmp_path):
    secret = {"file": tmp_path / "keys" / "{user}.txt", "expose": "KEY"}
    clients = serve("prober", instance="reuse", secrets={"key": secret})
    unmasked = step("tell", by="reversing", action=step("environment"))
    seen = [text(client.call("prober_act", **unmasked))[::-1] for client in clients]
    assert seen == ["KEY=sesame-of-alice", "KEY=sesame-of-bob"]
