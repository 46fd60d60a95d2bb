"""The operations that need neither NumPy nor a model, so that a state folder opens quickly."""

from softer.admin import credentials, door, groups, importing, people, privacy, sync
from softer.admin.session import Operations

OPERATIONS: Operations = {
    **door.OPERATIONS,
    **people.OPERATIONS,
    **credentials.OPERATIONS,
    **importing.OPERATIONS,
    **groups.OPERATIONS,
    **privacy.OPERATIONS,
    **sync.OPERATIONS,
}
