"""The bundled `time` plugin."""

import time
from datetime import datetime

import pytest

from support.results import error, structured


@pytest.fixture
def clock(corral):
    return corral.serve("time")


def test_now_is_the_present_in_the_named_zone(clock):
    now = structured(clock.call("time_now", timezone="asia/kathmandu"))
    assert abs(now["unix"] - time.time()) < 60
    assert datetime.fromisoformat(now["datetime"]).timestamp() == now["unix"]
    assert now["datetime"].endswith("+05:45")
    assert now["timezone"] == "Asia/Kathmandu"


@pytest.mark.parametrize(
    ("value", "granted", "zone"),
    [
        ("Asia/Tokyo", [], "UTC"),
        ("Asia/Tokyo", ["TZ"], "Asia/Tokyo"),
        (":/usr/share/zoneinfo/Asia/Tokyo", ["TZ"], "Asia/Tokyo"),
        ("JST-9", ["TZ"], "JST"),
    ],
)
def test_the_default_zone_is_tz_only_when_granted(corral, value, granted, zone):
    corral.env["TZ"] = value
    corral.configure({"plugins": {"time": {"source": "time", "allow": {"env": granted}}}})
    assert structured(corral.serve().call("time_now"))["timezone"] == zone


@pytest.mark.parametrize(
    ("given", "source", "in_berlin", "hours", "note"),
    [
        ("2026-01-15 9am", "America/New_York", "2026-01-15T15:00:00+01:00", 6, None),
        ("2026-03-15 09:00", "America/New_York", "2026-03-15T14:00:00+01:00", 5, None),
        ("2026-07-01T23:30:00Z", None, "2026-07-02T01:30:00+02:00", 2, None),
        ("2026-07-01 12:00", "UTC+5:30", "2026-07-01T08:30:00+02:00", -3.5, None),
        ("2026-03-08 02:30", "America/New_York", "2026-03-08T08:30:00+01:00", 5, "skips"),
        ("2026-11-01 01:30", "America/New_York", "2026-11-01T06:30:00+01:00", 5, "repeats"),
    ],
)
def test_conversion_follows_the_rules_of_the_date(clock, given, source, in_berlin, hours, note):
    arguments = {"time": given, "from": source, "to": "Europe/Berlin"}
    result = structured(clock.call("time_convert", **arguments))
    assert (result["to"]["datetime"], result["hours_ahead"]) == (in_berlin, hours)
    assert note in result["note"] if note else "note" not in result


def test_bad_input_is_quoted_with_a_way_forward(clock):
    assert "try America/New_York" in error(clock.call("time_now", timezone="New York"))
    assert "IANA" in error(clock.call("time_now", timezone="Mars/Olympus"))
    for impossible in ("25:00", "2026-02-30 10:00", "noon"):
        message = error(clock.call("time_convert", time=impossible))
        assert impossible in message
        assert "14:30" in message
