"""The official TypeScript and Python clients work with Corral, each in both eras."""

import pytest

from support import official, tour
from support.asker import Asker
from support.results import structured, text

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


@pytest.mark.parametrize("drive", [official.typescript_dialogue, official.python_dialogue])
def test_a_client_approves_answers_and_subscribes(corral, tmp_path, era, channel, drive):
    asker = Asker(corral, tmp_path)
    asker.configure(approve="writes")
    uri = "asker://page/one"
    dialogue = official.Dialogue(
        uri=uri,
        calls=[
            {"name": "asker_greet", "arguments": {}},
            {"name": "asker_announce", "arguments": {"uris": [uri]}},
        ],
        values={"approve": True, "name": "Ada"},
    )
    results = drive(corral, era, channel, dialogue)

    assert results["version"] == era
    approval, question = results["questions"]
    assert "asker_greet" in approval
    assert question == "The plugin `asker` asks: What is your name?"
    assert text(results["calls"][0]) == "Hello, Ada."
    assert asker.deeds == ["Hello, Ada."]
    assert results["updated"] == uri
