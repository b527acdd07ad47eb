import numpy as np
import pytest
from support import write_dicom

from retseg.images.reading import read_photo


@pytest.mark.parametrize("bits", [8, 16])
@pytest.mark.parametrize(("said", "known"), [("YES", True), ("NO", None)])
def test_burnt_in_text_is_made_known(tmp_path, bits, said, known):
    path = write_dicom(tmp_path / "a", np.ones((8, 8, 3), f"u{bits // 8}"), bits=bits, BurnedInAnnotation=said)
    assert read_photo(path).info.get("burned_in") is known
