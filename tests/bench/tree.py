"""A tree of files to browse: 100 in each folder, and 10 folders in each package."""

from pathlib import Path

#: Ends the names of one file in a hundred.
RARE = ".toml"


def plant(root: Path, count: int) -> list[Path]:
    """Writes `count` files of 4 kB, each with a text of its own."""
    files = []
    for number in range(count):
        folder = root / f"package{number // 1000}" / f"module{number // 100}"
        folder.mkdir(parents=True, exist_ok=True)
        file = folder / f"file{number}{'.txt' if number % 100 else RARE}"
        line = f"of {file.name}, with some words to fill it".ljust(42, ".")
        file.write_text("".join(f"line {n:02} {line}\n" for n in range(80)))
        files.append(file)
    return files
