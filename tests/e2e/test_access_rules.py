"""A user neither sees nor reaches what a rule keeps from them, by any route."""

import base64
import json

import pytest

from support import audit
from support.access import HR, subscribe
from support.client import MODERN, RpcError
from support.exchange import HttpError, message
from support.http import bearer, challenge
from support.notices import Subscription
from support.questions import call, refusal
from support.results import error, text
from support.waiting import wait_until

RULES = {
    "tool": {"payroll": HR},
    "prompt": {"appraise": HR},
    "resource": {"clerk://hr/*": HR, "clerk://budget": HR},
}
ADA, BUDGET = "clerk://hr/ada", "clerk://budget"
MENU, MAP = "clerk://desk/menu", "clerk://lobby/map"
ANY_PAPER = {"type": "ref/resource", "uri": "clerk://{+path}"}
STAFF_FILE = {"type": "ref/resource", "uri": "clerk://hr/{name}"}
APPRAISE = {"type": "ref/prompt", "name": "clerk_appraise"}


@pytest.fixture
def rule(team, guest):
    """Saves a config with these keys in the table of `clerk`."""

    def configure(auth=None, **table):
        plugins = {"clerk": {"source": guest("clerk"), **table}, "echo": {"source": guest("echo")}}
        team.configure(plugins, auth, resources_as_tools=True)

    return configure


@pytest.fixture
def office(rule, users):
    rule(**RULES)
    return users()


def uris(client):
    return {resource["uri"] for resource in client.resources()}


def templates(client):
    listed = client.request("resources/templates/list")["resourceTemplates"]
    return {template["uriTemplate"] for template in listed}


def completions(client, reference, argument, typed=""):
    """A refusal to complete counts as no values."""
    params = {"ref": reference, "argument": {"name": argument, "value": typed}}
    try:
        completion = client.request("completion/complete", params)["completion"]
    except RpcError:
        return []
    assert completion.get("total", 0) <= len(completion["values"])
    return completion["values"]


def mentioned(blocks):
    """The URI of each link and each embedded copy."""
    return [block.get("resource", block)["uri"] for block in blocks if block["type"] != "text"]


def failure(client, method, **params):
    with pytest.raises(RpcError) as raised:
        client.request(method, params)
    return raised.value


def heard_after(subscription, *announced):
    heard = []
    # Notices may be merged and reordered, so only a second one shows that all have arrived.
    for batch in ([*announced, MAP], [MAP]):
        subscription.client.call("clerk_announce", uris=batch)
        heard += subscription.until(MAP)
    return {uri for uri in heard if uri.startswith("clerk:")} - {MAP}


def test_a_plugins_rule_covers_all_that_it_has(rule, users):
    rule(**HR)
    insider, outsider = users()
    for look in (uris, templates, type(insider).prompts):
        assert (bool(look(insider)), bool(look(outsider))) == (True, False), look
    assert set(outsider.tools()) == {"echo_echo", "resources_list", "resources_read"}
    assert completions(insider, ANY_PAPER, "path")
    assert completions(outsider, ANY_PAPER, "path") == completions(outsider, APPRAISE, "name") == []
    assert "clerk" not in text(outsider.call("resources_list"))
    assert "clerk" not in refusal(outsider, call("whoami"))
    assert "clerk" not in refusal(outsider, ("resources/read", {"uri": "other://menu"}))
    assert "clerk" not in json.dumps(outsider.request("tools/list"))

    for request in (
        call("clerk_payroll"),
        call("resources_read", uri=MENU),
        ("prompts/get", {"name": "clerk_appraise", "arguments": {"name": "ada"}}),
        ("resources/read", {"uri": MENU}),
    ):
        assert not insider.request(*request).get("isError")
        assert "Contents" not in refusal(outsider, request)


