"""A photo's flags, as the short hashes by which an acceptance remembers what it answered."""

from collections.abc import Iterable

from retseg._support.hashes import digest
from retseg.batch.record import Entry
from retseg.reasons import flags_in

FLAG_DIGITS = 6


def flag_hashes(codes: Iterable[str]) -> tuple[str, ...]:
    return tuple(digest(str(code))[:FLAG_DIGITS] for code in codes)


def flags_of(entry: Entry) -> tuple[str, ...]:
    """Those of the checks, whatever a review has ruled since."""
    return flag_hashes(flags_in(entry.reasons)) if entry.status != "failed" else ()
