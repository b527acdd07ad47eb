"""The ways in which a training patch is varied. An experiment's `[augment]` table has each under its name."""

from typing import TYPE_CHECKING

from pydantic import create_model

from retseg._support.settings import Settings
from retseg.training.augment.atrophy import Atrophy
from retseg.training.augment.bleeds import Bleeds
from retseg.training.augment.choroid import Choroid
from retseg.training.augment.coarsen import Coarsen
from retseg.training.augment.cupping import Cupping
from retseg.training.augment.decoys import Decoys
from retseg.training.augment.degrade import Compress, Darken, Degrade, Glare, Narrow, Shade, Veil
from retseg.training.augment.distract import Distract
from retseg.training.augment.effects import Blur, Colour, Grey, Noise
from retseg.training.augment.flip import Flip
from retseg.training.augment.haloes import Haloes
from retseg.training.augment.lettering import Lettering
from retseg.training.augment.magnify import Magnify
from retseg.training.augment.paste import Paste
from retseg.training.augment.pigment import Pigment
from retseg.training.augment.reflections import Reflections
from retseg.training.augment.warp import Warp

# In the order in which they apply.
AUGMENTATIONS = (
    *(Warp, Magnify, Flip),
    *(Paste, Bleeds, Decoys, Cupping, Haloes, Reflections, Atrophy, Choroid),
    *(Pigment, Distract, Degrade, Veil, Narrow, Shade, Glare, Darken, Lettering, Compress, Coarsen),
    *(Colour, Blur, Noise, Grey),
)

if TYPE_CHECKING:
    Augmentations = Settings
else:
    _FIELDS = {kind.__name__.lower(): (kind, kind()) for kind in AUGMENTATIONS}
    Augmentations = create_model("Augmentations", __base__=Settings, **_FIELDS)
