"""Measures a program's own types on the device, since a driver tells only their names."""

import itertools
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from . import constants as cl
from .errors import WebCLException

if TYPE_CHECKING:
    from .context import WebCLContext
    from .device import WebCLDevice

_serials = itertools.count()
_PROBE = """

typedef struct {{ char first; {name} second; }} webclpy_pair;
__kernel void webclpy_probe(__global uint *webclpy_out) {{
    webclpy_out[0] = sizeof({name});
    webclpy_out[1] = sizeof(webclpy_pair) - sizeof({name});
}}
"""


class TypeLayout(NamedTuple):
    size: int
    alignment: int


class TypeProbe:
    def __init__(
        self,
        source: str,
        options: str,
        device: "WebCLDevice",
        new_context: Callable[[list["WebCLDevice"]], "WebCLContext"],
    ) -> None:
        self.serial = next(_serials)
        self._source, self._options = source, options
        self._device, self._new_context = device, new_context
        self._layouts: dict[str, TypeLayout | None] = {}

    def layout(self, name: str) -> TypeLayout | None:
        """None for a type that has no size, or no name that a program could write."""
        if name not in self._layouts:
            self._layouts[name] = self._measure(name)
        return self._layouts[name]

    def _measure(self, name: str) -> TypeLayout | None:
        # A context of its own, since the program's may have been released.
        with self._new_context([self._device]) as context:
            try:
                program = context.buildProgram(
                    self._source + _PROBE.format(name=name), self._options
                )
            except WebCLException as error:
                if error.code == cl.BUILD_PROGRAM_FAILURE:
                    return None
                raise
            answer = np.zeros(2, np.uint32)
            context.createCommandQueue().run(program.createKernel("webclpy_probe"), 1, answer)
        return TypeLayout(*answer.tolist())
