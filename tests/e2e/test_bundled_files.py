"""The bundled `files` plugin."""

import base64
import json
import re

import pytest

from support.client import RpcError
from support.results import error, text

PROJECT = {
    ".git/HEAD": "needle\n",
    ".gitignore": "build/\n*.log\n",
    "README.md": "# Demo\n",
    "build/out.txt": "needle\n",
    "run.log": "needle\n",
    "src/.gitignore": "!keep.log\n/generated.rs\n",
    "src/drop.log": "needle\n",
    "src/generated.rs": "needle\n",
    "src/keep.log": "needle\n",
    "src/main.rs": "one\nNeedle(2)\nthree\nfour\n",
}


def plant(root, contents):
    for name, content in contents.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content.encode() if isinstance(content, str) else content)


def every_page(client, tool, **arguments):
    """The lines of all pages, following each cursor as a model would."""
    lines = text(client.call(tool, **arguments)).splitlines()
    while more := re.fullmatch(r"\[.*cursor=(.*)\.\]", lines[-1]):
        lines[-1:] = text(client.call(tool, **arguments, cursor=json.loads(more[1]))).splitlines()
    return lines


def edit(client, path, *pairs, **options):
    edits = [{"old_text": old, "new_text": new} for old, new in pairs]
    return client.call("files_edit", path=path, edits=edits, **options)


@pytest.fixture
def root(tmp_path):
    plant(tmp_path / "my project", PROJECT)
    return tmp_path / "my project"


@pytest.fixture
def files(corral, root):
    return corral.serve("files", "--write", root)


def test_a_read_grant_shows_only_read_only_tools(corral, root):
    tools = corral.serve("files", "--read", root).tools()
    assert set(tools) == {"files_read", "files_list", "files_find", "files_search"}
    assert all(tool["annotations"]["readOnlyHint"] for tool in tools.values())


def test_read_gives_a_range_by_any_form_of_path(files, root):
    main = root / "src/main.rs"
    for path in ("src/main.rs", "./build/../src/main.rs", str(main), main.as_uri()):
        page = text(files.call("files_read", path=path, line=2, limit=2))
        assert page == "2\tNeedle(2)\n3\tthree\n[There is more. Continue with line=4.]"


def test_read_pages_a_long_line_and_shows_a_picture(files, root):
    plant(root, {"min.js": "é" * 35_000 + "end", "a.png": b"\x89PNG\0"})
    first = text(files.call("files_read", path="min.js"))
    skip = int(first.rpartition("skip=")[2].rstrip(".]"))
    second = text(files.call("files_read", path="min.js", skip=skip))
    assert (first + second).count("é") == 35_000
    assert second.endswith("end\n")
    assert files.call("files_read", path="a.png")["content"][0]["mimeType"] == "image/png"


def test_read_explains_each_failure(files, root):
    plant(root, {"a.bin": b"\0\1", "../outside.txt": "private"})
    assert "does not exist" in error(files.call("files_read", path="nope"))
    assert "is a folder" in error(files.call("files_read", path="src"))
    assert "binary" in error(files.call("files_read", path="a.bin"))
    assert "last is line 4" in error(files.call("files_read", path="src/main.rs", line=5))
    assert f"granted folders: {root}" in error(files.call("files_read", path="../outside.txt"))


def test_lists_honour_gitignore_at_every_level(files, root):
    inside = ["src/.gitignore", "src/keep.log", "src/main.rs"]
    assert every_page(files, "files_list", path="src") == inside
    top = [".gitignore", "README.md", "src/"]
    assert every_page(files, "files_list", path=".", depth=9) == top + inside
    assert "build/" in every_page(files, "files_list", path=".", include_ignored=True)
    assert str(root) in text(files.call("files_list"))


@pytest.mark.parametrize(
    ("pattern", "found"),
    [
        ("readme", ["README.md"]),
        ("*.{rs,md}", ["README.md", "src/main.rs"]),
        ("**/*.log", ["src/keep.log"]),
        ("src/m*", ["src/main.rs"]),
    ],
)
def test_find_takes_text_or_a_glob(files, pattern, found):
    assert every_page(files, "files_find", pattern=pattern) == found


