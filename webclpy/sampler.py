"""WebCLSampler."""

from operator import attrgetter
from typing import TYPE_CHECKING, ClassVar

from . import constants as cl
from ._handles import SamplerHandle
from ._native import lib
from ._resource import InfoTable, Resource
from .errors import WebCLException

if TYPE_CHECKING:
    from .context import WebCLContext

_ADDRESSING: dict[int, str] = {
    cl.ADDRESS_NONE: "none",
    cl.ADDRESS_CLAMP_TO_EDGE: "clamp to edge",
    cl.ADDRESS_CLAMP: "clamp",
    cl.ADDRESS_REPEAT: "repeat",
    cl.ADDRESS_MIRRORED_REPEAT: "mirrored repeat",
}
_FILTERS: dict[int, str] = {cl.FILTER_NEAREST: "nearest", cl.FILTER_LINEAR: "linear"}


class WebCLSampler(Resource[SamplerHandle]):
    _INVALID = cl.INVALID_SAMPLER
    _INFO: ClassVar[InfoTable] = {
        cl.SAMPLER_CONTEXT: attrgetter("_context"),
        cl.SAMPLER_NORMALIZED_COORDS: attrgetter("_normalized"),
        cl.SAMPLER_ADDRESSING_MODE: attrgetter("_addressing"),
        cl.SAMPLER_FILTER_MODE: attrgetter("_filter"),
    }

    def __init__(
        self, context: "WebCLContext", normalized: bool, addressing: int, filter: int
    ) -> None:
        parent = context._live()
        if addressing not in _ADDRESSING or filter not in _FILTERS:
            raise WebCLException(cl.INVALID_VALUE, "expected an ADDRESS_ and a FILTER_ constant")
        if addressing in (cl.ADDRESS_REPEAT, cl.ADDRESS_MIRRORED_REPEAT) and not normalized:
            raise WebCLException(cl.INVALID_VALUE, "the REPEAT modes need normalized coordinates")
        self._normalized, self._addressing, self._filter = normalized, addressing, filter
        handle = SamplerHandle.create(lib.clCreateSampler, parent, normalized, addressing, filter)
        super().__init__(context, handle)

    def _describe(self) -> str:
        return f"({_ADDRESSING[self._addressing]}, {_FILTERS[self._filter]})"