def test_lists_leave_out_only_what_has_a_rule(office):
    insider, outsider = office
    assert set(insider.tools()) - set(outsider.tools()) == {"clerk_payroll"}
    assert set(insider.prompts()) - set(outsider.prompts()) == {"clerk_appraise"}
    assert uris(outsider) == {MENU, MAP}
    assert uris(insider) >= {MENU, MAP, ADA, BUDGET}
    assert templates(outsider) == {ANY_PAPER["uri"]}
    assert templates(insider) == {ANY_PAPER["uri"], STAFF_FILE["uri"]}


def test_asking_by_name_gets_the_answer_for_what_does_not_exist(office, team):
    insider, outsider = office
    for method, name, more in (
        ("tools/call", "clerk_payroll", {}),
        ("prompts/get", "clerk_appraise", {"arguments": {"name": "ada"}}),
    ):
        assert not insider.request(method, {"name": name, **more}).get("isError")
        hidden = failure(outsider, method, name=name, **more)
        absent = failure(outsider, method, name=f"{name}x", **more)
        assert str(hidden) == str(absent).replace(f"{name}x", name)
        # Wrong arguments would show the schema, if they were looked at first.
        assert str(failure(outsider, method, name=name, arguments={"a": "b"})) == str(hidden)

    for uri in (ADA, BUDGET):
        assert insider.read(uri)[0]["text"].startswith("Contents")
        absent = failure(outsider, "resources/read", uri="other://menu")
        assert failure(outsider, "resources/read", uri=uri).code == absent.code
    assert outsider.read(MENU)[0]["text"] == "Contents of desk/menu"

    team.server.close()
    attempts = audit.events(team.corral, name="clerk_payroll", user_id=team.issuer.user("omar"))
    assert attempts
    assert "success" not in {event["result"] for event in attempts}


def test_errors_suggest_only_what_the_user_may_use(office):
    insider, outsider = office
    for method, typed, meant in (
        ("tools/call", "clerk_payrol1", "clerk_payroll"),
        ("tools/call", "payroll", "clerk_payroll"),
        ("prompts/get", "clerk_apraise", "clerk_appraise"),
    ):
        assert meant in failure(insider, method, name=typed).message
        assert meant not in failure(outsider, method, name=typed).message


def test_completion_offers_only_what_the_user_may_use(office):
    insider, outsider = office
    assert "hr/ada" in completions(insider, ANY_PAPER, "path")
    assert completions(outsider, ANY_PAPER, "path") == ["desk/menu", "lobby/map"]
    for reference in (STAFF_FILE, APPRAISE):
        assert completions(insider, reference, "name", "a") == ["ada"]
        assert completions(outsider, reference, "name", "a") == []


def test_links_and_copies_are_dropped_from_results_and_prompts(office):
    cited = [ADA, MENU, BUDGET]
    for client, allowed in zip(office, (cited, [MENU]), strict=True):
        result = client.call("clerk_cite", uris=cited)
        prompt = client.prompt("clerk_quote", uris=" ".join(cited))
        for blocks in (result["content"], [it["content"] for it in prompt["messages"]]):
            assert blocks[0]["text"] == "See these."
            assert mentioned(blocks) == [uri for uri in allowed for _ in ("link", "copy")]
            assert ("hr/ada" in json.dumps(blocks)) == (ADA in allowed)


def test_other_spellings_of_a_uri_do_not_get_around_a_rule(office):
    insider, outsider = office
    spellings = [
        "clerk://HR/ada",
        "clerk://%68r/ada",
        "clerk://hr%2Fada",
        "clerk://hr/./ada",
        "clerk://hr/x/../ada",
        "clerk://desk/../hr/ada",
        "clerk://desk/%2e%2E/hr/ada",
        "clerk://./hr/ada",
        "clerk://hr/../ada",
        "clerk://Budget",
        "clerk://%62udget",
    ]

    def readable(client):
        reads = {uri: client.start("resources/read", {"uri": uri}) for uri in spellings}
        return [uri for uri, read in reads.items() if "result" in read.reply.result()]

    assert readable(insider) == spellings
    assert readable(outsider) == []
    assert mentioned(outsider.call("clerk_cite", uris=spellings)["content"]) == []
    assert "Contents" not in refusal(outsider, ("resources/read", {"uri": "CLERK://hr/ada"}))


