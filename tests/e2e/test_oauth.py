"""Corral as an OAuth resource server: its metadata, the tokens it accepts, and their keys."""

import base64
import hashlib
import hmac
import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from support.client import LEGACY, MODERN
from support.exchange import HttpError, call, message
from support.http import bearer, challenge
from support.issuer import AUDIENCE, Issuer, Team, key
from support.notices import Subscription, received
from support.results import text
from support.waiting import wait_until
from support.web import Reply

LIST = message("tools/list")
METADATA = "/.well-known/oauth-protected-resource/mcp"
DISCOVERY = "/.well-known/openid-configuration"


@pytest.fixture
def issuer(web_server):
    return Issuer(web_server())


@pytest.fixture
def clerk(guest):
    return {"clerk": {"source": guest("clerk")}}


@pytest.fixture
def team(corral, issuer, clerk):
    team = Team(corral, issuer)
    team.configure(clerk)
    return team


def status(team, token):
    return team.server.status(LIST, bearer(token))


def get(server, path):
    return server.exchange("GET", {}, path=path)


def whoami(client):
    return json.loads(text(client.call("clerk_whoami")))


def encoded(part):
    raw = part if isinstance(part, bytes) else json.dumps(part).encode()
    return base64.urlsafe_b64encode(raw).decode().rstrip("=")


def test_the_metadata_is_public_and_leads_to_the_issuer(corral, issuer, clerk):
    clerk["clerk"]["tool"] = {"payroll": {"access": {"scopes": ["payroll"]}}}
    corral.configure({"auth": {"issuer": issuer.url, "scopes": ["mcp"]}, "plugins": clerk})
    server = corral.serve_http()

    response = get(server, METADATA)
    assert response.status == 200
    assert response.header("Content-Type").startswith("application/json")
    metadata = response.reply()
    assert metadata["resource"] == server.url
    assert metadata["authorization_servers"] == [issuer.url]
    assert set(metadata["scopes_supported"]) == {"mcp", "payroll"}

    assert server.status(LIST, bearer(issuer.token(scopes=["mcp"], aud=server.url))) == 200
    assert server.status(LIST, bearer(issuer.token(scopes=["mcp"]))) == 401


def test_there_is_no_metadata_without_auth(corral, guest):
    assert get(corral.serve_http(guest("clerk")), METADATA).status == 404


def test_a_request_without_a_token_is_told_where_to_get_one(team, clerk):
    team.configure(clerk, {"scopes": ["mcp"], "ask_for": ["mcp", "extra"]})
    server = team.server
    for refused in (server.post(LIST), server.exchange("GET", {}), server.exchange("DELETE", {})):
        assert refused.status == 401
        parameters = challenge(refused)
        assert parameters["resource_metadata"] == f"http://{server.address}{METADATA}"
        assert set(parameters["scope"].split()) == {"mcp", "extra"}
        assert "error" not in parameters


def test_a_bad_token_gets_401_and_runs_nothing(team, issuer, guest, tmp_path):
    signer = key("rsa", "RS256")
    issuer.keys = [signer]
    team.configure({"unruly": {"source": guest("unruly"), "allow": {"write": [tmp_path]}}})
    write = call("unruly_write_file", path=str(tmp_path / "made"), text="")
    now, good = int(time.time()), issuer.token()
    header, claims, signature = good.split(".")
    public = signer.private.public_key().public_bytes(
        Encoding.PEM, PublicFormat.SubjectPublicKeyInfo
    )
    symmetric = f"{encoded({'alg': 'HS256', 'kid': signer.id})}.{claims}"
    keyed_by_public = encoded(hmac.digest(public, symmetric.encode(), hashlib.sha256))
    bad = {
        "expired": issuer.token(exp=now - 60),
        "not yet valid": issuer.token(nbf=now + 600),
        "unsigned": f"{encoded({'alg': 'none', 'kid': signer.id})}.{claims}.",
        "unsigned, with no key id": f"{encoded({'alg': 'none'})}.{claims}.",
        "no signature": f"{header}.{claims}.",
        "altered": f"{header}.{encoded(issuer.claims('root'))}.{signature}",
        "HS256 with the public key": f"{symmetric}.{keyed_by_public}",
        "another key with its id": issuer.token(signer=replace(key("other", "RS256"), id="rsa")),
        "another kind of key with its id": issuer.token(signer=replace(key("first"), id="rsa")),
        "another audience": issuer.token(aud="https://other.example.com/mcp"),
        "a longer audience": issuer.token(aud=f"{AUDIENCE}/more"),
        "an empty audience": issuer.token(aud=[]),
        "another issuer": issuer.token(iss=f"{issuer.url}/other"),
        "no iss": issuer.token(iss=None),
        "no aud": issuer.token(aud=None),
        "no exp": issuer.token(exp=None),
        "no sub": issuer.token(sub=None),
        "an empty sub": issuer.token(sub=""),
        "a sub longer than OpenID allows": issuer.token(sub="x" * 256),
        "exp in words": issuer.token(exp="never"),
        "nbf in words": issuer.token(nbf="tomorrow"),
        "not a JWT": "a.b.c",
    }
    refusals = {why: team.server.post(write, bearer(token)) for why, token in bad.items()}
    assert {why: it.status for why, it in refusals.items() if it.status != 401} == {}
    for refused in refusals.values():
        assert challenge(refused)["error"] == "invalid_token"
        assert "resource_metadata" in challenge(refused)
    in_query = team.server.exchange("POST", {}, b"{}", f"/mcp?access_token={good}")
    assert in_query.status == 401
    assert not (tmp_path / "made").exists()

    text(team.server.post(write, bearer(good)).reply()["result"])
    assert (tmp_path / "made").exists()


