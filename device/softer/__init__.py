"""Softer's door side: everything that runs on the Pi."""

import os

__version__ = "0.2.0.dev0"

# onnxruntime reads this once, on import, and reports usage to its maker without it.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