def test_no_notice_tells_of_a_change_to_a_hidden_resource(office):
    insider, outsider = (subscribe(client, ADA, MENU, MAP) for client in office)
    assert heard_after(insider, ADA, MENU) == {ADA, MENU}
    assert heard_after(outsider, ADA, MENU) == {MENU}


def test_a_new_rule_binds_the_next_request_and_older_subscriptions(rule, users):
    rule()
    _, outsider = users()
    subscription = Subscription(outsider, ADA, MAP)
    assert heard_after(subscription, ADA) == {ADA}
    assert text(outsider.call("clerk_payroll")) == "paid"

    rule(**RULES)
    assert "-32602" in refusal(outsider, call("clerk_payroll"))
    assert heard_after(subscription, ADA) == set()


def test_a_session_has_the_rights_of_its_latest_token(office, team):
    insider, _ = office
    assert text(insider.call("clerk_payroll")) == "paid"
    insider.transport.token = team.issuer.token("hana")
    assert "clerk_payroll" not in insider.tools()
    assert "-32602" in refusal(insider, call("clerk_payroll"))


def test_resources_as_tools_follow_the_rules(office):
    insider, outsider = office

    def listing(client):
        pages = [text(client.call("resources_list"))]
        while 'cursor="' in pages[-1]:
            cursor = pages[-1].rpartition('cursor="')[2].partition('"')[0]
            pages.append(text(client.call("resources_list", cursor=cursor)))
        return "\n".join(pages)

    for hidden in (ADA, BUDGET, STAFF_FILE["uri"]):
        assert hidden in listing(insider)
        assert hidden not in listing(outsider)
    assert MAP in listing(outsider)
    assert text(insider.call("resources_read", uri=ADA)) == "Contents of hr/ada"
    assert "Contents" not in error(outsider.call("resources_read", uri=ADA))


def test_a_cursor_neither_names_nor_leads_to_a_hidden_resource(office):
    insider, outsider = office

    def cursors(client):
        found, page = [], client.request("resources/list")
        while "nextCursor" in page:
            found.append(page["nextCursor"])
            page = client.request("resources/list", {"cursor": found[-1]})
        return found

    assert cursors(insider)
    for cursor in cursors(insider):
        reply = outsider.start("resources/list", {"cursor": cursor}).reply.result()
        assert "clerk://hr" not in json.dumps(reply)
    # The plugin's own cursors are the paths of hidden resources.
    for cursor in cursors(outsider):
        assert "hr/" not in cursor
        assert b"hr/" not in base64.urlsafe_b64decode(cursor + "==")


def test_a_rule_spans_the_pages_of_a_long_list(team, guest, users):
    rules = {"showcase://stalls/*1": HR, "showcase://stalls/5*": HR}
    team.configure({"showcase": {"source": guest("showcase"), "resource": rules}})

    def stalls(client):
        listed = [resource["uri"].partition("stalls/")[2] for resource in client.resources()]
        return [number for number in listed if number]

    insider, outsider = users()
    every = [str(number) for number in range(1200)]
    assert stalls(insider) == every
    assert stalls(outsider) == [n for n in every if n[0] != "5" and n[-1] != "1"]


def test_a_rule_asks_for_all_its_scopes_and_one_of_its_groups(rule, team):
    payroll = {"access": {"scopes": ["pay", "sign"], "groups": ["hr", "board"]}}
    rule(access={"scopes": ["office"]}, tool={"payroll": payroll})
    for scopes, groups, allowed in (
        ("office pay sign", ["hr"], True),
        ("office pay sign more", ["staff", "board"], True),
        ("office pay", ["hr", "board"], False),
        ("pay sign", ["hr"], False),
        ("office pay sign", ["HR", "hr2"], False),
        ("office pay sign hr", None, False),
        ("office", ["hr", "pay", "sign"], False),
    ):
        tools = team.join("alice", scope=scopes, groups=groups).tools()
        assert ("clerk_payroll" in tools) == allowed, (scopes, groups)