def test_the_audience_may_be_one_of_several_and_the_issuers_clock_ahead(team, issuer):
    assert status(team, issuer.token(aud=["https://other.example.com", AUDIENCE])) == 200
    assert status(team, issuer.token(nbf=int(time.time()) + 5)) == 200


def test_a_token_that_was_accepted_still_expires_and_its_subscriptions_go_quiet(team, issuer):
    budget = "clerk://budget"
    lasting = Subscription(team.join("alice"), budget)
    lasting.client.tools()
    # Of the 10 seconds by which clocks may differ, five are left.
    token = issuer.token("alice", exp=int(time.time()) - 5)
    older, newer = (
        Subscription(team.server.client(e, token=token), budget) for e in (LEGACY, MODERN)
    )

    wait_until(newer.stream.reply.done, "the stream outlived its token")
    wait_until(lambda: status(team, token) == 401, "the token never expired")
    for _ in range(2):
        lasting.client.call("clerk_announce", uris=[budget])
        lasting.until(budget)
    assert received(older.client, "notifications/resources/updated") == []


def test_a_missing_scope_gets_403_that_names_the_scopes(team, issuer, clerk):
    team.configure(clerk, {"scopes": ["mcp", "team"]})
    for scopes in ([], ["mcp"], ["MCP", "team"], ["mcp:read", "team"]):
        refused = team.server.post(LIST, bearer(issuer.token(scopes=scopes)))
        assert refused.status == 403, scopes
        parameters = challenge(refused)
        assert parameters["error"] == "insufficient_scope"
        assert {"mcp", "team"} <= set(parameters["scope"].split())
        assert "resource_metadata" in parameters

    for claim in ({"scope": "team mcp"}, {"scp": "mcp team"}, {"scp": ["mcp", "team"]}):
        assert sorted(whoami(team.join("alice", **claim))["scopes"]) == ["mcp", "team"]


def test_an_edit_to_auth_binds_the_next_request(team, issuer, clerk):
    token = issuer.token()
    assert status(team, token) == 200
    team.configure(clerk, {"scopes": ["mcp"]})
    assert status(team, token) == 403
    team.configure(clerk, {"audience": "https://other.example.com/mcp"})
    assert status(team, token) == 401
    team.configure(clerk)
    assert status(team, token) == 200


def test_removing_auth_from_a_running_server_opens_nothing(team, corral, issuer, clerk):
    assert status(team, issuer.token()) == 200
    corral.configure({"plugins": clerk})
    assert team.server.status(LIST) == 401
    team.server.wait_for_stderr("restart")


def test_the_default_token_does_not_work_under_auth(team, corral, issuer, clerk):
    corral.configure({"plugins": clerk})
    default = corral.serve_http().token
    team.configure(clerk)
    assert (status(team, default), status(team, issuer.token())) == (401, 200)


def test_each_kind_of_key_is_accepted(team, issuer):
    algorithms = ("RS256", "PS256", "ES256", "ES384", "EdDSA")
    issuer.keys = [key(algorithm, algorithm) for algorithm in algorithms]
    statuses = {signer.id: status(team, issuer.token(signer=signer)) for signer in issuer.keys}
    assert statuses == dict.fromkeys(algorithms, 200)


