"""Compiles a C project and the SDK into one WASI reactor module. `corral build` runs it."""

import hashlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path

SDK = Path(os.environ["CORRAL_SDK"])
TOOLS = Path(os.environ["CORRAL_TOOLS"])

TARGET = ["-target", "wasm32-wasi", "-O2"]
LANGUAGE = ["-std=gnu17", "-Wall", "-Wextra", "-UNDEBUG", "-I", str(SDK / "include")]
LINK = ["-mexec-model=reactor", "-s", "-Wl,-z,stack-size=1048576"]
# What the host passes in lies in the call's memory, which the bindings must not give to `free`.
BINDINGS = ["-w", "-Dfree=corral_leave_to_the_call"]

BINARY_SUFFIXES = {".a", ".dll", ".dylib", ".lib", ".o", ".obj", ".so"}
TOOL_FOLDERS = {"__pycache__", "node_modules", "target", "venv"}


def compile_c(*arguments: str | Path) -> None:
    # Zig builds its libc into this cache, so all projects share one.
    cache = str(TOOLS / "zig-cache")
    environment = {**os.environ, "ZIG_GLOBAL_CACHE_DIR": cache, "ZIG_LOCAL_CACHE_DIR": cache}
    command = [sys.executable, "-m", "ziglang", "cc", *TARGET, *arguments]
    if subprocess.run(command, env=environment, check=False).returncode != 0:
        sys.exit(1)


def project_files() -> list[Path]:
    files: list[Path] = []
    for folder, inner, names in os.walk(".", followlinks=True):
        inner[:] = [it for it in inner if not it.startswith(".") and it not in TOOL_FOLDERS]
        files += (Path(folder, name) for name in names if not name.startswith("."))
    return sorted(files)


def project_flags() -> list[str]:
    """Editors read the same file, so they see the code as the compiler does."""
    path = Path("compile_flags.txt")
    lines = path.read_text(encoding="utf-8").splitlines() if path.exists() else []
    return [line.strip() for line in lines if line.strip()]


def refuse_binary_libraries(files: list[Path], flags: list[str]) -> None:
    found = [str(it) for it in files if it.suffix in BINARY_SUFFIXES or ".so" in it.suffixes[:1]]
    found += [flag for flag in flags if flag.startswith("-l") and flag not in ("-lc", "-lm")]
    if found:
        sys.exit(
            f"error: cannot use {', '.join(found)}: a plugin is built from source alone. "
            "Put the library's .c and .h files in the project instead."
        )


def sdk_objects() -> list[Path]:
    """Compiled once for each version of the SDK, whichever project comes first."""
    digest = hashlib.sha256(Path(__file__).read_bytes())
    for path in sorted(SDK.rglob("*.[ch]")):
        digest.update(path.name.encode() + b"\0" + path.read_bytes())
    finished = TOOLS / "objects" / digest.hexdigest()[:16]
    if not finished.exists():
        print("compiling the SDK and the C library; this happens once", flush=True)
        finished.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=finished.parent) as scratch:
            staged = Path(scratch, "objects")
            staged.mkdir()
            generated = SDK / "generated"
            compile_c(*BINDINGS, "-c", generated / "sdk.c", "-o", staged / "sdk.o")
            for source in (SDK / "src").glob("*.c"):
                output = staged / f"{source.stem}.o"
                compile_c(*LANGUAGE, "-isystem", generated, "-c", source, "-o", output)
            try:
                staged.rename(finished)
            except OSError:
                # Another build may have finished the same work first.
                if not finished.exists():
                    raise
    return sorted(finished.glob("*.o"))


def main() -> None:
    files, flags = project_files(), project_flags()
    refuse_binary_libraries(files, flags)
    sources = [f"./{path}" for path in files if path.suffix == ".c"]
    if not sources:
        sys.exit("error: the project has no .c file. One must define `corral_manifest`.")
    output = os.environ["CORRAL_OUTPUT"]
    compile_c(*LANGUAGE, *flags, *LINK, *sources, *sdk_objects(), "-o", output)


if __name__ == "__main__":
    main()
