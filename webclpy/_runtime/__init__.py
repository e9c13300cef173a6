"""The driver, and what it takes to use it safely. Nothing here knows a WebCL class."""

from . import _native

_native.lib.add_types(id(_native))
