"""The manual's commands that need no other machine do what it says."""

import json
from pathlib import Path

from support import manual, newcomer


def test_the_bundled_plugins(corral):
    home = Path(corral.env["HOME"])
    for folder in ("docs", "notes"):
        (home / folder).mkdir()
    *servers, call = manual.commands("docs/bundled-plugins.md")[0]

    for _, _, plugin, *options in servers:
        client = corral.serve(plugin, *(option.replace("~", str(home)) for option in options))
        assert {name.partition("_")[0] for name in client.tools()} == {plugin}
    assert json.loads(newcomer.type_in(corral, call))["to"]["timezone"] == "Europe/Berlin"


def test_the_life_of_a_token(corral):
    [[add, show, remove]] = manual.commands("docs/teams.md")
    newcomer.type_in(corral, add)
    assert "token:ci" in newcomer.type_in(corral, show)
    newcomer.type_in(corral, remove)
    assert "token:ci" not in newcomer.type_in(corral, show)


def test_the_views_of_the_audit_log(corral):
    corral.run("call", "time_now")
    [[latest, filtered, _endless, summary]] = manual.commands("docs/gate.md")
    assert "time_now" in newcomer.type_in(corral, latest)
    assert "time_now" not in newcomer.type_in(corral, filtered)
    assert "\ntime " in newcomer.type_in(corral, summary)
