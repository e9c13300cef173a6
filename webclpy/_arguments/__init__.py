"""The rules for what a command is given: kernel arguments, work sizes, regions and host arrays."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from . import copies, formats, images, mapping, pinning

__all__ = ["copies", "formats", "images", "mapping", "pinning"]


def __getattr__(name: str) -> object:
    """Loads these on first use, since many programs need none of them."""
    if name in __all__:
        return import_module(f"{__name__}.{name}")
    raise AttributeError(name)
