"""Subscribes and collects notifications, in whichever way an era does it."""

from .client import MODERN, PATIENCE, Client, Json, Pending

UPDATED = "notifications/resources/updated"
LISTS = ("tools", "prompts", "resources")


def list_changed(kind: str) -> str:
    return f"notifications/{kind}/list_changed"


def received(client: Client, method: str) -> list[Json]:
    """The params of the notifications of this kind that have arrived. It drops the others."""
    messages = [client.notifications.get() for _ in range(client.notifications.qsize())]
    return [message["params"] for message in messages if message["method"] == method]


class Subscription:
    """Is in force once it has been made. An older client always hears of every list."""

    def __init__(self, client: Client, *uris: str, lists: tuple[str, ...] = ()) -> None:
        self.client = client
        self.uris = uris
        self.stream: Pending | None = None
        if client.era >= MODERN:
            wanted: Json = {f"{kind}ListChanged": True for kind in lists}
            if uris:
                wanted["resourceSubscriptions"] = uris
            self.stream = client.start("subscriptions/listen", {"notifications": wanted})
            client.notification("notifications/subscriptions/acknowledged")
        else:
            for uri in uris:
                client.request("resources/subscribe", {"uri": uri})

    def until(self, *awaited: str) -> list[str]:
        """All that is heard until each of these has been: a URI for an update, else a method."""
        heard: list[str] = []
        while not set(awaited) <= set(heard):
            message = self.client.notifications.get(timeout=PATIENCE)
            method = message["method"]
            heard.append(message["params"]["uri"] if method == UPDATED else method)
        return heard

    def end(self) -> None:
        if self.stream:
            self.client.cancel(self.stream)
        else:
            for uri in self.uris:
                self.client.request("resources/unsubscribe", {"uri": uri})