@pytest.mark.parametrize(
    ("claim", "held"),
    [("roles", {"roles": ["hr"]}), ("/realm/roles", {"realm": {"roles": ["hr"]}})],
)
def test_groups_can_come_from_another_claim(rule, team, claim, held):
    rule({"groups_claim": claim}, **RULES)
    assert "clerk_payroll" in team.join("hana", **held).tools()
    assert "clerk_payroll" not in team.join("omar", groups=["hr"]).tools()


def test_403_names_the_scopes_if_only_those_are_missing(rule, team, era):
    both = {"access": {"scopes": ["pay"], "groups": ["hr"]}}
    rules = {kind: dict.fromkeys(named, both) for kind, named in RULES.items()}
    rule({"scopes": ["mcp"]}, **rules)
    entitled = team.join("hana", era, scope="mcp pay", groups=["hr"])
    unscoped = team.join("hana", era, scope="mcp", groups=["hr"])
    outsider = team.join("omar", era, scope="mcp")
    assert "clerk_payroll" not in unscoped.tools()
    for method, params in (
        call("clerk_payroll"),
        ("prompts/get", {"name": "clerk_appraise", "arguments": {"name": "ada"}}),
        ("resources/read", {"uri": ADA}),
    ):
        assert not entitled.request(method, params).get("isError")
        assert "scope" not in failure(outsider, method, **params).message
        with pytest.raises(HttpError, match="403"):
            unscoped.request(method, params)
        refused = team.server.post(message(method, **params), bearer(unscoped.transport.token))
        assert challenge(refused)["error"] == "insufficient_scope"
        assert set(challenge(refused)["scope"].split()) == {"mcp", "pay"}


@pytest.mark.parametrize("kind", ["tool", "prompt"])
def test_a_rule_that_names_nothing_leaves_the_plugin_out(rule, team, kind):
    rule(**{kind: {"payrol": HR}})
    tools = team.join("hana", groups=["hr"]).tools()
    assert "echo_echo" in tools
    assert not any(name.startswith("clerk") for name in tools)
    team.server.wait_for_stderr("payrol")


def test_a_broken_edit_that_adds_a_rule_does_not_leave_the_tool_open(rule, team):
    rule()
    outsider = team.join("omar")
    assert text(outsider.call("clerk_payroll")) == "paid"
    rule(tool={"payroll": HR}, prompt={"apraise": HR})
    assert "-32602" in refusal(outsider, call("clerk_payroll"))


def test_no_rule_binds_the_operator(rule, corral):
    rule(**HR, **RULES)
    assert "paid" in corral.run("call", "clerk_payroll").stdout
    client = corral.serve()
    assert ADA in uris(client)
    assert json.loads(text(client.call("clerk_whoami")))["user"] == "local"


def test_a_task_answers_only_while_its_user_may_use_its_tool(team, guest, web, stall):
    unruly = {"source": guest("unruly"), "allow": {"net": [web.url]}, "tool": {"http_get": HR}}
    team.configure({"unruly": unruly})
    tasks = {"extensions": {"io.modelcontextprotocol/tasks": {}}}
    insider, demoted = (
        team.join("hana", MODERN, tasks, groups=["hr"]),
        team.join("hana", MODERN, tasks),
    )
    # A list waits for the plugin, so that the wait for its loading cannot become a task.
    assert "unruly_http_get" not in demoted.tools()
    slow = call("unruly_http_get", url=f"{web.url}/stall")
    assert "-32602" in refusal(demoted, slow)
    task = {"taskId": insider.request(*slow)["taskId"]}

    assert failure(demoted, "tasks/cancel", **task).code == -32602
    stall.release()
    done = wait_until(lambda: insider.request("tasks/get", task).get("result"), "it never ended")
    assert "released" in text(done)
    assert failure(demoted, "tasks/get", **task).code == -32602
