"""The bundled `fetch` plugin, against loopback servers."""

import base64
import re

import pytest

from support.results import error, text
from support.web import Reply

PAGE = """<!doctype html><title>A
guide</title><style>p { color: red }</style>
<nav><a href="/">Home</a></nav>
<main><h1>Start</h1><script>track()</script>
<p>See <a href="../next?a=1">the <b>next</b> page</a>. <img src="map.png" alt="A map"></p>
<ul><li>one<li>two</ul><pre>let x = 1;</pre></main>
<footer>Small print</footer>"""


def html(body):
    return Reply(body, content_type="text/html")


def redirect(location):
    return Reply(status=302, headers={"Location": location})


@pytest.fixture
def fetch(corral, web):
    client = corral.serve("fetch", "--net", web.url)
    return lambda path, **options: client.call("fetch_url", url=web.url + path, **options)


def test_the_tool_is_hidden_without_a_grant(corral):
    assert corral.serve("fetch").tools() == {}


def test_html_becomes_markdown_with_absolute_links(fetch, web):
    web.routes["/docs/start"] = html(PAGE)
    assert text(fetch("/docs/start")) == (
        f"URL: {web.url}/docs/start\nTitle: A guide\n\n# Start\n\n"
        f"See [the **next** page]({web.url}/next?a=1). ![A map]({web.url}/docs/map.png)\n\n"
        "- one\n- two\n\n```\nlet x = 1;\n```"
    )
    full = text(fetch("/docs/start", view="full"))
    assert f"[Home]({web.url}/)" in full
    assert "Small print" in full
    assert text(fetch("/docs/start", view="raw")).endswith(PAGE)


@pytest.mark.parametrize("tag", ["div", "b", "blockquote", "ul><li", "table><tr><td"])
def test_deep_nesting_does_not_trap(fetch, web, tag):
    web.routes["/"] = html("<p>shallow</p>" + f"<{tag}>x" * 2000)
    assert "shallow" in text(fetch("/"))


def test_pages_add_up_to_the_text(fetch, web):
    body = "".join(f"línea {number}\n" for number in range(5000))
    web.routes["/long"] = Reply(body)
    pages, offset = [], 0
    while True:
        page = text(fetch("/long", offset=offset)).partition("\n\n")[2]
        footer = re.search(r"\n\[.*offset=(\d+)\.\]$", page)
        pages.append(page[: footer.start()] if footer else page)
        if not footer:
            break
        offset = int(footer[1])
    assert (len(pages), "".join(pages)) == (3, body)
    assert str(len(body)) in error(fetch("/long", offset=len(body)))


def test_text_is_decoded_by_its_declared_charset(fetch, web):
    web.routes["/header"] = Reply("язык".encode("koi8-r"), content_type="text/plain;charset=KOI8-R")
    web.routes["/meta"] = html("<meta charset=shift_jis>日本語".encode("shift_jis"))
    web.routes["/neither"] = html("café au lait".encode("latin-1"))
    assert text(fetch("/header")).endswith("язык")
    assert text(fetch("/meta")).endswith("日本語")
    assert text(fetch("/neither")).endswith("café au lait")


def test_pictures_are_images_and_other_binaries_are_refused(fetch, web):
    web.routes["/a.png"] = Reply(b"\x89PNG\0", content_type="image/png")
    web.routes["/a.zip"] = Reply(b"PK\3\4\0", content_type="application/zip")
    assert base64.b64decode(fetch("/a.png")["content"][1]["data"]) == b"\x89PNG\0"
    assert "application/zip" in error(fetch("/a.zip"))


def test_a_huge_body_is_cut_and_says_so(fetch, web):
    web.routes["/huge"] = Reply("x" * (5 * 2**20 + 1))
    assert "Only the first 5 MiB" in text(fetch("/huge", limit=10))


def test_redirects_are_followed_within_the_grant(fetch, web, web_server):
    ungranted = web_server()
    web.routes |= {
        "/old": redirect("new#part"),
        "/new": Reply("arrived"),
        "/loop": redirect("/loop"),
        "/away": redirect(ungranted.url),
    }
    assert text(fetch("/old")) == f"URL: {web.url}/new#part\n\narrived"
    assert "redirects more than 10 times" in error(fetch("/loop"))
    denial = error(fetch("/away"))
    assert ungranted.address in denial
    assert "denied" in denial
    assert ungranted.connections == 0


def test_failures_name_their_cause(corral, web):
    client = corral.serve("fetch", "--net", web.url)
    for url, cause in [
        (f"{web.url}/missing", "status 404: no such page"),
        ("just words", "is not a URL"),
        (f"ftp://{web.address}/", "http or https"),
        (f"http://ana:secret@{web.address}/", "user name or password"),
    ]:
        assert cause in error(client.call("fetch_url", url=url))