def test_search_has_the_usual_options(files, root):
    plant(root, {"a.bin": b"needle\0", "large.txt": "x\n" * 50_000 + "far away"})

    def search(pattern, **options):
        return every_page(files, "files_search", pattern=pattern, **options)

    assert search("needle") == ["src/keep.log:1:needle"]
    assert search("^far") == ["large.txt:50001:far away"]
    assert len(search("needle", include_ignored=True)) == 5
    assert search("needle", ignore_case=True, glob="*.rs") == ["src/main.rs:2:Needle(2)"]
    around = ["src/main.rs-1-one", "src/main.rs:2:Needle(2)", "src/main.rs-3-three"]
    assert search("e(", literal=True, context=1, path="src/main.rs") == around
    assert "literal=true" in error(files.call("files_search", pattern="e("))
    assert "not a glob" in error(files.call("files_search", pattern="e", glob="[a"))


@pytest.mark.parametrize("limit", [1, 2, 7])
def test_small_pages_add_up_to_one_large_page(files, root, limit):
    folders = ("a", "a/b", "a-b", "a.b", 'a "b": c')
    plant(root, {f"{folder}/{name}": "hit\nhit\n" for folder in folders for name in "xy"})
    for tool, arguments, count in [
        ("files_list", {"path": ".", "depth": 9}, 21),
        ("files_find", {"pattern": "x"}, 5),
        ("files_search", {"pattern": "hit"}, 20),
    ]:
        whole = every_page(files, tool, **arguments)
        assert len(whole) == count
        assert every_page(files, tool, **arguments, limit=limit) == whole


def test_a_link_loop_is_listed_but_not_followed(files, root):
    (root / "src/up").symlink_to("..")
    assert every_page(files, "files_find", pattern="up") == ["src/up@"]


def test_write_makes_folders_and_leaves_nothing_behind(files, root):
    assert "Created" in text(files.call("files_write", path="new/deep/a.txt", content="first"))
    assert "Replaced" in text(files.call("files_write", path="new/deep/a.txt", content="ü" * 10**6))
    assert "is a folder" in error(files.call("files_write", path="new/deep", content=""))
    assert [path.name for path in (root / "new").rglob("*")] == ["deep", "a.txt"]
    assert (root / "new/deep/a.txt").read_bytes() == "ü".encode() * 10**6


def test_write_refuses_a_folder_that_is_only_readable(corral, root, tmp_path):
    (tmp_path / "out").mkdir()
    client = corral.serve("files", "--read", root, "--write", tmp_path / "out")
    assert "read-only" in error(client.call("files_write", path=str(root / "a"), content="x"))
    assert "Created" in text(client.call("files_write", path=str(tmp_path / "out/a"), content="x"))


def test_the_operator_learns_which_grant_is_missing(corral, root, tmp_path):
    grants = ("--source", "files", "--read", root, "--write", root / "src")
    outside = json.dumps({"path": str(tmp_path / "other/a.txt")})
    assert "read = [" in corral.run("call", *grants, "files_read", outside, code=3).stderr
    read_only = json.dumps({"path": str(root / "a.txt"), "content": ""})
    assert "write = [" in corral.run("call", *grants, "files_write", read_only, code=3).stderr


def test_hidden_credentials_are_left_out_of_results(files, root):
    plant(root, {".env": "needle"})
    assert ".env" not in every_page(files, "files_list", path=".")
    assert every_page(files, "files_search", pattern="needle") == ["src/keep.log:1:needle"]


def test_edit_shows_a_diff_and_keeps_the_mark_and_line_endings(files, root):
    before = b"\xef\xbb\xbfone\r\ntwo\r\nthree\r\n"
    plant(root, {"dos.txt": before})
    change = ("two\nthree", "2\n2.5\nthree")
    assert "-two\n+2\n+2.5\n" in text(edit(files, "dos.txt", change, dry_run=True))
    assert (root / "dos.txt").read_bytes() == before
    assert "-two\n+2\n+2.5\n" in text(edit(files, "dos.txt", change))
    assert (root / "dos.txt").read_bytes() == b"\xef\xbb\xbfone\r\n2\r\n2.5\r\nthree\r\n"


