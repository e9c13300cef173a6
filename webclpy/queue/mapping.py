"""Mapping buffers as NumPy arrays.

A NumPy view cannot be revoked, so it never points into memory that the driver could free.
A buffer that lives in host memory is mapped in place; any other through a copy.
"""

from typing import Any, NamedTuple

from .. import _host
from .. import constants as cl
from .._host import Array, HostData
from .._native import ffi, lib
from ..buffer import WebCLBuffer
from ..errors import WebCLException
from ..event import WaitList, WebCLEvent
from .buffers import BufferCommands

_MAP_FLAGS = cl.MAP_READ, cl.MAP_WRITE, cl.MAP_READ | cl.MAP_WRITE, cl.MAP_WRITE_INVALIDATE_REGION


class _Mapping(NamedTuple):
    host: Any
    offset: int
    writes: bool
    in_place: bool


class MappingCommands(BufferCommands):
    def enqueueMapBuffer(
        self,
        buffer: WebCLBuffer,
        blocking: bool,
        mapFlags: int,
        offset: int,
        size: int,
        eventWaitList: WaitList = None,
        event: WebCLEvent | None = None,
    ) -> Array:
        """A range of the buffer as a uint8 array, valid until `enqueueUnmapMemObject`."""
        handle = self._handle_of(buffer, WebCLBuffer)
        storage = handle.storage
        if mapFlags not in _MAP_FLAGS:
            raise WebCLException(cl.INVALID_VALUE, "mapFlags must be MAP_READ, MAP_WRITE or both")
        if writes := mapFlags != cl.MAP_READ:
            self._target_handle(buffer)
        offset, size = buffer._range(offset, size)

        view = (
            _host.alignedArray(size, "u1") if storage is None else storage[offset : offset + size]
        )
        host = ffi.from_buffer(view)
        in_place = storage is not None and self._device._quirks.maps_in_place
        if in_place:  # OpenCL promises that the pointer it returns is the one into the storage
            mapping = handle, mapFlags, offset, size
            self._submit(lib.clEnqueueMapBuffer, mapping, eventWaitList, event, blocking)
        else:
            read = handle, offset, size, host
            self._submit(lib.clEnqueueReadBuffer, read, eventWaitList, event, blocking, host)
        if event is not None:
            event._command = cl.COMMAND_MAP_BUFFER
        mappings = buffer._fits.setdefault(_Mapping, {}).setdefault(lib.address_of(host), [])
        mappings.append(_Mapping(host, offset, writes, in_place))
        return view

    def enqueueUnmapMemObject(
        self,
        memObject: WebCLBuffer,
        mapped: HostData,
        eventWaitList: WaitList = None,
        event: WebCLEvent | None = None,
    ) -> None:
        """Ends a mapping, given its array or a view of that with the same start."""
        handle = self._handle_of(memObject, WebCLBuffer)
        by_address = memObject._fits.get(_Mapping, {})
        address = lib.address_of(_host.pointer_to(mapped, False))
        try:
            host, offset, writes, in_place = mapping = by_address[address].pop()
        except (KeyError, IndexError):
            raise WebCLException(
                cl.INVALID_VALUE, f"that array is no open mapping of {memObject}"
            ) from None
        try:
            if in_place:
                self._submit(lib.clEnqueueUnmapMemObject, (handle, host), eventWaitList, event)
            elif writes:
                write = handle, offset, len(host), host
                self._submit(lib.clEnqueueWriteBuffer, write, eventWaitList, event, held=host)
            else:
                self._submit(lib.clEnqueueMarkerWithWaitList, (), eventWaitList, event)
        except Exception:
            by_address[address].append(mapping)
            raise
        if not by_address.get(address):
            by_address.pop(address, None)
        if event is not None:
            event._command = cl.COMMAND_UNMAP_MEM_OBJECT
