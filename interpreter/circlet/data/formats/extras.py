"""Libraries that only some jobs need, and that pyproject.toml lists as extras."""

import importlib
from types import ModuleType

from circlet.errors import UnsupportedError


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """As in `import_extra("h5py", "hdf5", "reading HDF5")`."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise UnsupportedError(
            f"{purpose} needs the extra {extra!r} ({error}): "
            f'in circlet\'s source folder, run pip install ".[{extra}]"'
        ) from None
