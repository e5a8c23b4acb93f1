"""What a user gets to see, for tests of access rules."""

from .client import MODERN, Client
from .notices import Subscription

HR = {"access": {"groups": ["hr"]}}


def subscribe(client: Client, *addresses: str) -> Subscription:
    """Subscribes to as many as the server allows, whether it refuses the rest or ignores them."""
    if client.era >= MODERN:
        return Subscription(client, *addresses)
    for uri in addresses:
        client.start("resources/subscribe", {"uri": uri}).reply.exception()
    return Subscription(client)
