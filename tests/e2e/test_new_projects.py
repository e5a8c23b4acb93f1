"""From nothing to a tested plugin, in each language and outside the checkout."""

import pytest

from support import authoring
from support.paths import REPO

pytestmark = pytest.mark.timeout(1800)

EXAMPLES = sorted(manifest.parent for manifest in (REPO / "plugins").glob("*/plugin.toml"))


@pytest.mark.parametrize("language", authoring.LANGUAGES)
def test_new_build_check_test(language, tmp_path):
    corral = authoring.author(tmp_path)
    corral.run("new", "--lang", language, "Mes données/my plugin")
    corral.cwd = tmp_path / "Mes données" / "my plugin"

    corral.run("build")
    assert corral.run("check", "--strict").stdout == "errors: 0, advice: 0\n"
    tested = corral.run("test").stdout
    assert " passed, 0 failed" in tested
    assert "fuel" in tested
    assert "my-plugin_" in corral.run("list", "--source", "./my-plugin.wasm").stdout


@pytest.mark.parametrize("project", EXAMPLES, ids=lambda project: project.name)
def test_the_example_plugins(project):
    corral = authoring.author(project)
    assert " passed, 0 failed" in corral.run("test").stdout
    corral.run("check", "--strict")
