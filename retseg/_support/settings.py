"""The base of everything that is read from TOML or JSON: checked data, never code."""

import tomllib
from importlib.resources.abc import Traversable
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from retseg._support.errors import RetsegError
from retseg._support.files import read_text


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @classmethod
    def parse(cls, content: Any, source: object) -> Self:
        """Check a mapping or JSON text; an error names `source` and each wrong key."""
        try:
            return cls.model_validate_json(content) if isinstance(content, str | bytes) else cls.model_validate(content)
        except ValidationError as error:
            raise RetsegError(f"{source}: {'; '.join(map(_describe, error.errors()))}") from None

    @classmethod
    def from_toml(cls, path: Traversable) -> Self:
        return cls.parse(read_toml(path), path)

    def but(self, **changes: Any) -> Self:
        return self.parse(dict(self) | changes, type(self).__name__.lower())


def _describe(fault: Any) -> str:
    message = "no such setting" if fault["type"] == "extra_forbidden" else fault["msg"].removeprefix("Value error, ")
    key = ".".join(map(str, fault["loc"]))
    return f"{key}: {message}" if key else message


def read_toml(path: Traversable) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise RetsegError(f"{path} is not valid TOML: {error}") from None


def parse_assignments(assignments: list[str]) -> dict[str, Any]:
    """Turn `["patches.size=64", "loss=focal"]` into nested settings. A value that is not TOML is text."""
    settings: dict[str, Any] = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals:
            raise RetsegError(f"expected KEY=VALUE, found {assignment!r}")
        try:
            value = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            value = text
        for part in reversed(key.strip().split(".")):
            value = {part: value}
        settings = merged(settings, value)
    return settings


def merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    result = dict(base)
    for key, value in changes.items():
        both_tables = isinstance(value, dict) and isinstance(base.get(key), dict)
        result[key] = merged(base[key], value) if both_tables else value
    return result
