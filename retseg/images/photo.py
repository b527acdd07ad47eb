"""A photo as all models get it: decoded once, with its field of view."""

from dataclasses import dataclass

from PIL import Image

from retseg.images.field import Field, find_field
from retseg.images.reading import PhotoSource, read_reduced


@dataclass(frozen=True)
class Photo:
    picture: Image.Image  # at 1/`reduction` of the photo's size
    reduction: int
    field: Field  # at the photo's own size

    @classmethod
    def read(cls, source: PhotoSource, *, fundus: bool = True, field_px: int | None = None) -> "Photo":
        """A large photo is reduced, as far as its field stays `field_px` across."""
        needed_px = field_px
        while True:
            picture, reduction, size = read_reduced(source, needed_px)
            field = find_field(picture).scaled(reduction, size) if fundus else Field.whole(size)
            if reduction == 1 or field.diameter >= reduction * (field_px or 0):
                return cls(picture, reduction, field)
            needed_px = 2 * max(size) // reduction  # The field fills too little of the photo.

    def as_decoded(self) -> "Photo":
        """As if the reduced picture were the photo."""
        return Photo(self.picture, 1, self.field.scaled(1 / self.reduction, self.picture.size))
