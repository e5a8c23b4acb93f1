"""An official client signs in through a real OpenID provider, knowing only Corral's URL."""

import json
import subprocess

import jwt
import pytest

from support import audit
from support.client import LEGACY, PATIENCE
from support.paths import REPO
from support.probe import step
from support.results import text
from support.web import Reply

SCRIPTS = REPO / "tests" / "e2e" / "clients"
WHOAMI = {"name": "clerk_whoami", "arguments": {}}


@pytest.fixture(scope="module")
def provider():
    """The URL of a running `oidc-provider`."""
    command = ["node", SCRIPTS / "provider.js"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield next(line.split()[1] for line in process.stdout if line.startswith("issuer "))
        finally:
            process.kill()


def sign_in_and_call(server, era, *calls):
    job = {"url": server.url, "mode": "legacy" if era == LEGACY else "auto", "calls": calls}
    done = subprocess.run(
        ["node", SCRIPTS / "sign-in.js"],
        input=json.dumps(job),
        stdout=subprocess.PIPE,
        text=True,
        timeout=PATIENCE,
        check=True,
    )
    results = json.loads(done.stdout)
    assert results["version"] == era
    return results


def test_a_client_signs_in_and_its_token_goes_no_further(corral, guest, provider, web, era):
    web.routes["/"] = Reply("oats")
    corral.env["CORRAL_LOG"] = "trace"
    plugins = {
        "clerk": {"source": guest("clerk"), "access": {"groups": ["staff"]}},
        "probe": {"source": guest("prober"), "allow": {"net": [web.url]}},
        "keeper": {"source": guest("keeper"), "allow": {"store": True}},
    }
    corral.configure({"auth": {"issuer": provider, "scopes": ["mcp"]}, "plugins": plugins})
    server = corral.serve_http()

    results = sign_in_and_call(
        server,
        era,
        {**WHOAMI, "_meta": {"example.com/note": "from the client"}},
        {"name": "probe_act", "arguments": step("follow", url=web.url)},
        {"name": "keeper_set", "arguments": {"key": "feed", "value": "hay"}},
    )
    server.close()

    [asked], [token] = results["authorizations"], results["tokens"]
    assert (asked["resource"], asked["scope"]) == (server.url, "mcp")
    assert asked["code_challenge_method"] == "S256"
    assert jwt.decode(token, options={"verify_signature": False})["aud"] == server.url

    identity, page, stored = map(text, results["calls"])
    caller = json.loads(identity)
    assert (caller["user"], caller["scopes"]) == (f"{provider}#alice", ["mcp"])
    assert (page, stored) == ("oats", "done")
    assert audit.event(corral, name="probe_act")["user_id"] == caller["user"]

    given_to_plugin = caller["reversed"][::-1]
    assert "from the client" in given_to_plugin
    [upstream] = web.requests
    assert "authorization" not in upstream.headers
    assert "TRACE" in server.stderr.upper()
    places = {"plugin": given_to_plugin, "upstream": repr(upstream), "stderr": server.stderr}
    files = [path for path in corral.home.rglob("*") if path.is_file()]
    places |= {path.name: path.read_text(encoding="latin-1") for path in files}
    assert {"audit.jsonl", "state.db"} <= set(places)
    _, claims, signature = token.split(".")
    assert [name for name, held in places.items() if claims in held or signature in held] == []


def test_a_client_signs_in_again_for_the_scope_that_a_tool_needs(corral, guest, provider, era):
    clerk = {"source": guest("clerk"), "tool": {"payroll": {"access": {"scopes": ["payroll"]}}}}
    auth = {"issuer": provider, "scopes": ["mcp"], "ask_for": ["mcp"]}
    corral.configure({"auth": auth, "plugins": {"clerk": clerk}})

    payroll = {"name": "clerk_payroll", "arguments": {}}
    results = sign_in_and_call(corral.serve_http(), era, WHOAMI, payroll)

    scopes = [set(asked["scope"].split()) for asked in results["authorizations"]]
    assert scopes == [{"mcp"}, {"mcp", "payroll"}]
    assert text(results["calls"][1]) == "paid"
