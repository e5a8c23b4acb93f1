"""Health, metrics and traces."""

import re
from dataclasses import dataclass

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status
from prometheus_client.openmetrics.parser import text_string_to_metric_families

from support import audit
from support.asker import Asker
from support.client import LEGACY, MODERN, RpcError
from support.exchange import call, message
from support.http import bearer
from support.issuer import Issuer
from support.notices import Subscription
from support.postgres import TOKENS, health, reserve_port, token_table, wait_until_ready
from support.questions import refusal
from support.results import error, text
from support.waiting import wait_until
from support.web import Reply, Stall, WebServer

SCRAPER = "corral_" + "s" * 43
AUTH = {
    "scopes": ["mcp"],
    "tokens": {
        "ada": token_table(TOKENS["ada"], scopes=["mcp"]),
        "scraper": token_table(SCRAPER, scopes=["corral:metrics"]),
    },
}


@pytest.fixture
def asker(corral, tmp_path):
    return Asker(corral, tmp_path)


def test_probes_need_no_token_and_may_name_any_host(asker, corral):
    asker.configure(top={"auth": AUTH})
    server = corral.serve_http()
    wait_until_ready(server)
    # Kubernetes names the pod's address.
    for path in ("/healthz", "/readyz"):
        assert server.exchange("GET", {"Host": "pod.test:8080"}, path=path).status == 200


def test_a_plugin_that_cannot_load_does_not_keep_the_server_unready(asker, corral):
    asker.configure(top={"plugins": {"lost": {"source": "./lost.wasm"}}})
    server = corral.serve_http()
    wait_until_ready(server)
    assert "asker_act" in server.client(MODERN).tools()


def test_it_is_healthy_but_not_ready_while_the_issuers_keys_are_missing(asker, corral, web):
    issuer = Issuer(web)
    issuer.down = True
    asker.configure(top={"auth": issuer.auth})
    server = corral.serve_http()
    wait_until(lambda: "issuer" in health(server, "/readyz")[1], "the reason never showed")
    assert [health(server, path)[0] for path in ("/healthz", "/readyz")] == [200, 503]
    # No request arrives while it is unready, so it must try again by itself.
    issuer.down = False
    wait_until_ready(server)


def test_it_is_not_ready_while_the_audit_log_refuses_requests(asker, corral):
    server = corral.serve_http()
    client = server.client(MODERN)
    audit.event(corral, method="server/discover")
    log = corral.home / "audit.jsonl"
    log.unlink()
    log.mkdir()
    # Events wait in memory at first. A prompt's holds its arguments, so each is about 64 KiB.
    wordy = {"name": "asker_essay", "arguments": dict.fromkeys(range(64), "x" * 1024)}
    assert any("audit log" in refusal(client, ("prompts/get", wordy)) for _ in range(600))

    status, reason = health(server, "/readyz")
    assert (status, health(server, "/healthz")[0]) == (503, 200)
    assert "audit" in reason
    log.rmdir()
    wait_until_ready(server)


def samples(server, token=None):
    reply = server.exchange("GET", bearer(token) if token else {}, path="/metrics")
    assert reply.status == 200
    assert reply.header("Content-Type").startswith("application/openmetrics-text")
    page = b"".join(reply.payloads()).decode()
    reply.close()
    return [sample for family in text_string_to_metric_families(page) for sample in family.samples]


def value(server, metric, /, **labels):
    """The sum of the series that have these labels."""
    named = [sample for sample in samples(server) if sample.name == metric]
    return sum(sample.value for sample in named if labels.items() <= sample.labels.items())


def reaches(server, wanted, metric, /, **labels):
    """A reply can overtake its count."""
    failure = f"{metric} {labels} never became {wanted}"
    return wait_until(lambda: value(server, metric, **labels) == wanted, failure)


def test_calls_are_counted_by_plugin_method_name_and_result(asker, corral, era):
    asker.configure(prefix="")
    server = corral.serve_http()
    client = server.client(era)
    for _ in range(3):
        text(client.call("act", deed="x"))
    error(client.call("look", paths=["/desk/absent"]))
    client.prompt("essay", subject="hay")
    client.read("asker://page/one")

    for count, labels in [
        (3, {"method": "tools/call", "name": "act", "result": "success"}),
        (1, {"method": "tools/call", "name": "look", "result": "error"}),
        (1, {"method": "prompts/get", "name": "essay", "result": "success"}),
        (1, {"method": "resources/read", "result": "success"}),
    ]:
        assert reaches(server, count, "corral_calls_total", plugin="asker", **labels)


