"""Named API tokens, which the config keeps as hashes."""

import hashlib
import json
import tomllib

import pytest

from support.client import LEGACY, MODERN
from support.config import to_toml
from support.exchange import HttpError, message
from support.http import bearer, challenge
from support.issuer import Issuer, Team
from support.notices import UPDATED, Subscription, received
from support.results import text
from support.waiting import wait_until

LIST = message("tools/list")
BUDGET = "clerk://budget"


@pytest.fixture
def config(corral, guest):
    plugins = {
        "clerk": {"source": guest("clerk")},
        "keeper": {"source": guest("keeper"), "allow": {"store": True}},
    }
    return corral.configure(f"# The office.\n{to_toml({'plugins': plugins})}# The end.\n")


def add(corral, name, *options):
    """The token, which is all that goes to stdout, so that a script can capture it."""
    [token] = corral.run("token", "add", name, *options).stdout.split()
    return token


def whoami(client):
    return json.loads(text(client.call("clerk_whoami")))


def test_only_the_hash_is_kept(corral, config):
    token = add(corral, "ci", "--scope", "mcp", "--scope", "pay", "--group", "staff")
    assert len(token) >= 32
    assert add(corral, "other") != token
    assert tomllib.loads(config.read_text())["auth"]["tokens"]["ci"] == {
        "sha256": hashlib.sha256(token.encode()).hexdigest(),
        "scopes": ["mcp", "pay"],
        "groups": ["staff"],
    }

    corral.env["CORRAL_LOG"] = "trace"
    server = corral.serve_http()
    assert whoami(server.client(token=token))["user"] == "token:ci"
    server.close()
    assert token not in server.stderr
    files = [path for path in corral.home.rglob("*") if path.is_file()]
    assert [path for path in files if token.encode() in path.read_bytes()] == []


def test_adding_and_removing_keep_the_rest_of_the_config(corral, config):
    before = config.read_text()
    add(corral, "ci")
    add(corral, "bot")
    corral.run("token", "remove", "ci")
    after = config.read_text()
    assert set(before.splitlines()) <= set(after.splitlines())
    assert list(tomllib.loads(after)["auth"]["tokens"]) == ["bot"]


def test_the_list_shows_names_scopes_and_groups(corral, config):
    tokens = add(corral, "nightly", "--scope", "mcp", "--group", "staff"), add(corral, "bot")
    listed = corral.run("token", "list").stdout
    [line] = [line for line in listed.splitlines() if "nightly" in line]
    assert "mcp" in line
    assert "staff" in line
    assert "bot" in listed
    assert not any(token in listed for token in tokens)

    corral.run("token", "remove", "nightly")
    assert "nightly" not in corral.run("token", "list").stdout


@pytest.mark.parametrize("arguments", [("add", "nightly"), ("remove", "daily"), ("add", "")])
def test_a_mistake_changes_nothing(corral, config, arguments):
    add(corral, "nightly")
    before = config.read_text()
    run = corral.run("token", *arguments, code=None)
    assert run.code != 0
    assert arguments[1] in run.stderr
    assert (run.stdout, config.read_text()) == ("", before)


def test_only_the_token_itself_is_accepted(corral, config, era):
    token = add(corral, "ci", "--scope", "mcp")
    server = corral.serve_http()
    caller = whoami(server.client(era, token=token))
    assert (caller["user"], caller["scopes"]) == ("token:ci", ["mcp"])
    for wrong in (token[:-1], f"{token}0", hashlib.sha256(token.encode()).hexdigest(), "ci"):
        refused = server.post(LIST, bearer(wrong))
        assert (refused.status, challenge(refused)["error"]) == (401, "invalid_token")
    assert server.status(LIST) == 401


def test_tokens_follow_the_rules_beside_an_issuer_and_work_while_it_is_down(corral, guest, web):
    team = Team(corral, Issuer(web))
    team.issuer.down = True
    clerk = {"source": guest("clerk"), "access": {"groups": ["staff"]}}
    team.configure({"clerk": clerk}, {"scopes": ["mcp"]})
    member = add(corral, "member", "--scope", "mcp", "--group", "staff")
    outsider, unscoped = add(corral, "outsider", "--scope", "mcp"), add(corral, "unscoped")

    assert "clerk_whoami" in team.server.client(token=member).tools()
    assert team.server.client(token=outsider).tools() == {}
    assert team.server.status(LIST, bearer(unscoped)) == 403


def test_adding_and_removing_bind_the_next_request(corral, config, era):
    first = add(corral, "first")
    server = corral.serve_http()
    leaver = server.client(era, token=first)
    stayer = server.client(era, token=add(corral, "second"))

    corral.run("token", "remove", "first")
    with pytest.raises(HttpError, match="401"):
        leaver.tools()
    assert stayer.tools()


def test_removing_the_last_token_leaves_the_server_shut(corral, config):
    token = add(corral, "only")
    server = corral.serve_http()
    corral.run("token", "remove", "only")
    assert (server.status(LIST, bearer(token)), server.status(LIST)) == (401, 401)
    assert "auth" in tomllib.loads(config.read_text())


def test_removing_a_token_silences_its_subscriptions(corral, config, tmp_path):
    watched = tmp_path / "watched"
    watched.touch()
    corral.configure({"plugins": {"files": {"source": "files", "allow": {"read": [tmp_path]}}}})
    gone, kept = add(corral, "gone"), add(corral, "kept")
    server = corral.serve_http()
    older, newer, control = (
        Subscription(server.client(era, token=token), watched.as_uri())
        for era, token in ((LEGACY, gone), (MODERN, gone), (LEGACY, kept))
    )

    corral.run("token", "remove", "gone")
    wait_until(newer.stream.reply.done, "the stream outlived its token")
    for size in (1, 2):
        watched.write_text("x" * size)
        control.until(watched.as_uri())
    assert received(older.client, UPDATED) == []


def test_a_replaced_token_keeps_its_users_data_and_the_old_one_hears_nothing(corral, config):
    old = add(corral, "ci")
    server = corral.serve_http()
    before = Subscription(server.client(LEGACY, token=old), BUDGET)
    text(before.client.call("keeper_set", key="feed", value="hay"))

    corral.run("token", "remove", "ci")
    after = Subscription(server.client(token=add(corral, "ci")), BUDGET)
    assert text(after.client.call("keeper_get", key="feed")) == '"hay"'
    assert server.status(LIST, bearer(old)) == 401
    for _ in range(2):
        after.client.call("clerk_announce", uris=[BUDGET])
        after.until(BUDGET)
    assert received(before.client, UPDATED) == []


def test_the_operator_hears_that_no_user_is_left(corral):
    corral.run("token", "add", "only")
    assert "nobody can connect" in corral.run("token", "remove", "only").stderr
    server = corral.serve_http()
    assert server.close() == 0
    assert "nobody can connect" in server.stderr
