"""Takes one sample of one request."""

import time
from statistics import median

from clients import Cli, Client, Http, Stdio
from exchanges import Exchange

TRANSPORTS: dict[str, type[Client]] = {"stdio": Stdio, "HTTP": Http, "CLI": Cli}


def median_ms(client: Client, exchange: Exchange, seconds: float) -> float:
    """Repeats the request for `seconds`, and at least once, after one that is not counted."""
    client.time(exchange)
    deadline = time.perf_counter() + seconds
    waits = [client.time(exchange)]
    while time.perf_counter() < deadline:
        waits.append(client.time(exchange))
    return median(waits) * 1000
