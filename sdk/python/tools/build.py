"""Builds the project in the working directory. `corral build` runs this."""

import importlib.resources
import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path
from typing import Any

import dependencies
from dependencies import BuildError

ENTRY = "_corral_entry"
IGNORED = shutil.ignore_patterns(".*", "__pycache__")


def build(project: Path, sdk: Path, scratch: Path, output: Path) -> None:
    if not (project / "plugin.py").is_file() and not (project / "plugin/__init__.py").is_file():
        raise BuildError(f"there is no plugin.py in {project}")
    metadata = read_metadata(project / "pyproject.toml")
    packages, stage = scratch / "packages", scratch / "stage"
    dependencies.install(metadata.get("dependencies", []), packages)

    shutil.rmtree(stage, ignore_errors=True)
    sources = copy_project(project, stage)
    provided = {path.name: path for path in packages.iterdir()}
    provided.setdefault("tzdata", Path(str(importlib.resources.files("tzdata"))))
    provided["corral"] = sdk / "corral"
    for name, path in provided.items():
        if (stage / name).exists() or (stage / f"{name}.py").exists():
            raise BuildError(f"the project's `{name}` hides the package of that name; rename it")
        copy(path, stage)
    dependencies.refuse_native_files(stage)

    start = (metadata.get("version", "0.0.0"), metadata.get("description"), sources)
    (stage / f"{ENTRY}.py").write_text(
        "import sys\n"
        "sys.dont_write_bytecode = True\n"
        "from corral._guest.exports import *\n"
        "from corral._guest import boot\n"
        f"boot.start{start!a}\n"
    )
    componentize(sdk / "wit", stage, scratch, output)


def read_metadata(pyproject: Path) -> dict[str, Any]:
    if not pyproject.is_file():
        return {}
    try:
        metadata = dict(tomllib.loads(pyproject.read_text(encoding="utf-8")).get("project", {}))
    except tomllib.TOMLDecodeError as error:
        raise BuildError(f"{pyproject.name}: {error}") from None
    if "dependencies" in metadata.get("dynamic", ()):
        raise BuildError(f"{pyproject.name}: list the dependencies under [project], not as dynamic")
    return metadata


def copy_project(project: Path, stage: Path) -> list[str]:
    """Copies modules and packages alone, so that no stray file is published in a component."""
    stage.mkdir(parents=True)
    for path in project.iterdir():
        is_code = path.suffix == ".py" or (path / "__init__.py").is_file()
        if is_code and not re.match(r"\.|tests?$|test_|conftest\.py$", path.name):
            copy(path, stage)
    return sorted(path.relative_to(stage).as_posix() for path in stage.rglob("*.py"))


def copy(path: Path, folder: Path) -> None:
    if path.is_dir():
        shutil.copytree(path, folder / path.name, ignore=IGNORED)
    else:
        shutil.copyfile(path, folder / path.name)


def componentize(wit: Path, stage: Path, scratch: Path, output: Path) -> None:
    # componentize-py adds the active environment's packages, so it is shown an empty one.
    environment = scratch / "empty"
    (environment / "lib" / "site-packages").mkdir(parents=True, exist_ok=True)
    command: list[str | Path] = [Path(sys.executable).with_name("componentize-py"), "--quiet"]
    command += ["--wit-path", wit, "--world", "sdk", "--world-module", "corral_wit"]
    command += ["componentize", ENTRY, "--python-path", stage, "--output", output]
    variables = {**os.environ, "VIRTUAL_ENV": str(environment), "RUST_BACKTRACE": "0"}
    done = subprocess.run(
        command, env=variables, capture_output=True, encoding="utf-8", errors="replace"
    )
    if done.returncode:
        raise BuildError(f"the plugin could not be imported:\n{authors_part(done.stderr)}")


def authors_part(report: str) -> str:
    """The guest's traceback, without componentize-py's own around it or the SDK's first frames."""
    report = report.partition("AssertionError: ")[2] or report
    report = re.split(r"\n+Caused by:\n(?!.*wasm)", report)[0]
    outer = rf'  File "({ENTRY}\.py|corral/_guest/boot\.py|[^"]*importlib[^"]*)".*\n(    .*\n)*'
    return re.sub(outer, "", report.replace('File "/0/', 'File "')).strip()


if __name__ == "__main__":
    try:
        paths = (Path(os.environ[f"CORRAL_{name}"]) for name in ("SDK", "SCRATCH", "OUTPUT"))
        build(Path.cwd(), *paths)
    except BuildError as error:
        sys.exit(f"error: {error}")
