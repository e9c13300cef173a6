"""GL sharing, by copying through the host, so that it works on every device.

Use it through `webcl.createContext(gl)` and `context.createFromGL...`. It needs desktop OpenGL 3.1,
with a context that is current on the calling thread, and leaves that context's state as it was.
"""

import ctypes
import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any, NamedTuple, SupportsIndex

from OpenGL import GL, error
from OpenGL.raw.GL.VERSION import GL_1_0, GL_1_1, GL_1_2, GL_1_5

from . import constants as cl
from ._arguments.formats import IMAGE_KINDS
from ._arguments.images import order_for
from ._runtime.host import Array, scratch_array
from ._runtime.resource import handle_of
from .buffer import WebCLBuffer
from .context import WebCLContext
from .errors import WebCLException
from .image import WebCLImage
from .queue import WebCLCommandQueue

_ACCESS = cl.MEM_READ_WRITE, cl.MEM_READ_ONLY, cl.MEM_WRITE_ONLY
_MOST_LEVELS = 32


class _Target(NamedTuple):
    bound_to: int
    binding: int
    image_type: int
    object_type: int


def _target(name: str, image: str, bound_to: str = "") -> tuple[int, _Target]:
    bound_to = bound_to or name
    gl = (getattr(GL, f"GL_TEXTURE_{word}") for word in (name, bound_to, f"BINDING_{bound_to}"))
    kinds = getattr(cl, f"MEM_OBJECT_IMAGE{image}"), getattr(cl, f"GL_OBJECT_TEXTURE{image}")
    return next(gl), _Target(next(gl), next(gl), *kinds)


_FACES = [f"CUBE_MAP_{sign}_{axis}" for sign in ("POSITIVE", "NEGATIVE") for axis in "XYZ"]
_TARGETS = dict(
    [
        *(_target(name, name) for name in ("1D", "2D", "3D", "1D_ARRAY", "2D_ARRAY")),
        _target("RECTANGLE", "2D"),
        *(_target(face, "2D", "CUBE_MAP") for face in _FACES),
    ]
)
# By the end of an internal format's name: OpenCL's channel type, and GL's type of the same values.
_CHANNEL_TYPES = {
    "8": (cl.UNORM_INT8, GL.GL_UNSIGNED_BYTE),
    "16": (cl.UNORM_INT16, GL.GL_UNSIGNED_SHORT),
    "8_SNORM": (cl.SNORM_INT8, GL.GL_BYTE),
    "16_SNORM": (cl.SNORM_INT16, GL.GL_SHORT),
    "16F": (cl.HALF_FLOAT, GL.GL_HALF_FLOAT),
    "32F": (cl.FLOAT, GL.GL_FLOAT),
    "8UI": (cl.UNSIGNED_INT8, GL.GL_UNSIGNED_BYTE),
    "16UI": (cl.UNSIGNED_INT16, GL.GL_UNSIGNED_SHORT),
    "32UI": (cl.UNSIGNED_INT32, GL.GL_UNSIGNED_INT),
    "8I": (cl.SIGNED_INT8, GL.GL_BYTE),
    "16I": (cl.SIGNED_INT16, GL.GL_SHORT),
    "32I": (cl.SIGNED_INT32, GL.GL_INT),
}
_INTERNAL_FORMATS = {
    **{
        getattr(GL, f"GL_{c}{end}"): (len(c), end)
        for c in ("R", "RG", "RGB", "RGBA")
        for end in _CHANNEL_TYPES
    },
    GL.GL_RED: (1, "8"),
    GL.GL_RG: (2, "8"),
    GL.GL_RGB: (3, "8"),
    GL.GL_RGBA: (4, "8"),
}
_ORDER_NAMES = {cl.R: "RED", cl.RG: "RG", cl.RGBA: "RGBA"}
_TIGHT_ROWS = {"ALIGNMENT": 1} | dict.fromkeys(
    ["ROW_LENGTH", "IMAGE_HEIGHT", "SKIP_PIXELS", "SKIP_ROWS", "SKIP_IMAGES", "SWAP_BYTES"], 0
)


class _Storage(NamedTuple):
    """What GL has allocated for an object."""

    extent: tuple[int, ...]
    internal_format: int = 0


