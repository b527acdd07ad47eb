import pytest

from retseg.batch.old_reasons import with_reasons
from retseg.batch.record import Entry

EMPTY = "empty: avr (zone B shows fewer than 3 veins); empty: eye (the side cannot be told)"


@pytest.mark.parametrize(
    ("status", "text", "flags"),
    [
        ("ok", EMPTY, ""),
        ("ok", "lettering was found, and 1.2% of the field is hidden with it", ""),
        ("flagged", f"a poor photo: it seems dark; no optic disc was found; {EMPTY}", "poor no_disc"),
        ("flagged", "its disc mask has been edited and was kept; --overwrite replaces it", "mask_unused"),
        ("flagged", "words that no release knows; and more", "earlier"),
        ("failed", "cannot be read; it is cut short", "bad_file"),
    ],
)
def test_a_stored_text_gets_its_codes_and_stays_as_it_was(status, text, flags):
    row = Entry.parse(with_reasons({"image": "a", "status": status, "reason": text}), "journal").row
    assert (row["reason"], row["flags"]) == (text, flags)
