"""What a handheld camera does: a narrow field, poor light, glare and compression, alone or together."""

import numpy as np

from retseg.datasets import artefacts
from retseg.training.augment.base import Augmentation, Look, Share
from retseg.training.augment.patch import Patch


class Degrade(Augmentation):
    """A poor camera, whose faults come together. Each augmentation named here has this chance in its patches."""

    inherited = True
    narrow: Share = 0.15
    shade: Share = 0.25
    glare: Share = 0.15
    darken: Share = 0.15
    compress: Share = 0.5
    blur: Share = 0.35
    noise: Share = 0.35
    grey: Share = 0.2


class Veil(Look):
    """Haze, as from a cataract. The labels stay, so that a network finds as much as it would in the clear photo."""

    inherited = True

    def __call__(self, patch: Patch, rng: np.random.Generator) -> None:
        lit = patch.photo[::4, ::4][patch.photo[::4, ::4, 0] > 0]
        if len(lit):
            colour = lit.mean(axis=0)
            colour += (rng.uniform(0.4, 0.8) - colour) * rng.uniform(0, 0.8)
            blurred = artefacts.blur(patch.photo, rng.uniform(0.3, 2.6))
            patch.photo = artefacts.add_veil(blurred, colour, rng.uniform(0.15, 0.6))


class Narrow(Look):
    """A rim, sharp or soft, crosses the patch of a fundus photo."""

    inherited = True

    def __call__(self, patch: Patch, rng: np.random.Generator) -> None:
        if not patch.fundus:
            return
        shape, radius, angle = patch.photo.shape, rng.uniform(120, 600), rng.uniform(0, 2 * np.pi)
        direction = np.array([np.sin(angle), np.cos(angle)])
        centre = np.array(shape[:2]) * rng.uniform(0.3, 0.7, 2) + (radius - 15) * direction
        field = artefacts.aperture(shape, centre, radius, 12 ** rng.random())
        patch.narrow_to(field, rng)
        patch.masks = patch.masks * (field > 0.3)


class Shade(Look):
    inherited = True

    def __call__(self, patch: Patch, rng: np.random.Generator) -> None:
        patch.photo = artefacts.shade(patch.photo, patch.anywhere(rng), rng.uniform(30, 200), rng.uniform(0.3, 0.85))


class Glare(Look):
    inherited = True

    def __call__(self, patch: Patch, rng: np.random.Generator) -> None:
        width, strength = 3 * 60 ** rng.random(), rng.uniform(0.2, 0.9)
        patch.photo = artefacts.add_glare(patch.photo, patch.anywhere(rng), width, strength)


class Darken(Look):
    inherited = True

    def __call__(self, patch: Patch, rng: np.random.Generator) -> None:
        patch.photo = np.rint(patch.photo * rng.uniform(50, 150)) / 255


class Compress(Look):
    inherited = True

    def __call__(self, patch: Patch, rng: np.random.Generator) -> None:
        # A small frame is enlarged before the network sees it, and its JPEG blocks with it.
        image, shrinking = artefacts.to_image(patch.photo), max(1, rng.uniform(0.3, 2))
        small = image.resize((round(image.width / shrinking), round(image.height / shrinking)))
        damaged = artefacts.compress(artefacts.from_image(small), int(rng.integers(20, 90)))
        patch.photo = artefacts.from_image(artefacts.to_image(damaged).resize(image.size))
