"""How a server is started, and how Corral is configured for it."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import builds

#: A plugin's table in the config, by dotted keys.
Table = Mapping[str, object]

#: Never reached, but each call is still counted against it.
AMPLE_RATE = {"limits.action_rate": "1000000/s"}


@dataclass(frozen=True)
class Launch:
    command: list[str | Path]
    #: Its `$HOME` and working directory.
    home: Path
    #: Its tool that returns its `text` argument.
    tool: str = "echo"
    variables: dict[str, str] = field(default_factory=dict)
    #: The arguments that make it listen on `{address}`, if it can.
    http: tuple[str, ...] = ()
    #: Where it keeps the token that its HTTP clients send.
    token_file: Path | None = None
    #: False if it differs from another server only over HTTP.
    stdio: bool = True
    #: Whether it answers `subscriptions/listen`.
    subscriptions: bool = False

    @property
    def env(self) -> dict[str, str]:
        return {"PATH": os.environ["PATH"], "HOME": str(self.home), **self.variables}


def serve(home: Path, *arguments: str | Path, tool: str = "echo_echo", **variables: str) -> Launch:
    """`corral serve`, with `home` as its own folder."""
    return Launch(
        [builds.corral(), "serve", *arguments],
        home,
        tool,
        {"CORRAL_HOME": str(home), **variables},
        ("--http", "{address}"),
        home / "http-token",
        subscriptions=True,
    )


def configured(
    home: Path, plugins: Mapping[str, Table], top: Table | None = None, **variables: str
) -> Launch:
    """Corral with a config of these plugins. The first of them has the echo tool."""
    keys = dict(top or {})
    for name, table in plugins.items():
        keys |= {f"plugins.{name}.{key}": value for key, value in table.items()}
    # TOML writes strings and lists as JSON does.
    lines = [f"{k} = {json.dumps(v, ensure_ascii=False, default=str)}\n" for k, v in keys.items()]
    # A folder of its own, since no grant reaches into Corral's.
    own = home / "corral"
    own.mkdir(parents=True)
    (own / "corral.toml").write_text("".join(lines), encoding="utf-8")
    return serve(own, tool=f"{next(iter(plugins))}_echo", **variables)


def with_cache(launch: Launch, cache: Path) -> Launch:
    """Lets Corral use the code that another has compiled."""
    (launch.home / "cache").symlink_to(cache)
    return launch


def with_built_code(launch: Launch) -> Launch:
    """Lets Corral use what `corral build` has compiled, which saves seconds for each language."""
    return with_cache(launch, builds.AUTHORING / "cache")
