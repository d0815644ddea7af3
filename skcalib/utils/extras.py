"""Importing what only an extra installs."""

from importlib import import_module
from typing import Any


def require(module: str, extra: str) -> Any:
    """The module, or an error that says how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(
            f"This needs {module.partition('.')[0]}, which the extra skcalib[{extra}] installs: "
            f'run pip install ".[{extra}]" in a checkout of skcalib.'
        ) from error
