"""Stored settings of earlier versions, in a run's experiment file or on a card, as today's."""

from typing import Any

from retseg._support.settings import merged
from retseg.inference.card import options_from_version_2

FORMAT_VERSION = 3
_CHANCES = ("warp", "magnify", "degrade", "distract", "paste", "haloes", "reflections")
_AUGMENTATIONS = {
    "flips": ("flip", "chance"),
    "colour": ("colour", "strength"),
    **{name: ("warp", name) for name in ("rotation", "scale", "shear")},
    **{name: (name, "chance") for name in _CHANCES},
}


def migrated(settings: dict[str, Any]) -> dict[str, Any]:
    """A file that names no version is taken to be of today's."""
    if settings.get("format_version") == 1:
        settings = from_version_1(settings) | {"format_version": 2}
    if settings.get("format_version") == 2:
        settings = settings | {"format_version": FORMAT_VERSION}
        if isinstance(settings.get("options"), dict):
            settings["options"] = options_from_version_2(settings["options"])
    return settings


def from_version_1(settings: dict[str, Any]) -> dict[str, Any]:
    """It kept the augmentations among the patches' settings, and had a setting for each of two steps."""
    settings = dict(settings)
    for old, (name, key) in _AUGMENTATIONS.items():
        if (value := _taken(settings, "patches", old)) is not None:
            settings = merged(settings, {"augment": {name: {key: value}}})
    steps: list[dict[str, Any]] = []
    if side_px := _taken(settings, "scaling", "close_up_px"):
        steps.append({"kind": "close-up", "side_px": side_px})
    if settings.pop("follow_vessels", False):
        steps.append({"kind": "follow-vessels"})
    return merged(settings, {"card": {"steps": steps}}) if steps else settings


def _taken(settings: dict[str, Any], table: str, key: str) -> Any:
    if not isinstance(settings.get(table), dict):
        return None
    settings[table] = dict(settings[table])  # The caller's own stays whole.
    return settings[table].pop(key, None)