def test_edit_applies_all_or_nothing(files, root):
    assert "edit 2" in error(edit(files, "src/main.rs", ("one", "1"), ("absent", "")))
    assert "line 1, 4" in error(edit(files, "src/main.rs", ("o", "0")))
    assert (root / "src/main.rs").read_text() == PROJECT["src/main.rs"]


def test_edit_changes_the_file_behind_a_link(files, root):
    (root / "src/link.md").symlink_to("../README.md")
    text(edit(files, "src/link.md", ("Demo", "Real")))
    assert (root / "src/link.md").is_symlink()
    assert (root / "README.md").read_text() == "# Real\n"


@pytest.mark.parametrize("mode", [0o755, 0o600])
def test_edit_keeps_the_permissions(files, root, mode):
    (root / "README.md").chmod(mode)
    text(edit(files, "README.md", ("Demo", "Real")))
    assert (root / "README.md").stat().st_mode & 0o777 == mode


def test_move_overwrites_only_when_told(files, root):
    def move(source, target, **options):
        return files.call("files_move", **{"from": source, "to": target}, **options)

    assert "overwrite=true" in error(move("README.md", "run.log"))
    assert "inside it" in error(move("src", "src/inner"))
    assert "does not exist" in error(move("nope", "other"))
    text(move("README.md", "run.log", overwrite=True))
    text(move("build", "old/build"))
    assert (root / "run.log").read_text() == "# Demo\n"
    assert (root / "old/build/out.txt").is_file()
    assert not (root / "build").exists()


def test_every_file_is_listed_once_across_pages_and_nested_grants(corral, tmp_path):
    names = [f"d{number % 3}/{number}.txt" for number in range(1200)]
    plant(tmp_path, dict.fromkeys(names, ""))
    client = corral.serve("files", "--read", tmp_path, "--write", tmp_path / "d1")
    uris = [resource["uri"] for resource in client.resources()]
    assert sorted(uris) == sorted((tmp_path / name).as_uri() for name in names)


def test_resources_are_text_bytes_or_a_list(files, root):
    odd = "año #1? 100%25.md"
    plant(root, {odd: "hola", "a.bin": b"\xff\0"})
    assert (root / odd).as_uri() in [resource["uri"] for resource in files.resources()]
    [note] = files.read((root / odd).as_uri())
    assert (note["text"], note["mimeType"]) == ("hola", "text/markdown")
    assert base64.b64decode(files.read((root / "a.bin").as_uri())[0]["blob"]) == b"\xff\0"
    assert (root / "src/main.rs").as_uri() in files.read((root / "src").as_uri())[0]["text"]
    with pytest.raises(RpcError, match="does not exist"):
        files.read((root / "nope").as_uri())


def test_prompts_embed_files(files):
    for prompt, argument in [("files_review", "focus"), ("files_explain", "question")]:
        file, request = files.prompt(prompt, path="README.md", **{argument: "typos"})["messages"]
        assert file["content"]["resource"]["text"] == "# Demo\n"
        assert "typos" in request["content"]["text"]
    readme, request = files.prompt("files_overview")["messages"]
    assert readme["content"]["resource"]["text"] == "# Demo\n"
    assert "src/main.rs" in request["content"]["text"]


def test_paths_are_completed(files, root):
    def complete(reference, typed):
        params = {"ref": reference, "argument": {"name": "path", "value": typed}}
        return files.request("completion/complete", params)["completion"]["values"]

    prompt = {"type": "ref/prompt", "name": "files_review"}
    assert complete(prompt, "s") == ["src/"]
    assert complete(prompt, "src/M") == ["src/main.rs"]
    assert complete(prompt, "nope/") == []
    template = {"type": "ref/resource", "uri": "file:///{+path}"}
    assert complete(template, "") == [f"{root}/"[1:]]
    assert complete(template, f"{root}/re"[1:]) == [f"{root}/README.md"[1:]]
