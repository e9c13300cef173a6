"""WebCLSampler."""

from operator import attrgetter
from typing import ClassVar

from . import constants as cl
from ._runtime._native import lib
from ._runtime.handles import Context, Sampler
from ._runtime.resource import InfoTable, Resource
from .errors import WebCLException

_ADDRESSING: dict[int, str] = {
    cl.ADDRESS_NONE: "none",
    cl.ADDRESS_CLAMP_TO_EDGE: "clamp to edge",
    cl.ADDRESS_CLAMP: "clamp",
    cl.ADDRESS_REPEAT: "repeat",
    cl.ADDRESS_MIRRORED_REPEAT: "mirrored repeat",
}
_FILTERS: dict[int, str] = {cl.FILTER_NEAREST: "nearest", cl.FILTER_LINEAR: "linear"}


class WebCLSampler(Resource[Sampler]):
    """How a kernel reads an image's pixels, from `context.createSampler`."""

    _INVALID = cl.INVALID_SAMPLER
    _GET_INFO = lib.clGetSamplerInfo
    _INFO: ClassVar[InfoTable] = {
        cl.SAMPLER_CONTEXT: attrgetter("_context"),
        cl.SAMPLER_NORMALIZED_COORDS: attrgetter("_normalized"),
        cl.SAMPLER_ADDRESSING_MODE: attrgetter("_addressing"),
        cl.SAMPLER_FILTER_MODE: attrgetter("_filter"),
    }

    def __init__(
        self, context: object, parent: Context, normalized: bool, addressing: int, filter: int
    ) -> None:
        are_ints = isinstance(addressing, int) and isinstance(filter, int)
        if not (are_ints and addressing in _ADDRESSING and filter in _FILTERS):
            raise WebCLException(cl.INVALID_VALUE, "expected an ADDRESS_ and a FILTER_ constant")
        if addressing in (cl.ADDRESS_REPEAT, cl.ADDRESS_MIRRORED_REPEAT) and not normalized:
            raise WebCLException(cl.INVALID_VALUE, "the REPEAT modes need normalized coordinates")
        self._normalized, self._addressing, self._filter = modes = normalized, addressing, filter
        handle = Sampler(lib.clCreateSampler, lib.clReleaseSampler, parent, parent, *modes)
        super().__init__(context, handle)

    def _describe(self, handle: Sampler) -> str:
        return f"({_ADDRESSING[self._addressing]}, {_FILTERS[self._filter]})"
