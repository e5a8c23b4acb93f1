"""A rule on a `file://` pattern hides files from a user, in the sandbox too."""

import json

import pytest

from support.access import HR, subscribe
from support.questions import call, refusal
from support.results import error, text


@pytest.fixture
def shelf(team, tmp_path):
    """A folder that `files` may write, in which `dept/hr` and `plan.txt` are for `hr` alone."""
    root = tmp_path / "the shelf"
    (root / "dept" / "hr").mkdir(parents=True)
    (root / "dept" / "hr" / "salaries.txt").write_text("needle: classified")
    (root / "plan.txt").write_text("needle: classified")
    (root / "dept" / "menu.txt").write_text("needle: oats")
    rules = {f"{root.as_uri()}/dept/hr/*": HR, f"{root.as_uri()}/plan.txt": HR}
    team.configure({"files": {"source": "files", "allow": {"write": [root]}, "resource": rules}})
    return root


def reply_to(client, request):
    return json.dumps(client.start(*request).reply.result())


def test_a_file_rule_hides_contents_from_tools_prompts_and_reads(shelf, users):
    (shelf / "shortcut").symlink_to("dept/hr/salaries.txt")
    (shelf / "side door").symlink_to("dept/hr")
    insider, outsider = users()
    paths = ["plan.txt", "dept/hr/salaries.txt", "dept/../plan.txt", "shortcut"]
    for path in [*paths, "side door/salaries.txt"]:
        for request in (
            call("files_read", path=path),
            ("prompts/get", {"name": "files_review", "arguments": {"path": path}}),
            ("resources/read", {"uri": (shelf / path).as_uri()}),
        ):
            assert "classified" in reply_to(insider, request), request
            assert "classified" not in refusal(outsider, request), request
    search = call("files_search", pattern="needle")
    assert "classified" in reply_to(insider, search)
    assert "classified" not in reply_to(outsider, search)
    assert "oats" in reply_to(outsider, search)


def test_a_file_rule_hides_names(shelf, users):
    insider, outsider = users()
    review = {"type": "ref/prompt", "name": "files_review"}

    def completing(typed):
        return "completion/complete", {"ref": review, "argument": {"name": "path", "value": typed}}

    for name, request in (
        ("salaries", call("files_list", depth=5)),
        ("plan.txt", call("files_list")),
        ("salaries", call("files_find", pattern="*.txt")),
        ("salaries", ("resources/list", {})),
        ("plan.txt", ("resources/read", {"uri": shelf.as_uri()})),
        ("plan.txt", ("prompts/get", {"name": "files_overview", "arguments": {}})),
        ("salaries", completing("dept/hr/")),
        ("plan.txt", completing("p")),
    ):
        assert name in reply_to(insider, request), request
        assert name not in reply_to(outsider, request), request
    assert "menu.txt" in text(outsider.call("files_list", depth=5))


def test_a_hidden_file_cannot_be_changed_or_moved_into_view(shelf, users):
    insider, outsider = users()
    before = {path: path.is_file() and path.read_text() for path in shelf.rglob("*")}
    for source, target in (
        ("dept", "moved"),
        ("dept/hr", "moved"),
        ("dept/hr/salaries.txt", "moved"),
        ("plan.txt", "moved"),
        ("dept/menu.txt", "plan.txt"),
    ):
        error(outsider.call("files_move", **{"from": source}, to=target, overwrite=True))
    for path in ("plan.txt", "dept/hr/new.txt"):
        error(outsider.call("files_write", path=path, content="forged"))
    assert {path: path.is_file() and path.read_text() for path in shelf.rglob("*")} == before

    text(outsider.call("files_move", **{"from": "dept/menu.txt"}, to="menu.txt"))
    text(insider.call("files_write", path="dept/hr/new.txt", content="true"))


def test_a_file_rule_follows_the_path_that_the_plugin_sees(team, tmp_path, users):
    for name in ("hr", "desk/hr"):
        (tmp_path / name).mkdir(parents=True)
        (tmp_path / name / "note").write_text(f"in {name}")
    allow = {"read": [{"path": tmp_path, "as": "/docs"}]}
    files = {"source": "files", "allow": allow, "resource": {"file:///docs/hr/*": HR}}
    team.configure({"files": files})
    insider, outsider = users()
    assert "in hr" in text(insider.call("files_read", path="/docs/hr/note"))
    assert "in hr" not in error(outsider.call("files_read", path="/docs/hr/note"))
    assert "in desk/hr" in text(outsider.call("files_read", path="/docs/desk/hr/note"))


def test_no_notice_tells_of_a_change_to_a_hidden_file(shelf, users):
    (shelf / "shortcut").symlink_to("plan.txt")
    plan, shortcut, menu = (shelf / name for name in ("plan.txt", "shortcut", "dept/menu.txt"))
    watched = [path.as_uri() for path in (plan, shortcut, menu)]
    insider, outsider = (subscribe(client, *watched) for client in users())
    plan.write_text("changed")
    insider.until(plan.as_uri(), shortcut.as_uri())
    heard = []
    for size in (1, 2):
        menu.write_text("x" * size)
        heard += outsider.until(menu.as_uri())
    assert set(heard) == {menu.as_uri()}


def test_no_notice_tells_of_the_files_of_a_hidden_plugin(team, tmp_path, users):
    plan, menu = tmp_path / "hr" / "plan", tmp_path / "desk" / "menu"
    plugins = {}
    for path, rules in ((plan, HR), (menu, {})):
        path.parent.mkdir()
        path.touch()
        plugins[path.name] = {"source": "files", "allow": {"read": [path.parent]}, **rules}
    team.configure(plugins)
    insider, outsider = (subscribe(client, plan.as_uri(), menu.as_uri()) for client in users())
    plan.write_text("changed")
    insider.until(plan.as_uri())
    for size in (1, 2):
        menu.write_text("x" * size)
        assert outsider.until(menu.as_uri()) == [menu.as_uri()]
    assert str(plan.parent) not in refusal(
        outsider.client, ("resources/read", {"uri": "file:///x"})
    )
