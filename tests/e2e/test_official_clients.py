"""The official TypeScript and Python clients work with Corral, each in both eras."""

import pytest

from support import official, tour
from support.results import structured

each_client = pytest.mark.parametrize("drive", [official.typescript, official.python])


@each_client
def test_a_client_explores_this_repository(corral, era, drive):
    results = drive(corral, era, tour.JOB)
    assert results["version"] == era
    tour.check(results)


@each_client
def test_a_client_accepts_every_content_type(corral, guest, era, drive):
    job = official.Job(
        serve=[guest("showcase")],
        call={"name": "showcase_everything", "arguments": {}},
        read={"uri": "showcase://bytes"},
        prompt={"name": "showcase_briefing", "arguments": {}},
    )
    results = drive(corral, era, job)

    kinds = {block["type"] for block in results["call"]["content"]}
    assert kinds == {"text", "image", "audio", "resource_link", "resource"}
    assert results["read"]["contents"][0]["blob"].startswith("AAECAw")
    assert [message["role"] for message in results["prompt"]["messages"]] == ["user", "assistant"]


@each_client
def test_a_client_accepts_the_schemas_of_a_plain_component(corral, guest, era, drive):
    corral.configure({"plugins": {name: {"source": guest(name)} for name in ("plain", "showcase")}})
    job = official.Job(
        serve=[],
        call={"name": "plain_find_city", "arguments": {"city_name": "Windhoek"}},
        read={"uri": "showcase://readme"},
        prompt={"name": "showcase_briefing", "arguments": {}},
    )
    assert structured(drive(corral, era, job)["call"])["climate"] == "semi-arid"
