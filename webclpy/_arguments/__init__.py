"""The rules for what a command is given: kernel arguments, work sizes, regions and host arrays."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from . import formats, images, mapping

__all__ = ["formats", "images", "mapping"]


def __getattr__(name: str) -> object:
    """Loads the rules for images and mappings on first use, since many programs have neither."""
    if name in __all__:
        return import_module(f"{__name__}.{name}")
    raise AttributeError(name)
