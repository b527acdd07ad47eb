"""Version 1 of an experiment's settings, wherever they stand: in a file, a run, a card, `--set` or a Python call."""

from typing import Any

from retseg._support.settings import merged

_CHANCES = ("warp", "magnify", "degrade", "distract", "paste", "haloes", "reflections")
_AUGMENTATIONS = {
    "flips": ("flip", "chance"),
    "colour": ("colour", "strength"),
    **{name: ("warp", name) for name in ("rotation", "scale", "shear")},
    **{name: (name, "chance") for name in _CHANCES},
}


def overlaid(*layers: dict[str, Any]) -> dict[str, Any]:
    """Version 2 settings from layers of either version. A later layer wins."""
    settings: dict[str, Any] = {}
    for layer in layers:
        settings = _from_version_1(merged(settings, layer))
    return settings


def _from_version_1(settings: dict[str, Any]) -> dict[str, Any]:
    """It kept the augmentations among the patches' settings, and had a setting for each of two steps."""
    for old, (name, key) in _AUGMENTATIONS.items():
        if (value := _taken(settings, "patches", old)) is not None:
            settings = merged(settings, {"augment": {name: {key: value}}})
    side_px, following = _taken(settings, "scaling", "close_up_px"), settings.pop("follow_vessels", None)
    for kind, switch, fields in (("close-up", side_px, {"side_px": side_px}), ("follow-vessels", following, {})):
        if switch is not None:
            steps = _taken(settings, "card", "steps") or ()
            others = [step for step in steps if not (isinstance(step, dict) and step.get("kind") == kind)]
            settings = merged(settings, {"card": {"steps": [{"kind": kind, **fields}] * bool(switch) + others}})
    return settings | {"format_version": 2} if settings.get("format_version") == 1 else settings


def _taken(settings: dict[str, Any], table: str, key: str) -> Any:
    if not isinstance(settings.get(table), dict):
        return None
    settings[table] = dict(settings[table])  # The caller's own stays whole.
    return settings[table].pop(key, None)