def test_latency_and_fuel_add_up_what_calls_took(unruly_http, corral):
    server = unruly_http()
    client = server.client(MODERN)
    client.tools()
    text(client.call("sleep", ms=300))
    text(client.call("compute", steps=1_000_000))
    labels = {"plugin": "unruly", "method": "tools/call"}
    events = [audit.event(corral, name=name) for name in ("sleep", "compute")]

    assert reaches(server, 2, "corral_call_duration_seconds_count", **labels)
    seconds = value(server, "corral_call_duration_seconds_sum", **labels)
    assert seconds >= 0.3
    assert seconds == pytest.approx(sum(event["duration_ms"] for event in events) / 1000, rel=0.5)
    assert value(server, "corral_call_duration_seconds_bucket", le="+Inf", **labels) == 2
    fuel = value(server, "corral_fuel_total", **labels)
    assert fuel == sum(event["fuel"] for event in events) > 1_000_000


def test_denials_by_the_sandbox_and_by_a_rate_are_counted(asker, corral, web):
    asker.configure(tool={"act": {"limits": {"rate": "1/day"}}})
    server = corral.serve_http()
    client = server.client(MODERN)
    text(client.call("asker_act", deed="x"))
    assert value(server, "corral_denials_total") == 0
    error(client.call("asker_fetch", url=web.url))
    assert reaches(server, 1, "corral_denials_total", plugin="asker", method="tools/call")
    error(client.call("asker_act", deed="x"))
    assert reaches(server, 2, "corral_calls_total", result="denied")
    assert reaches(server, 2, "corral_denials_total", plugin="asker", method="tools/call")


def test_gauges_follow_calls_that_run_wait_and_are_cancelled(asker, corral, web, stall):
    asker.configure(allow={"net": [web.url]}, limits={"concurrency": 2, "timeout": "5m"})
    server = corral.serve_http()
    client = server.client(MODERN)

    def shows(running, waiting):
        return (
            reaches(server, running, "corral_calls_running", plugin="asker")
            and reaches(server, waiting, "corral_calls_waiting", plugin="asker")
            and reaches(server, running + waiting, "corral_requests_in_flight")
        )

    calls = [client.start_call("asker_fetch", url=f"{web.url}/stall") for _ in range(5)]
    assert shows(running=2, waiting=3)
    client.cancel(calls.pop())
    assert shows(running=2, waiting=2)
    stall.release()
    assert [text(pending.result()) for pending in calls] == ["released"] * 4
    assert shows(running=0, waiting=0)


def test_gauges_follow_sessions_and_subscribers(asker, corral):
    server = corral.serve_http()
    sessions = [server.client(LEGACY) for _ in range(2)]
    assert reaches(server, 2, "corral_sessions")
    for client in sessions:
        client.close()
    assert reaches(server, 0, "corral_sessions")

    subscriptions = [Subscription(server.client(MODERN), "asker://motto") for _ in range(3)]
    assert reaches(server, 3, "corral_subscribers")
    subscriptions[0].end()
    assert reaches(server, 2, "corral_subscribers")


def test_refusals_are_counted_by_status(asker, corral):
    server = corral.serve_http()
    for _ in range(2):
        assert server.status(message("tools/list"), {"Authorization": None}) == 401
    assert server.status(message("tools/list"), {"Origin": "https://elsewhere.test"}) == 403
    assert reaches(server, 2, "corral_http_refusals_total", status="401")
    assert reaches(server, 1, "corral_http_refusals_total", status="403")


def test_names_that_a_client_makes_up_add_no_series(asker, corral):
    server = corral.serve_http()

    def make_up(name):
        for request in [
            call(name),
            call(f"asker_{name}"),
            message("prompts/get", name=f"asker_{name}"),
            message("resources/read", uri=f"asker://page/{name}"),
            message("resources/read", uri=f"{name}://page"),
            message(f"tools/{name}"),
        ]:
            assert server.post(request).reply()["id"] == 1
        return {(sample.name, *sorted(sample.labels.items())) for sample in samples(server)}

    make_up("invented")
    series = make_up("invented")
    for number in range(5):
        assert make_up(f"invented{number}") == series
    assert "invented" not in str(series)


def test_metrics_need_the_default_token(asker, corral):
    server = corral.serve_http()
    assert health(server, "/metrics")[0] == 401
    assert server.exchange("GET", bearer("wrong"), path="/metrics").status == 401
    assert samples(server)


def test_under_auth_metrics_need_their_own_scope_which_opens_nothing_else(asker, corral):
    asker.configure(top={"auth": AUTH})
    server = corral.serve_http()
    assert health(server, "/metrics")[0] == 401
    refused = server.exchange("GET", bearer(TOKENS["ada"]), path="/metrics")
    assert refused.status == 403
    assert "corral:metrics" in refused.header("WWW-Authenticate")
    assert samples(server, SCRAPER)
    assert server.status(message("tools/list"), bearer(SCRAPER)) == 403


