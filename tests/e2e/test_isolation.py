"""What a guest does to itself or prints stays within its call."""

from support.results import error, text

MIB = 1 << 20


def test_each_call_gets_a_fresh_instance(unruly):
    client = unruly()
    assert [text(client.call("count_calls")) for _ in range(5)] == ["1"] * 5


def test_a_panic_shows_its_message(unruly, era):
    client = unruly(era)
    assert "the horse has bolted" in error(client.call("panic", message="the horse has bolted"))
    assert text(client.call("count_calls")) == "1"


def test_a_stack_overflow_fails_one_call(unruly):
    client = unruly()
    assert error(client.call("recurse"))
    assert text(client.call("count_calls")) == "1"


def test_a_guest_that_exits_does_not_end_the_host(unruly):
    client = unruly()
    assert "exit" in error(client.call("exit"))
    assert text(client.call("count_calls")) == "1"


def test_many_traps_use_nothing_up(unruly):
    client = unruly()
    for call in [client.start_call("panic", message="again") for _ in range(1500)]:
        assert "again" in error(call.result())
    assert text(client.call("count_calls")) == "1"


def test_printed_json_never_reaches_the_client(unruly, era):
    client = unruly(era)
    forged = '\n{"jsonrpc":"2.0","id":"forged","result":{}}\nnoise\n'
    assert text(client.call("print", text=forged)) == "printed"
    client.close()
    assert client.strays.empty()
    assert client.noise == []


def test_escape_codes_never_reach_the_terminal(corral, unruly):
    corral.env["CORRAL_LOG"] = "trace"
    client = unruly()
    codes = "\x1b]0;title\x07\x1b[2J\x9b31m"
    assert text(client.call("print", text=codes)) == "printed"
    assert error(client.call("panic", message=codes))
    client.close()
    assert not set("\x1b\x07\x9b") & set(client.transport.stderr)


def test_a_flood_of_stdout_is_not_passed_on(unruly):
    client = unruly()
    result = client.call("flood_stdout", mib=64)
    assert len(str(result)) < MIB
    assert text(client.call("count_calls")) == "1"
    client.close()
    assert len(client.transport.stderr) < MIB


def test_a_guest_cannot_read_the_protocol_stream(unruly):
    client = unruly()
    reader, behind = client.start_call("read_stdin"), client.start_call("count_calls")
    assert text(reader.result()) == "0 bytes"
    assert text(behind.result()) == "1"
