"""The forms that node-webcl had up to 0.8, each turned into today's."""

from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any, TypeVar, cast

from .. import constants as cl

Method = TypeVar("Method", bound=Callable[..., Any])
Arguments = tuple[Any, ...]
# Given the positional arguments and the keywords, which it may add to, it returns the former.
Translation = Callable[[Arguments, dict[str, Any]], Arguments]

_DESCRIPTOR_KEYS = {"order": "channelOrder", "data_type": "channelType"}


def also_takes(translate: Translation) -> Callable[[Method], Method]:
    def decorate(method: Method) -> Method:
        @wraps(method)
        def translated(self: object, *arguments: object, **keywords: object) -> object:
            return method(self, *translate(arguments, keywords), **keywords)

        return cast(Method, translated)

    return decorate


def slice_pitch(arguments: Arguments, keywords: dict[str, Any]) -> Arguments:
    """enqueueReadImage(image, blocking, origin, region, rowPitch, slicePitch, hostPtr, ...)"""
    if len(arguments) > 6 and isinstance(arguments[5], int):
        keywords["hostSlicePitch"] = arguments[5]
        return arguments[:5] + arguments[6:]
    return arguments


def data_before_callback(arguments: Arguments, keywords: dict[str, Any]) -> Arguments:
    """build(devices, options, data, callback)"""
    if len(arguments) == 4 and callable(arguments[3]) and not callable(arguments[2]):
        return *arguments[:2], arguments[3], arguments[2]
    return arguments


def wait_list_first(arguments: Arguments, keywords: dict[str, Any]) -> Arguments:
    """enqueueMarker(eventWaitList, event)"""
    if len(arguments) == 2:
        keywords["eventWaitList"] = arguments[0]
        return arguments[1:]
    return arguments


def region(arguments: Arguments, keywords: dict[str, Any]) -> Arguments:
    """createSubBuffer(memFlags, BUFFER_CREATE_TYPE_REGION, {origin, size})"""
    if (
        len(arguments) == 3
        and isinstance(given := arguments[2], dict)
        and arguments[1] == cl.BUFFER_CREATE_TYPE_REGION
    ):
        return arguments[0], given.get("origin", 0), given.get("size", 0)
    return arguments


def descriptor(given: Mapping[str, Any]) -> dict[str, Any]:
    """{order, data_type, size: [width, height, depth]}"""
    fields = {_DESCRIPTOR_KEYS.get(key, key): value for key, value in given.items()}
    if isinstance(size := fields.get("size"), (list, tuple)) and len(size) in (2, 3):
        fields |= zip(["width", "height", "depth"], fields.pop("size"), strict=False)
    return fields
