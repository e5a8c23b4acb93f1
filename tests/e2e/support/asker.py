"""Configures the guest that asks questions, and shows what it did."""

from pathlib import Path
from typing import Any

from . import guests
from .client import MODERN, Client, Json
from .config import to_toml
from .corral import Channel, Corral
from .questions import ANSWERS_ALL


class Asker:
    """The plugin `asker`, which may write to `desk` and sees it as `/desk`."""

    def __init__(self, corral: Corral, desk: Path) -> None:
        self.corral = corral
        self.desk = desk
        self.configure()

    def configure(self, *, top: Json | None = None, **table: Any) -> Path:
        """Saves a config with these keys in the plugin's table, and those of `top` above it."""
        allow = {"write": [{"path": self.desk, "as": "/desk"}], **table.pop("allow", {})}
        plugin = {"source": guests.build("asker"), "allow": allow, **table}
        top = top or {}
        return self.save(to_toml({**top, "plugins": {"asker": plugin, **top.get("plugins", {})}}))

    def save(self, text: str) -> Path:
        """Replaces the config in one step, so that a running server never sees half of it."""
        draft = self.corral.home / "draft"
        draft.write_text(text, encoding="utf-8")
        return draft.replace(self.corral.home / "corral.toml")

    def serve(
        self, era: str = MODERN, channel: Channel = "pipes", capabilities: Json = ANSWERS_ALL
    ) -> Client:
        return self.corral.serve(era=era, channel=channel, capabilities=capabilities)

    @property
    def deeds(self) -> list[str]:
        """A line for each time that the plugin acted."""
        path = self.desk / "deeds"
        return path.read_text().splitlines() if path.exists() else []
