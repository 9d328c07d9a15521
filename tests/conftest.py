"""Lets a test in any folder import `builder`."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent))