class _Shared:
    """A GL object. Its methods work while it is `bound`."""

    layout: tuple[int, int]  # GL's format and type of the pixels in host memory

    def __init__(self, name: SupportsIndex, exists: Callable[[int], object], **info: int) -> None:
        self.name, self.exists = operator.index(name), exists
        self.info = {"glObject": self.name, **info}
        with self.bound():
            self.storage = self.measure()
        if not all(self.storage.extent):
            raise WebCLException(cl.INVALID_GL_OBJECT, f"GL's object {self.name} has no data there")

    @contextmanager
    def bound(self) -> Iterator[ExitStack]:
        GL.glGetError()  # an earlier error is not ours to raise
        try:
            if not (0 < self.name < 2**32 and self.exists(self.name)):
                message = f"{self.name} names no such object in this thread's current GL context"
                raise WebCLException(cl.INVALID_GL_OBJECT, message)
            with ExitStack() as undo:
                self.bind(undo)
                yield undo
        except error.Error as refusal:
            raise WebCLException(
                cl.INVALID_GL_OBJECT, f"GL refused object {self.name}: {refusal}"
            ) from refusal

    def bind(self, undo: ExitStack) -> None:
        raise NotImplementedError

    def measure(self) -> _Storage:
        raise NotImplementedError

    def copy(self, array: Array, from_gl: bool, undo: ExitStack) -> None:
        raise NotImplementedError


class _Buffer(_Shared):
    def bind(self, undo: ExitStack) -> None:
        _bind(undo, GL.glBindBuffer, GL.GL_COPY_READ_BUFFER, GL.GL_COPY_READ_BUFFER, self.name)

    def measure(self) -> _Storage:
        return _Storage(
            (int(GL.glGetBufferParameteriv(GL.GL_COPY_READ_BUFFER, GL.GL_BUFFER_SIZE)),)
        )

    def copy(self, array: Array, from_gl: bool, undo: ExitStack) -> None:
        move = GL_1_5.glGetBufferSubData if from_gl else GL_1_5.glBufferSubData
        move(GL.GL_COPY_READ_BUFFER, 0, array.nbytes, _pointer(array))


class _Texture(_Shared):
    def __init__(self, name: SupportsIndex, target: int, level: int) -> None:
        self.target, self.level, self.kind = target, level, _TARGETS[target]
        info = {"type": self.kind.object_type, "textureTarget": int(target), "mipmapLevel": level}
        super().__init__(name, GL.glIsTexture, **info)

    def bind(self, undo: ExitStack) -> None:
        _bind(undo, GL.glBindTexture, self.kind.bound_to, self.kind.binding, self.name)

    def measure(self) -> _Storage:
        axes = [GL.GL_TEXTURE_WIDTH, GL.GL_TEXTURE_HEIGHT, GL.GL_TEXTURE_DEPTH]
        keys = GL.GL_TEXTURE_INTERNAL_FORMAT, *axes[: len(IMAGE_KINDS[self.kind.image_type].axes)]
        format_, *extent = (
            _integer(GL_1_0.glGetTexLevelParameteriv, self.target, self.level, k) for k in keys
        )
        return _Storage(tuple(extent), format_)

    def copy(self, array: Array, from_gl: bool, undo: ExitStack) -> None:
        _pack_tightly(undo, from_gl)
        extent, pixels = self.storage.extent, (*self.layout, _pointer(array))
        if from_gl:
            GL_1_0.glGetTexImage(self.target, self.level, *pixels)
        else:
            write = [GL_1_1.glTexSubImage1D, GL_1_1.glTexSubImage2D, GL_1_2.glTexSubImage3D]
            write[len(extent) - 1](self.target, self.level, *[0] * len(extent), *extent, *pixels)