TRACE, PARENT = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"
TRACEPARENT = f"00-{TRACE}-{PARENT}-01"


@dataclass
class Collector:
    web: WebServer

    @property
    def exports(self):
        return [ExportTraceServiceRequest.FromString(sent.body) for sent in self.web.requests]

    def spans(self, about=""):
        """Those so far in whose name or attributes this text is."""
        resources = [each for export in self.exports for each in export.resource_spans]
        spans = [span for each in resources for scope in each.scope_spans for span in scope.spans]
        return [span for span in spans if about in span.name + str(span.attributes)]

    def span(self, about):
        [span] = wait_until(lambda: self.spans(about), f"no span about {about}")
        return span


@pytest.fixture
def collector(web_server):
    web = web_server()
    web.routes["/v1/traces"] = Reply(content_type="application/x-protobuf")
    return Collector(web)


@pytest.fixture
def traced(asker, corral, collector, web):
    """Saves a config that exports traces, and lets the plugin fetch `/page` of `web`."""
    web.routes["/page"] = Reply("oats")
    corral.env["OTEL_BSP_SCHEDULE_DELAY"] = "20"

    def configure(top=None, **table):
        top = {"telemetry": {"otlp": collector.web.url}, **(top or {})}
        asker.configure(top=top, allow={"net": [web.url]}, **table)

    configure()
    return configure


def attributes(holder):
    return {pair.key: pair.value.string_value for pair in holder.attributes}


def fetch(web, **meta):
    request = call("asker_fetch", url=f"{web.url}/page")
    request["params"]["_meta"] |= meta
    return request


def test_each_request_is_a_span_that_says_who_did_what(traced, corral, collector, era):
    traced({"auth": AUTH})
    server = corral.serve_http()
    client = server.client(era, token=TOKENS["ada"])
    client.tools()
    text(client.call("asker_act", deed="x"))
    error(client.call("asker_look", paths=["/desk/absent"]))
    client.prompt("asker_essay", subject="hay")
    server.close()

    requests = ["tools/list", "asker_act", "asker_look", "asker_essay"]
    _, acted, failed, _ = spans = [collector.span(about) for about in requests]
    said = set(attributes(acted).values())
    assert said >= {"tools/call", "asker_act", "asker", "token:ada", "success"}
    assert acted.kind == Span.SPAN_KIND_SERVER
    assert 0 < acted.start_time_unix_nano < acted.end_time_unix_nano
    assert acted.status.code != Status.STATUS_CODE_ERROR == failed.status.code
    assert len({span.trace_id for span in spans}) == len(spans)
    assert not any(span.parent_span_id for span in spans)
    assert collector.web.requests[0].headers["content-type"] == "application/x-protobuf"


@pytest.mark.parametrize("carrier", ["header", "meta", "both", "stdio"])
def test_a_trace_continues_into_the_plugins_request(traced, corral, collector, web, carrier):
    request = fetch(web) if carrier == "header" else fetch(web, traceparent=TRACEPARENT)
    if carrier == "stdio":
        result = corral.serve(era=MODERN).request("tools/call", request["params"])
    else:
        header = {"header": TRACEPARENT, "both": f"00-{'1' * 32}-{'2' * 16}-01"}.get(carrier)
        result = corral.serve_http().post(request, {"traceparent": header}).reply()["result"]
    assert text(result) == "oats"

    served = collector.span("asker_fetch")
    assert (served.trace_id.hex(), served.parent_span_id.hex()) == (TRACE, PARENT)
    [child] = wait_until(
        lambda: [span for span in collector.spans() if span.parent_span_id == served.span_id],
        "the plugin's request has no span",
    )
    assert (child.trace_id.hex(), child.kind) == (TRACE, Span.SPAN_KIND_CLIENT)
    assert web.requests[0].headers["traceparent"] == f"00-{TRACE}-{child.span_id.hex()}-01"


def test_a_sessions_request_continues_the_trace_in_its_meta(traced, corral, collector, channel):
    params = {"name": "asker_cite", "_meta": {"traceparent": TRACEPARENT}}
    corral.serve(era=LEGACY, channel=channel).request("tools/call", params)
    assert collector.span("asker_cite").trace_id.hex() == TRACE


def test_a_trace_that_is_not_sampled_is_passed_on_and_not_exported(traced, corral, collector, web):
    server = corral.serve_http()
    server.post(fetch(web, traceparent=f"00-{TRACE}-{PARENT}-00")).reply()
    server.post(call("asker_cite")).reply()
    server.close()
    assert re.fullmatch(f"00-{TRACE}-[0-9a-f]{{16}}-00", web.requests[0].headers["traceparent"])
    assert {span.trace_id for span in collector.spans()} == {collector.span("asker_cite").trace_id}