def test_keys_that_corral_cannot_use_spoil_no_others(team, issuer):
    secret = b"a secret that anyone can read here"
    unusable = [{"kty": "oct", "kid": "shared", "k": encoded(secret)}, {"kty": "new", "kid": "x"}]
    keys = {"keys": [*unusable, issuer.keys[0].published()]}
    issuer.web.routes["/keys"] = Reply(json.dumps(keys), content_type="application/json")
    assert status(team, issuer.token()) == 200
    signed = f"{encoded({'alg': 'HS256', 'kid': 'shared'})}.{encoded(issuer.claims())}"
    assert (
        status(team, f"{signed}.{encoded(hmac.digest(secret, signed.encode(), 'sha256'))}") == 401
    )


def test_keys_are_fetched_once(team, issuer):
    server, tokens = team.server, [issuer.token(f"user{n}") for n in range(30)]
    with ThreadPoolExecutor(10) as pool:
        assert set(pool.map(lambda token: server.status(LIST, bearer(token)), tokens)) == {200}
    assert issuer.key_fetches == 1


def test_keys_url_takes_the_place_of_discovery(team, issuer, clerk):
    team.configure(clerk, {"keys_url": f"{issuer.url}/keys"})
    assert status(team, issuer.token()) == 200
    assert {request.path for request in issuer.web.requests} == {"/keys"}


def test_an_issuer_may_have_oauth_metadata_alone(team, issuer):
    routes = issuer.web.routes
    routes["/.well-known/oauth-authorization-server"] = routes.pop(DISCOVERY)
    assert status(team, issuer.token()) == 200


def test_metadata_that_names_another_issuer_is_not_trusted(team, issuer):
    metadata = {"issuer": f"{issuer.url}/other", "jwks_uri": f"{issuer.url}/keys"}
    issuer.web.routes[DISCOVERY] = Reply(json.dumps(metadata), content_type="application/json")
    assert status(team, issuer.token()) == 503


def test_a_new_key_is_fetched_for_its_first_token(team, issuer):
    old = issuer.token()
    assert status(team, old) == 200
    issuer.keys.insert(0, key("second"))
    new = issuer.token()
    assert (status(team, new), status(team, old)) == (200, 200)


def test_a_withdrawn_key_is_refused_after_key_lifetime(team, issuer, clerk):
    team.configure(clerk, {"key_lifetime": "1s"})
    old = issuer.token()
    assert status(team, old) == 200
    issuer.keys = [key("second")]
    time.sleep(1.2)
    assert (status(team, old), status(team, issuer.token())) == (401, 200)


def test_unknown_key_ids_do_not_flood_the_issuer(team, issuer):
    assert status(team, issuer.token()) == 200
    tokens = [issuer.token(signer=replace(key("stranger"), id=f"key{n}")) for n in range(100)]
    began = time.monotonic()
    with ThreadPoolExecutor(50) as pool:
        assert set(pool.map(lambda token: status(team, token), tokens)) == {401}
    # At most one a second.
    assert issuer.key_fetches <= 3 + (time.monotonic() - began)
    assert status(team, issuer.token()) == 200


def test_an_issuer_that_is_down_at_the_start_gives_503_until_it_is_back(team, issuer):
    issuer.down = True
    token = issuer.token()
    refused = team.server.post(LIST, bearer(token))
    assert refused.status == 503
    assert b"issuer" in b"".join(refused.payloads())
    assert team.server.status(LIST) == 401
    assert (get(team.server, "/healthz").status, get(team.server, "/readyz").status) == (200, 503)

    issuer.down = False
    # No token comes meanwhile, as behind a balancer that waits for readiness.
    wait_until(lambda: get(team.server, "/readyz").status == 200, "it never became ready", 0.1)
    assert status(team, token) == 200


def test_keys_outlast_an_outage_of_the_issuer(team, issuer):
    assert status(team, issuer.token()) == 200
    issuer.down = True
    assert status(team, issuer.token(signer=key("stranger"))) in (401, 503)
    assert status(team, issuer.token("bob")) == 200


def test_keys_are_not_trusted_past_their_lifetime_in_an_outage(team, issuer, clerk):
    team.configure(clerk, {"key_lifetime": "1s"})
    token = issuer.token()
    assert status(team, token) == 200
    issuer.down = True
    time.sleep(1.2)
    assert status(team, token) == 503
    issuer.down = False
    wait_until(lambda: status(team, token) == 200, "it never recovered")