class _Renderbuffer(_Shared):
    def bind(self, undo: ExitStack) -> None:
        _bind(
            undo, GL.glBindRenderbuffer, GL.GL_RENDERBUFFER, GL.GL_RENDERBUFFER_BINDING, self.name
        )

    def measure(self) -> _Storage:
        keys = (
            getattr(GL, f"GL_RENDERBUFFER_{key}")
            for key in ("WIDTH", "HEIGHT", "INTERNAL_FORMAT", "SAMPLES")
        )
        width, height, format_, samples = (
            int(GL.glGetRenderbufferParameteriv(GL.GL_RENDERBUFFER, key)) for key in keys
        )
        if samples:
            raise WebCLException(
                cl.INVALID_OPERATION, "a multisampled renderbuffer cannot be shared"
            )
        return _Storage((width, height), format_)

    def copy(self, array: Array, from_gl: bool, undo: ExitStack) -> None:
        """GL reads a renderbuffer through a framebuffer, and writes it by a blit from a texture."""
        (width, height), format_ = self.storage
        pixels, colour = (*self.layout, _pointer(array)), GL.GL_COLOR_ATTACHMENT0
        _pack_tightly(undo, from_gl)
        undo.callback(GL.glDeleteFramebuffers, 2, framebuffers := GL.glGenFramebuffers(2))
        read, draw = GL.GL_READ_FRAMEBUFFER, GL.GL_DRAW_FRAMEBUFFER
        _bind(undo, GL.glBindFramebuffer, read, GL.GL_READ_FRAMEBUFFER_BINDING, framebuffers[0])
        _bind(undo, GL.glBindFramebuffer, draw, GL.GL_DRAW_FRAMEBUFFER_BINDING, framebuffers[1])
        GL.glFramebufferRenderbuffer(
            read if from_gl else draw, colour, GL.GL_RENDERBUFFER, self.name
        )
        if from_gl:
            GL_1_0.glReadPixels(0, 0, width, height, *pixels)
            return
        undo.callback(GL.glDeleteTextures, [texture := GL.glGenTextures(1)])
        _bind(undo, GL.glBindTexture, GL.GL_TEXTURE_2D, GL.GL_TEXTURE_BINDING_2D, texture)
        GL_1_0.glTexImage2D(GL.GL_TEXTURE_2D, 0, format_, width, height, 0, *pixels)
        GL.glFramebufferTexture2D(read, colour, GL.GL_TEXTURE_2D, texture, 0)
        if GL.glIsEnabled(GL.GL_SCISSOR_TEST):
            undo.callback(GL.glEnable, GL.GL_SCISSOR_TEST)
            GL.glDisable(GL.GL_SCISSOR_TEST)
        GL.glBlitFramebuffer(*(0, 0, width, height) * 2, GL.GL_COLOR_BUFFER_BIT, GL.GL_NEAREST)


def share_buffer(context: WebCLContext, flags: int, name: SupportsIndex) -> WebCLBuffer:
    shared = _Buffer(name, GL.glIsBuffer, type=cl.GL_OBJECT_BUFFER)
    buffer = context.createBuffer(_access(flags), shared.storage.extent[0])
    _attach(buffer, shared)
    return buffer


def share_texture(
    context: WebCLContext, flags: int, target: int, level: SupportsIndex, name: SupportsIndex
) -> WebCLImage:
    if target not in _TARGETS:
        raise WebCLException(cl.INVALID_VALUE, f"{target!r} is no target of a texture to share")
    if not 0 <= (level := operator.index(level)) < _MOST_LEVELS:
        raise WebCLException(cl.INVALID_MIP_LEVEL, f"a texture has no level {level}")
    return _share_image(context, flags, _Texture(name, target, level), _TARGETS[target].image_type)


def share_renderbuffer(context: WebCLContext, flags: int, name: SupportsIndex) -> WebCLImage:
    shared = _Renderbuffer(name, GL.glIsRenderbuffer, type=cl.GL_OBJECT_RENDERBUFFER)
    return _share_image(context, flags, shared, cl.MEM_OBJECT_IMAGE2D)


def hand_over(queue: WebCLCommandQueue, objects: Any, from_gl: bool) -> None:
    """Acquires or releases one object, or a list of them. The queue is idle."""
    listed = dict.fromkeys(objects if isinstance(objects, Sequence) else [objects])
    for memory, handle in [(memory, _checked(queue, memory, from_gl)) for memory in listed]:
        shared = handle.gl_object
        with shared.bound() as undo:
            if shared.measure() != shared.storage:
                message = f"GL's object {shared.name} has another size or format now: share it anew"
                raise WebCLException(cl.INVALID_GL_OBJECT, message)
            handle.is_withheld = False
            try:
                _copy(queue, memory, lambda array: shared.copy(array, from_gl, undo), from_gl)  # noqa: B023
            except BaseException:
                handle.is_withheld = from_gl
                raise
            handle.is_withheld = not from_gl