def test_a_malformed_traceparent_starts_a_new_trace(traced, corral, collector, web):
    server = corral.serve_http()
    texts = ["", "nonsense", TRACEPARENT[:-3], f"ff-{TRACE}-{PARENT}-01", "0" * 5000]
    texts += [f"00-{'0' * 32}-{PARENT}-01", f"00-{TRACE}-{'0' * 16}-01"]
    sent = [(fetch(web), {"traceparent": bad}) for bad in texts]
    sent += [(fetch(web, traceparent=bad), {}) for bad in [*texts, 7, None, "é" * 55]]
    for request, headers in sent:
        assert text(server.post(request, headers).reply()["result"]) == "oats"
    server.close()

    spans = collector.spans("asker_fetch")
    assert not any(span.parent_span_id for span in spans)
    traces = {span.trace_id.hex() for span in spans} - {TRACE, "0" * 32}
    assert len(traces) == len(sent)
    assert {request.headers["traceparent"].split("-")[1] for request in web.requests} == traces


def test_spans_hold_no_argument_query_secret_or_token(traced, corral, collector, web):
    corral.env["KEY"] = "private-secret"
    traced({"auth": AUTH}, secrets={"key": {"env": "KEY", "host": web.url, "query": "key"}})
    server = corral.serve_http()
    client = server.client(MODERN, token=TOKENS["ada"])
    text(client.call("asker_act", deed="private-argument", note="private-result"))
    text(client.call("asker_fetch", url=f"{web.url}/page?q=private-query"))
    error(client.call("asker_fetch", url=f"{web.url}/absent?q=private-failure"))
    client.prompt("asker_essay", subject="private-subject")
    with pytest.raises(RpcError):
        client.read("nowhere://page?q=private-uri")
    server.close()

    assert "private-secret" in web.requests[0].path
    assert len(collector.spans("tools/call")) == 3
    exported = "".join(f"{sent.headers}{sent.body}" for sent in collector.web.requests)
    assert re.findall(r"private-[a-z]+", exported) == []
    assert TOKENS["ada"] not in exported


def test_without_a_collector_plugins_requests_carry_no_trace(asker, corral, web):
    web.routes["/page"] = Reply("oats")
    asker.configure(allow={"net": [web.url]})
    assert text(corral.serve_http().post(fetch(web)).reply()["result"]) == "oats"
    assert "traceparent" not in web.requests[0].headers


def test_the_standard_variables_apply(traced, corral, collector):
    corral.env["OTEL_SERVICE_NAME"] = "stable"
    corral.env["OTEL_RESOURCE_ATTRIBUTES"] = "region=north"
    corral.env["OTEL_EXPORTER_OTLP_HEADERS"] = "x-team=grooms"
    corral.serve(era=MODERN).close()
    resource = attributes(collector.exports[0].resource_spans[0].resource)
    assert (resource["service.name"], resource["region"]) == ("stable", "north")
    assert collector.web.requests[0].headers["x-team"] == "grooms"

    corral.env["OTEL_TRACES_SAMPLER"] = "always_off"
    client = corral.serve(era=MODERN)
    client.call("asker_cite")
    client.close()
    assert collector.spans("asker_cite") == []


def test_spans_are_sent_at_exit(traced, corral, collector, channel):
    corral.env["OTEL_BSP_SCHEDULE_DELAY"] = "3600000"
    client = corral.serve(era=MODERN, channel=channel)
    client.call("asker_cite")
    assert collector.spans() == []
    assert client.close() == 0
    assert len(collector.spans("asker_cite")) == 1


def test_a_stalled_collector_delays_no_call(traced, corral, collector):
    collector.web.routes["/v1/traces"] = stall = Stall()
    try:
        client = corral.serve(era=MODERN)
        assert stall.arrives()
        # More than the exporter's queue holds.
        for _ in range(10):
            calls = [client.start_call("asker_look", paths=[]) for _ in range(300)]
            assert {text(pending.result()) for pending in calls} == {""}
        assert client.close() == 0
    finally:
        stall.release()


def test_an_absent_collector_fails_nothing(traced, corral):
    with reserve_port() as closed:
        traced({"telemetry": {"otlp": f"http://127.0.0.1:{closed.getsockname()[1]}"}})
        server = corral.serve_http()
        assert text(server.client(MODERN).call("asker_act", deed="x")) == "done"
        wait_until_ready(server)
        assert server.close() == 0