def test_calls_past_a_users_limit_get_429_while_others_are_served(team, guest, web, stall, era):
    plugins = {"unruly": {"source": guest("unruly"), "allow": {"net": [web.url]}}}
    team.configure(plugins, http={"user_calls": 2})
    alice, bob = team.join("alice", era), team.join("bob", era)
    held = [alice.start_call("unruly_http_get", url=f"{web.url}/stall") for _ in range(2)]
    assert all(stall.arrives() for _ in held)

    with pytest.raises(HttpError, match="429"):
        alice.call("unruly_count_calls")
    count, another = call("unruly_count_calls"), bearer(team.issuer.token("alice", jti="another"))
    assert team.server.status(count, another) == 429
    assert text(bob.call("unruly_count_calls")) == "1"

    stall.release()
    assert all("released" in text(pending.result()) for pending in held)
    wait_until(lambda: team.server.status(count, another) == 200, "no place was given back")


def test_sessions_past_a_users_limit_get_429_while_others_are_served(team, clerk):
    team.configure(clerk, http={"user_sessions": 2})
    first, second = team.join("alice", LEGACY), team.join("alice", LEGACY)
    with pytest.raises(HttpError, match="429"):
        team.join("alice", LEGACY)
    assert all(it.tools() for it in (second, team.join("alice", MODERN), team.join("bob", LEGACY)))

    first.close()
    assert team.join("alice", LEGACY).tools()


def test_refused_tokens_are_in_no_log(team, corral, issuer, clerk):
    corral.env["CORRAL_LOG"] = "trace"
    team.configure(clerk, {"scopes": ["mcp"]})
    tokens = [issuer.token(exp=1), issuer.token(aud="other"), issuer.token(scopes=["other"])]
    assert [status(team, token) for token in tokens] == [401, 401, 403]
    team.server.close()
    logs = team.server.stderr + "".join(path.read_text() for path in corral.home.glob("audit*"))
    assert not any(token.rpartition(".")[2] in logs for token in tokens)


def refusal_to_serve(corral, *arguments, host="127.0.0.1"):
    # The port is taken, so a server that gets as far as binding it says "in use".
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"{host}:{taken.getsockname()[1]}"
        run = corral.run("serve", "--http", address, *arguments, code=None)
    assert run.code != 0
    return run.stderr


def test_no_auth_is_refused_under_auth(team, corral):
    assert "--no-auth" in refusal_to_serve(corral, "--no-auth")


@pytest.mark.parametrize(
    "rule",
    [
        {"access": {"groups": ["hr"]}},
        {"tool": {"payroll": {"access": {"groups": ["hr"]}}}},
        {"prompt": {"appraise": {"access": {"groups": ["hr"]}}}},
        {"resource": {"clerk://hr/*": {"access": {"groups": ["hr"]}}}},
    ],
    ids=["plugin", "tool", "prompt", "resource"],
)
def test_an_access_rule_needs_auth(corral, clerk, rule):
    corral.configure({"plugins": {"clerk": clerk["clerk"] | rule}})
    assert "[auth]" in refusal_to_serve(corral)


def test_a_public_url_needs_auth(corral, clerk):
    corral.configure({"http": {"public_url": AUDIENCE}, "plugins": clerk})
    assert "[auth]" in refusal_to_serve(corral)


@pytest.mark.parametrize("setting", ["issuer", "keys_url"])
def test_keys_cannot_come_over_plain_http_from_beyond_loopback(team, issuer, clerk, setting):
    # It is not loopback to the host, yet a connection to it would arrive at this issuer.
    team.configure(clerk, {setting: f"http://0.0.0.0:{issuer.web.server_port}"})
    why = refusal_to_serve(team.corral)
    assert "https" in why.lower()
    assert "in use" not in why
    assert issuer.web.connections == 0


def test_listening_beyond_loopback_needs_auth_and_a_public_url(team, corral, clerk):
    corral.configure({"plugins": clerk})
    assert "[auth]" in refusal_to_serve(corral, host="0.0.0.0")
    assert "[auth]" in refusal_to_serve(corral, "--no-auth", host="0.0.0.0")
    team.configure(clerk)
    assert "public_url" in refusal_to_serve(corral, host="0.0.0.0")
    team.configure(clerk, http={"public_url": AUDIENCE})
    assert "in use" in refusal_to_serve(corral, host="0.0.0.0")
