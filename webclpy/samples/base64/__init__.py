"""Base64 in OpenCL kernels."""

from typing import Any

from .._device import Queue
from ._decoder import DecodeError, Decoder
from ._encoder import Encoder

__all__ = ["DecodeError", "Decoder", "Encoder", "decode", "encode"]


def decode(data: Any, *, urlsafe: bool = False, out: Any = None, queue: Queue = None) -> Any:
    """The bytes that text stands for. It may have white space anywhere, and padding or none.

    They are a uint8 array or, if `data` is a WebCLBuffer, a buffer.
    """
    decoder = Decoder(urlsafe=urlsafe, queue=queue)
    result = decoder.feed(data, out)
    decoder.finish()
    return result


def encode(
    data: Any, *, urlsafe: bool = False, wrap: int | None = 0, out: Any = None, queue: Queue = None
) -> Any:
    """Padded base64 text, as ASCII bytes. With `wrap`, every line ends in a line feed.

    It is a uint8 array. If `data` is a WebCLBuffer it is a buffer, and the call does not wait.
    """
    return Encoder(urlsafe=urlsafe, wrap=wrap, queue=queue).feed(data, out, is_last=True)
