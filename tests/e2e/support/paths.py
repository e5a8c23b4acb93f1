"""Where the checkout keeps things."""

import os
from pathlib import Path

REPO = Path(__file__).resolve().parents[3]
TARGET = REPO / "target"
NPM_BIN = TARGET / "tools" / "npm" / "node_modules" / ".bin"
BINARY = Path(os.environ.get("CORRAL_BIN", TARGET / "release" / "corral")).resolve()
