"""`seed_challenges`, for a process that has this folder on its PYTHONPATH."""

import random
import secrets

secrets.choice = random.Random(0).choice
