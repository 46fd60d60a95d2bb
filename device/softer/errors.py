"""Every error that Softer raises on purpose. A message names the cause and what to do about it."""


class SofterError(Exception):
    """The root: commands print its message and exit with status 2."""


class BadInput(SofterError):
    """A name, file, option or message that cannot be used as given."""


class BadAudio(BadInput):
    """A recording that nothing can safely be measured from."""


class Fault(SofterError):
    """A part of the door is missing or broken. Any fault denies entry."""


class Damaged(Fault):
    """One stored record fails its checksum or cannot be decoded. The others can still be used."""
