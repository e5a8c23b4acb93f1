"""HTTPS as a company has it: a private CA, and a proxy."""

import base64
import ssl

import pytest
import trustme

from support.peers import Proxy
from support.web import Reply

# It is not loopback to the host, so it is proxied, yet a direct connection stays on this machine.
UNSPECIFIED = "0.0.0.0"


@pytest.fixture(scope="module")
def authority():
    return trustme.CA()


@pytest.fixture
def ca_file(authority, tmp_path):
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    return tmp_path / "ca.pem"


@pytest.fixture
def site(authority, web_server):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1", "localhost", "api.test", UNSPECIFIED).configure_cert(context)
    site = web_server(context)
    site.routes["/"] = Reply("oats")
    return site


@pytest.fixture
def proxy(corral, site):
    with Proxy(site.server_port) as proxy:
        corral.env["HTTPS_PROXY"] = proxy.url
        yield proxy


@pytest.fixture
def api(site):
    """A grant for a name that only the proxy knows. Being private, it is never looked up."""
    return {"host": f"https://api.test:{site.server_port}", "private": True}


def test_a_private_ca_is_trusted_once_it_is_in_ca_files(probe, site, ca_file):
    plugin = probe(allow={"net": [site.address]})
    assert "TlsCertificateError" in plugin.fails("request", url=site.url)
    assert "`ca_files`" in plugin.log()
    assert site.requests == []

    plugin = probe({"ca_files": [ca_file]}, allow={"net": [site.address]})
    assert plugin.ok("request", url=site.url).endswith("oats")


@pytest.mark.parametrize("with_ca_files", [False, True])
def test_the_systems_roots_are_trusted(corral, probe, site, ca_file, tmp_path, with_ca_files):
    corral.env["SSL_CERT_FILE"] = str(ca_file)
    trustme.CA().cert_pem.write_to_path(tmp_path / "other.pem")
    top = {"ca_files": [tmp_path / "other.pem"] if with_ca_files else []}
    assert probe(top, allow={"net": [site.url]}).ok("request", url=site.url).endswith("oats")


def test_plain_http_works_on_a_system_with_no_roots(corral, probe, web, tmp_path):
    (tmp_path / "none.pem").touch()
    corral.env |= {"SSL_CERT_FILE": str(tmp_path / "none.pem"), "SSL_CERT_DIR": str(corral.cwd)}
    web.routes["/"] = Reply("oats")
    assert probe(allow={"net": [web.url]}).ok("request", url=web.url).endswith("oats")


def test_a_certificate_must_name_the_host(probe, site, ca_file):
    right, wrong = (f"https://{name}:{site.server_port}" for name in ("localhost", "a.localhost"))
    plugin = probe({"ca_files": [ca_file]}, allow={"net": [right, wrong]})
    assert "TlsCertificateError" in plugin.fails("request", url=wrong)
    assert site.requests == []
    assert plugin.ok("request", url=right).endswith("oats")


@pytest.mark.parametrize("name", ["absent.pem", "words.pem"])
def test_an_unusable_ca_file_is_named(corral, tmp_path, name):
    (tmp_path / "words.pem").write_text("no certificate")
    corral.configure({"ca_files": [tmp_path / name]})
    assert name in corral.run("list", code=2).stderr


def test_requests_share_a_tunnel_through_the_proxy(probe, proxy, api, ca_file):
    plugin = probe({"ca_files": [ca_file]}, allow={"net": [api]})
    for _ in range(20):
        assert plugin.ok("request", url=api["host"]).endswith("oats")
    assert proxy.heads[0].startswith(f"CONNECT {api['host'].removeprefix('https://')} ")
    # A call can begin just before the last one's connection is back in the pool.
    assert len(proxy.heads) <= 5


def test_the_proxy_and_the_site_each_get_only_their_own_credentials(
    corral, probe, proxy, site, api, ca_file
):
    corral.env |= {"HTTPS_PROXY": f"http://ana:word@{proxy.address}", "TOKEN": "open-sesame"}
    secrets = {"token": {"env": "TOKEN", "host": api["host"], "header": "X-Key"}}
    plugin = probe({"ca_files": [ca_file]}, allow={"net": [api]}, secrets=secrets)
    plugin.ok("request", url=api["host"])

    [head], [request] = proxy.heads, site.requests
    assert base64.b64encode(b"ana:word").decode() in head
    assert "open-sesame" not in head
    assert request.headers["x-key"] == "open-sesame"
    assert "proxy-authorization" not in request.headers


def test_the_proxy_widens_no_grant(probe, proxy, site):
    url = f"https://{UNSPECIFIED}:{site.server_port}"
    assert "not granted" in probe().denied("request", url=url)
    assert "not public" in probe(allow={"net": ["*:*"]}).denied("request", url=url)
    assert (proxy.heads, site.connections) == ([], 0)


def test_loopback_is_never_proxied(probe, proxy, site, ca_file):
    urls = [site.url, f"https://localhost:{site.server_port}"]
    plugin = probe({"ca_files": [ca_file]}, allow={"net": urls})
    assert all(plugin.ok("request", url=url).endswith("oats") for url in urls)
    assert proxy.heads == []


@pytest.mark.parametrize(("no_proxy", "tunnels"), [("a.test", 1), (f"a.test, {UNSPECIFIED}", 0)])
def test_no_proxy_exempts_what_it_lists(corral, probe, proxy, site, ca_file, no_proxy, tunnels):
    corral.env["NO_PROXY"] = no_proxy
    url = f"https://{UNSPECIFIED}:{site.server_port}"
    plugin = probe({"ca_files": [ca_file]}, allow={"net": [url]})
    assert plugin.ok("request", url=url).endswith("oats")
    assert len(proxy.heads) == tunnels
