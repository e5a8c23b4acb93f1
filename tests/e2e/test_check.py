"""`corral check`."""

import pytest


@pytest.fixture
def review(corral, guest):
    return corral.run("check", "--json", guest("flawed"), code=1).json


@pytest.mark.parametrize(
    "words",
    [
        ("`double__underscore`", "clients refuse the name"),
        ("`union`", "`anyOf` at its top"),
        ("`look_ahead`", "schema", "unusable"),
        ("`days`", "default is invalid"),
    ],
)
def test_errors(review, words):
    assert len(review["errors"]) == 4
    assert any(all(word in error for word in words) for error in review["errors"]), review


@pytest.mark.parametrize(
    "words",
    [
        ("`get_user`", "resource template"),
        ("data://orders", "Make it a tool"),
        ("`run`", "vague"),
        ("`run`", "no description"),
        ("`run`", "does not describe `what`"),
        ("`run`", "no hints"),
        ("data://orders", "no description"),
        ("prompt `ask`", "no description"),
        ("16 tools",),
        ("`data://`", "generic"),
        ("`net`", "without a reason"),
    ],
)
def test_advice(review, words):
    assert len(review["advice"]) == 11
    assert any(all(word in advice for word in words) for advice in review["advice"]), review


def test_advice_fails_only_a_strict_check(corral, guest):
    assert "advice: " in corral.run("check", guest("unruly")).stdout
    corral.run("check", "--strict", guest("unruly"), code=1)


@pytest.mark.parametrize("name", ["files", "fetch", "memory", "time"])
def test_the_bundled_plugins_pass(corral, name):
    assert corral.run("check", "--strict", name).stdout == "errors: 0, advice: 0\n"


def test_another_contract_version_is_refused_with_both(corral, guest, tmp_path):
    component = guest("echo").read_bytes()
    for interface in (b"manifest", b"tools", b"types", b"definitions"):
        name = b"corral:plugin/" + interface
        component = component.replace(name + b"@0.1.0", name + b"@0.9.0")
    (tmp_path / "later.wasm").write_bytes(component)
    for command in (["check"], ["list", "--source"]):
        said = corral.run(*command, tmp_path / "later.wasm", code=2).stderr
        assert "built for version 0.9.0" in said
        assert "has version 0.1.0" in said
