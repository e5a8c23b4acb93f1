"""The examples of each SDK's guide, put together as it says, are a plugin that works."""

import re
import shutil
import sys

import pytest

from support import authoring, manual, newcomer
from support.client import MODERN, RpcError
from support.corral import Corral
from support.paths import BINARY, REPO
from support.questions import ANSWERS_ALL, call, talk
from support.results import structured, text

pytestmark = [
    pytest.mark.timeout(1800),
    pytest.mark.skipif(sys.platform != "linux", reason="it knows the home folder's layout"),
]


def rust(first, listing, *rest):
    return {"src/lib.rs": "\n".join([re.sub(r"plugin!\(.*\);", "", first), listing, *rest])}


def python(*examples):
    return {"plugin.py": "\n\n".join(examples)}


def typescript(*examples):
    return {"plugin.ts": "\n".join(examples)}


def go(first, *rest):
    return {"main.go": first} | {f"example{n}.go": example for n, example in enumerate(rest)}


def c(first, handler, entry):
    manifest, tools = "const corral_plugin", "CORRAL_TOOLS("
    return {"plugin.c": first.replace(manifest, handler + manifest).replace(tools, tools + entry)}


#: By guide: the label of its examples, and what makes a project's files of them.
GUIDES = {
    "rust": ("rust", rust),
    "python": ("python", python),
    "typescript": ("ts", typescript),
    "go": ("go", go),
    "c": ("c", c),
}


@pytest.fixture(scope="module")
def follow(tmp_path_factory):
    """Gives the author who has followed a guide. Each guide is built once."""
    authors = {}

    def follow(guide):
        if guide not in authors:
            folder = tmp_path_factory.mktemp(guide)
            corral = Corral(BINARY, folder, folder)
            newcomer.move_in(corral, folder / "home")
            newcomer.lend_toolchains(corral)
            build_examples(corral, guide)
            authors[guide] = corral
        return authors[guide]

    return follow


def build_examples(corral, guide):
    page, (label, assemble) = f"docs/{guide}.md", GUIDES[guide]
    examples = manual.blocks(page, label)
    [new, enter, test], [build, try_it] = manual.commands(page)
    newcomer.type_in(corral, new)
    newcomer.type_in(corral, enter)

    files = assemble(*examples)
    made = (corral.cwd / next(iter(files))).read_text()
    assert "".join(examples[0].split()) == "".join(made.split()), "it is not the template"
    for name, source in files.items():
        (corral.cwd / name).write_text(source, encoding="utf-8")

    assert " passed, 0 failed" in newcomer.type_in(corral, test)
    # `corral test` has just done this, and a second build would be slow.
    assert build == ["corral", "build"]
    assert ":2" in newcomer.type_in(corral, try_it)


@pytest.fixture
def serve(corral, follow, tmp_path):
    def serve(guide, **table):
        author = follow(guide)
        authoring.share_compiled_code(corral)
        allow = {"write": [tmp_path], "store": True}
        plugin = {"source": author.cwd / "words.wasm", "prefix": "", "allow": allow, **table}
        corral.configure({"plugins": {"words": plugin}})
        return corral.serve(era=MODERN, capabilities=ANSWERS_ALL)

    return serve


@pytest.mark.parametrize("guide", GUIDES)
def test_a_guide_has_no_other_examples(guide):
    assert {label for label, _ in manual.fenced(f"docs/{guide}.md")} == {"sh", GUIDES[guide][0]}


@pytest.mark.parametrize("guide", GUIDES)
def test_a_note_is_deleted_only_after_a_yes(serve, guide, tmp_path):
    client, note = serve(guide), tmp_path / "note"
    note.touch()

    def delete(sure):
        answer = {"action": "accept", "content": {"sure": sure}}
        return text(talk(client, call("delete_note", path=str(note)), lambda _: answer).result)

    assert (delete(sure=False), note.exists()) == ("Kept.", True)
    assert (delete(sure=True), note.exists()) == ("Deleted.", False)


@pytest.mark.parametrize("guide", ["rust", "python", "typescript", "go"])
def test_a_list_is_stored_and_keeps_to_the_setting(serve, guide):
    client = serve(guide, settings={"capacity": 2})
    lists = [text(client.call("add_item", name="letters", item=item)) for item in "abc"]
    assert lists == ["a", "b, a", "c, b"]


@pytest.mark.parametrize("guide", ["rust", "python", "typescript"])
def test_the_resources_the_completion_and_the_prompt(serve, guide):
    client = serve(guide)
    assert [resource["uri"] for resource in client.resources()] == ["notes://plan"]
    assert client.read("notes://plan")[0]["text"] == "Ship it."
    with pytest.raises(RpcError, match="no note is called other"):
        client.read("notes://other")

    template = {"type": "ref/resource", "uri": "notes://{name}"}
    typed = {"ref": template, "argument": {"name": "name", "value": "p"}}
    assert client.request("completion/complete", typed)["completion"]["values"] == ["plan"]

    [message] = client.prompt("weekly_review", week="3")["messages"]
    assert message["content"]["text"] == "Review my notes of week 3."


@pytest.mark.parametrize("page", ["README.md", "docs/authoring.md"])
def test_a_first_project_is_that_of_the_python_guide(page):
    assert manual.commands("docs/python.md")[0] in manual.commands(page)


def test_the_documented_case_passes(follow):
    corral = follow("python")
    [cases] = manual.blocks("docs/authoring.md", "toml tests")
    (corral.cwd / "tests.toml").write_text(cases, encoding="utf-8")
    assert "1 passed, 0 failed" in corral.run("test", "--no-build").stdout


def test_a_project_is_added_to_the_config(follow):
    corral = follow("python")
    _, [add] = manual.commands("docs/authoring.md")
    newcomer.type_in(corral, add)
    assert corral.run("call", "words_count_words", '{"text": "to be"}').json["total"] == 2


def test_the_plain_component(corral, guest):
    page = "docs/plain-components.md"
    [function] = manual.blocks(page, "wit")
    assert function in (REPO / "tests" / "guests" / "plain" / "wit" / "plain.wit").read_text()

    shutil.copy(guest("plain"), corral.cwd / "geo.wasm")
    [[command]] = manual.commands(page)
    assert structured(corral.run(*command[1:], "--json").json)["climate"] == "semi-arid"
