"""Each limit stops a guest, names itself, lets smaller work through and spares the next call."""

import pytest

from support.results import error, text

MIB = 1 << 20


@pytest.mark.parametrize(
    ("limit", "value", "tool", "too_much", "within"),
    [
        ("fuel", 50_000_000, "compute", {"steps": 10**18}, {"steps": 1000}),
        ("timeout", "1s", "sleep", {"ms": 3_600_000}, {"ms": 1}),
        ("memory", "32MiB", "allocate", {"mib": 64}, {"mib": 8}),
        ("output", "64KiB", "flood", {"bytes": 100_000}, {"bytes": 10_000}),
    ],
)
def test_a_limit_stops_a_call(unruly, era, limit, value, tool, too_much, within):
    client = unruly(era, limits={limit: value})
    assert limit in error(client.call(tool, **too_much))
    assert "unruly" in client.transport.wait_for_stderr(f"{limit} = ")
    assert text(client.call(tool, **within))


@pytest.mark.parametrize(
    ("limit", "raised", "tool", "arguments"),
    [
        ("memory", "512MiB", "allocate", {"mib": 300}),
        ("output", "12MiB", "flood", {"bytes": 9 * MIB}),
    ],
)
def test_a_default_limit_holds_until_it_is_raised(unruly, limit, raised, tool, arguments):
    assert limit in error(unruly().call(tool, **arguments))
    assert text(unruly(limits={limit: raised}).call(tool, **arguments))


def test_a_loop_runs_out_of_fuel_by_default(unruly):
    # The timeout is lifted so that a slow machine cannot reach it first.
    client = unruly(limits={"timeout": "1h"})
    assert "fuel" in error(client.call("compute", steps=10**18))
    assert text(client.call("count_calls")) == "1"


def test_a_sleep_times_out_by_default(unruly):
    assert "timeout" in error(unruly().call("sleep", ms=3_600_000))


def test_a_loop_with_fuel_to_spare_times_out(unruly):
    client = unruly(limits={"fuel": 10**18, "timeout": "1s"})
    assert "timeout" in error(client.call("spin"))
    assert text(client.call("count_calls")) == "1"


def test_output_is_counted_as_sent(unruly):
    # JSON spells this character in six bytes.
    client = unruly(limits={"output": "64KiB"})
    assert "output" in error(client.call("flood", bytes=20_000, fill="\x01"))


def test_a_result_far_beyond_the_limit_is_still_named(unruly):
    client = unruly()
    assert "output" in error(client.call("flood", bytes=100 * MIB))
    assert text(client.call("count_calls")) == "1"


def test_each_call_gets_the_whole_of_its_fuel(unruly):
    client = unruly(limits={"fuel": 50_000_000})
    for _ in range(30):
        assert text(client.call("compute", steps=1_000_000))


def test_top_level_limits_apply_unless_a_plugin_has_its_own(corral, guest):
    plugins = {
        "small": {"source": guest("unruly")},
        "large": {"source": guest("unruly"), "limits": {"memory": "128MiB"}},
    }
    corral.configure({"limits": {"memory": "32MiB"}, "plugins": plugins})
    client = corral.serve()
    assert "memory" in error(client.call("small_allocate", mib=64))
    assert text(client.call("large_allocate", mib=64))
