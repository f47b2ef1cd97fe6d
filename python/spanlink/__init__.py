"""spanlink finds which mentions in a text name the same thing.

>>> model = spanlink.load("en")
>>> model.predict("Mara sold her bicycle. She walks now.").texts
[['Mara', 'her', 'She']]
"""

import typing as _typing

from . import _library
from ._errors import BudgetError, Error, UsageError
from ._model import Model, load
from ._result import Edit, Entity, Result

__all__ = ["BudgetError", "Edit", "Entity", "Error", "Model", "Result", "UsageError", "load"]
__version__: str

# Pickles and tracebacks then hold the public names, which will not move.
for _class in (BudgetError, Edit, Entity, Error, Result, UsageError):
    _class.__module__ = __name__

if not _typing.TYPE_CHECKING:  # or a misspelt name would pass the type checker

    def __getattr__(name):
        if name == "__version__":
            return _library.library().spanlink_version().decode()
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
