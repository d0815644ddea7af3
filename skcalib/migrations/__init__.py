"""Opening what earlier releases stored (docs/architecture.md, "Stored objects")."""

from typing import Any

from skcalib.migrations import format_1, format_2, legacy_models, legacy_reading  # noqa: F401
from skcalib.migrations.old_names import serve_old_names
from skcalib.utils.formats import MIGRATIONS


def install(public: dict[str, Any]) -> None:
    """Let `pickle.load` open files of every earlier format, given the public objects by name."""
    MIGRATIONS.update({1: format_1.migrate, 2: format_2.migrate})
    serve_old_names(public)
