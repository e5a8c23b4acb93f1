"""Makes folders of files, and shows whether anything in them changed."""

from pathlib import Path


def plant(root: Path, *names: str) -> None:
    """Makes each file, with its folders. Each holds "hay"."""
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("hay")


def snapshot(root: Path) -> dict[Path, tuple[int, int, int]]:
    """Differs after any write, move, removal or change of times."""
    stats = {path: path.lstat() for path in root.rglob("*")}
    return {path: (stat.st_ino, stat.st_size, stat.st_mtime_ns) for path, stat in stats.items()}
