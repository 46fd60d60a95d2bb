"""Who holds which badge or PIN, by everyone's records together."""

from collections import defaultdict
from collections.abc import Collection

from softer.door.credentials import Credential
from softer.replication.credentials import KeyedHash, is_in_force, matcher
from softer.replication.records import PersonRecord


def revocations_of(credential: Credential, records: Collection[PersonRecord]) -> frozenset[str]:
    """Their tags."""
    matches = matcher(credential)
    return frozenset(
        tag for record in records for tag, each in record.revoked.values.items() if matches(each)
    )


def holders_of(credential: Credential, records: Collection[PersonRecord]) -> list[PersonRecord]:
    """There are several if doors gave it to different people while they were apart."""
    matches, revocations = matcher(credential), revocations_of(credential, records)
    return [r for r in records if is_in_force(r.credentials.values.values(), matches, revocations)]


def hashes_in_force(records: Collection[PersonRecord]) -> dict[str, set[KeyedHash]]:
    """By each person's id. One credential under two keys reads as two, unlike in `holders_of`."""
    revocations: dict[KeyedHash, frozenset[str]] = defaultdict(frozenset)
    for record in records:
        for tag, each in record.revoked.values.items():
            revocations[each] |= {tag}

    def in_force(record: PersonRecord) -> set[KeyedHash]:
        issues = record.credentials.values.values()
        hashes = (each.hash for each in issues)
        return {each for each in hashes if is_in_force(issues, each.__eq__, revocations[each])}

    return {record.id: in_force(record) for record in records}
