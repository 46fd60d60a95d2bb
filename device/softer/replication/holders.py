"""Who holds which badge or PIN, by everyone's records together."""

from collections import defaultdict
from collections.abc import Collection, Iterator

from softer.door.credentials import Credential
from softer.replication.credentials import KeyedHash, is_in_force, matcher
from softer.replication.records import PersonRecord, SharedRecord, Tombstone


def revocations_of(credential: Credential, records: Collection[SharedRecord]) -> frozenset[str]:
    """Their tags."""
    matches = matcher(credential)
    return frozenset(tag for tag, each in _revocations(records) if matches(each))


def holders_of(credential: Credential, records: Collection[SharedRecord]) -> list[PersonRecord]:
    """There are several if doors gave it to different people while they were apart."""
    matches, revocations = matcher(credential), revocations_of(credential, records)
    people = (each for each in records if isinstance(each, PersonRecord))
    return [r for r in people if is_in_force(r.credentials.values.values(), matches, revocations)]


def hashes_in_force(records: Collection[SharedRecord]) -> dict[str, set[KeyedHash]]:
    """By each person's id. One credential under two keys reads as two, unlike in `holders_of`."""
    revocations: dict[KeyedHash, frozenset[str]] = defaultdict(frozenset)
    for tag, each in _revocations(records):
        revocations[each] |= {tag}

    def in_force(record: PersonRecord) -> set[KeyedHash]:
        issues = record.credentials.values.values()
        hashes = (each.hash for each in issues)
        return {each for each in hashes if is_in_force(issues, each.__eq__, revocations[each])}

    return {each.id: in_force(each) for each in records if isinstance(each, PersonRecord)}


def keys_in_use(records: Collection[SharedRecord]) -> set[str]:
    people = (each for each in records if isinstance(each, PersonRecord))
    held = {issue.hash.key for each in people for issue in each.credentials.values.values()}
    return held | {each.key for _, each in _revocations(records)}


def _revocations(records: Collection[SharedRecord]) -> Iterator[tuple[str, KeyedHash]]:
    for record in records:
        if isinstance(record, PersonRecord | Tombstone):
            yield from record.revoked.values.items()
