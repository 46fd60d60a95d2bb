"""Everything that an owner can ask of a door, and what each answer holds, by topic.

The command line imports this at its start, so nothing here may import NumPy.
"""

# ruff: noqa: F403
from softer.admin.requests.backup import *
from softer.admin.requests.base import *
from softer.admin.requests.calibration import *
from softer.admin.requests.commissioning import *
from softer.admin.requests.credentials import *
from softer.admin.requests.door import *
from softer.admin.requests.enrollment import *
from softer.admin.requests.groups import *
from softer.admin.requests.people import *
from softer.admin.requests.privacy import *
from softer.admin.requests.sync import *