def _copy(
    queue: WebCLCommandQueue, memory: Any, with_gl: Callable[[Array], None], from_gl: bool
) -> None:
    if isinstance(memory, WebCLBuffer):  # on a CPU, a mapping is the buffer itself
        flags = cl.MAP_WRITE_INVALIDATE_REGION if from_gl else cl.MAP_READ
        mapped = queue.enqueueMapBuffer(memory, True, flags, 0, memory.nbytes)
        try:
            with_gl(mapped)
        finally:
            queue.enqueueUnmapMemObject(memory, mapped)
        queue.finish()
    elif from_gl:
        with_gl(pixels := scratch_array(memory.shape, memory.dtype))
        queue.upload(pixels, memory)
    else:
        with_gl(queue.download(memory))


def _checked(queue: WebCLCommandQueue, memory: object, from_gl: bool) -> Any:
    if not isinstance(memory, (WebCLBuffer, WebCLImage)):
        raise WebCLException(cl.INVALID_MEM_OBJECT, f"expected a shared object, not {memory!r}")
    memory.getGLObjectInfo()  # this raises unless it is shared
    if memory.getInfo(cl.MEM_CONTEXT) is not queue.context:
        raise WebCLException(cl.INVALID_CONTEXT, f"{memory} is of another context")
    handle: Any = handle_of(memory)
    if handle.is_withheld != from_gl:
        raise WebCLException(
            cl.INVALID_OPERATION, f"{memory} is {'already' if from_gl else 'not'} acquired"
        )
    return handle


def _share_image(context: WebCLContext, flags: int, shared: _Shared, kind: int) -> WebCLImage:
    extent, internal_format = shared.storage
    if internal_format not in _INTERNAL_FORMATS:
        message = f"GL's format {internal_format:#x} is not R, RG, RGB or RGBA of 8, 16 or 32 bits"
        raise WebCLException(cl.INVALID_IMAGE_FORMAT_DESCRIPTOR, message)
    channels, ending = _INTERNAL_FORMATS[internal_format]
    channel_type, gl_type = _CHANNEL_TYPES[ending]
    order = order_for(handle_of(context), kind, channels, channel_type)  # type: ignore[arg-type]
    name = _ORDER_NAMES[order] + "_INTEGER" * ending.endswith("I")
    shared.layout = getattr(GL, f"GL_{name}"), gl_type
    descriptor = dict(zip(IMAGE_KINDS[kind].axes, extent, strict=True))
    descriptor |= {"imageType": kind, "channelOrder": order, "channelType": channel_type}
    image = context.createImage(_access(flags), descriptor)
    _attach(image, shared)
    return image


def _access(flags: int) -> int:
    if flags not in _ACCESS:
        raise WebCLException(
            cl.INVALID_VALUE, "memFlags must be MEM_READ_WRITE, MEM_READ_ONLY or MEM_WRITE_ONLY"
        )
    return flags


def _attach(memory: Any, shared: _Shared) -> None:
    handle: Any = handle_of(memory)
    handle.gl_object, handle.is_withheld = shared, True


def _bind(
    undo: ExitStack, bind: Callable[[int, int], None], target: int, binding: int, name: int
) -> None:
    if (before := _integer(GL_1_0.glGetIntegerv, binding)) != name:
        undo.callback(bind, target, before)
        bind(target, name)


def _pack_tightly(undo: ExitStack, from_gl: bool) -> None:
    """With any other setting, GL could go past the end of our array."""
    for setting in _tight_packing("PACK" if from_gl else "UNPACK"):
        _bind(undo, *setting)


@cache
def _tight_packing(way: str) -> list[tuple[Any, int, int, int]]:
    buffer = (getattr(GL, f"GL_PIXEL_{way}_BUFFER{end}") for end in ("", "_BINDING"))
    keys = {getattr(GL, f"GL_{way}_{name}"): value for name, value in _TIGHT_ROWS.items()}
    rows = [(GL.glPixelStorei, key, key, value) for key, value in keys.items()]
    return [(GL.glBindBuffer, next(buffer), next(buffer), 0), *rows]


def _integer(get: Callable[..., object], *subject_and_key: int) -> int:
    """PyOpenGL's own way to an answer takes many times as long."""
    get(*subject_and_key, answer := (ctypes.c_int * 1)())
    return int(answer[0])


def _pointer(array: Array) -> ctypes.c_void_p:
    return ctypes.c_void_p(array.ctypes.data)
