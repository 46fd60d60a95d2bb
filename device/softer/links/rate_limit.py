"""Limits how often a broken or hostile caller is served."""

from collections import defaultdict, deque

MOST_PER_MINUTE = 12  # more than a person asks for


class RateLimit:
    """Each key is counted apart, so that a flood of one does not keep out another."""

    def __init__(self) -> None:
        self._times: dict[str, deque[float]] = defaultdict(lambda: deque(maxlen=MOST_PER_MINUTE))

    def admits(self, key: str, now_s: float) -> bool:
        times = self._times[key]
        if len(times) == MOST_PER_MINUTE and now_s - times[0] < 60:
            return False
        times.append(now_s)
        return True
