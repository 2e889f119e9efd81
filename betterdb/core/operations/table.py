"""The table of operations, gathered from the modules of this package. Routes, commands and tools all read it."""

import importlib
import pkgutil
from typing import Any

from betterdb.core import operations
from betterdb.core.operations.base import Operation

OPERATIONS: dict[str, Operation[Any, Any]] = {}
SUBJECTS: dict[str, str] = {}
"""The module that declares each operation. Its command is in the module of the same name under `cli`."""

for _module in pkgutil.iter_modules(operations.__path__):
    for _value in list(vars(importlib.import_module(f"{operations.__name__}.{_module.name}")).values()):
        if isinstance(_value, Operation):
            OPERATIONS[_value.name], SUBJECTS[_value.name] = _value, _module.name
