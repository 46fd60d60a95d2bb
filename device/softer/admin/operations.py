"""What each request does. The socket, SSH and a state folder all go through this table."""

from softer.admin import (
    backup,
    calibration,
    commissioning,
    enrollment,
    guided_enrollment,
    light_operations,
    sync_voices,
    verification,
)
from softer.admin.session import Operations

OPERATIONS: Operations = {
    **light_operations.OPERATIONS,
    **calibration.OPERATIONS,
    **commissioning.OPERATIONS,
    **enrollment.OPERATIONS,
    **guided_enrollment.OPERATIONS,
    **backup.OPERATIONS,
    **sync_voices.OPERATIONS,
    **verification.OPERATIONS,
}
