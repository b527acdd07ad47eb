"""Make retseg's layers, losses and metrics known to Keras as soon as both are imported, in either order.

`keras.models.load_model` then needs no `custom_objects`, and `import retseg` does not import Keras.
"""

import importlib
import importlib.abc
import importlib.util
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


def _register() -> None:
    for module in ("layers", "losses", "metrics", "training.losses", "training.optimisers"):
        importlib.import_module(f"retseg.{module}")


class _AfterKeras(importlib.abc.MetaPathFinder):
    searching = False

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name != "keras" or self.searching:
            return None
        self.searching = True
        try:
            spec: Any = importlib.util.find_spec(name)
        finally:
            self.searching = False
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_register(module: ModuleType) -> None:
                execute(module)
                _register()

            spec.loader.exec_module = execute_and_register
        return spec


def register_with_keras() -> None:
    if sys.modules.get("keras"):
        _register()
    else:
        sys.meta_path.insert(0, _AfterKeras())
