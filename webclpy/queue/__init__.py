"""WebCLCommandQueue, put together from one module for each family of commands."""

from .images import ImageCommands
from .kernels import KernelCommands
from .mapping import MappingCommands
from .rectangles import RectangleCommands


class WebCLCommandQueue(KernelCommands, MappingCommands, RectangleCommands, ImageCommands):
    """Runs commands on one device, in order unless it was created otherwise.

    Every enqueue method takes `eventWaitList`, the events that must finish first, and
    `event`, an empty WebCLEvent to follow the command with.
    """
