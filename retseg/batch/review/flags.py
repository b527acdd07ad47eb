"""A photo's flags, as the short hashes by which an acceptance remembers what it answered."""

import re

from retseg._support.hashes import digest
from retseg.batch.record import Entry

FLAG_DIGITS = 6


def flag_hash(flag: str) -> str:
    """Without its advice and its figures, whose last digits differ between computers."""
    return digest(re.sub(r"\d[\d.]*", "", flag.partition("; ")[0]))[:FLAG_DIGITS]


def flags_of(entry: Entry) -> tuple[str, ...]:
    if entry.flags or entry.status != "flagged":
        return entry.flags
    # An earlier retseg kept its flags only as text.
    return tuple(map(flag_hash, entry.reason.partition("; empty: ")[0].split("; ")))
