"""What a built program's own types stand for. A driver tells only their names."""

import re
import threading
from collections.abc import Collection

import numpy as np

from .. import constants as cl
from .._arguments.declarations import Declaration, is_sizeless, read_declarations
from .._arguments.parameters import Meaning
from .._arguments.signature import create_kernel
from .._arguments.types import NUMERIC, DeviceType
from .._runtime._native import Handle, lend, lib
from .._runtime.handles import Context, create_buffer, create_queue
from .._runtime.resource import Resource
from .._runtime.waiting import interruptibly
from .build import Program, build, create_program, kernel_names
from .options import include_folders
from .sources import Snapshot, Source

Meanings = dict[str, DeviceType | str]

_TYPE_NAME = re.compile(r"((struct|union|enum) )?[A-Za-z_]\w*")


class Reflection:
    """The types of one build. Make it just before the build, so that it keeps the same headers.

    The device is asked once, on first need, about all of them together.
    """

    def __init__(self, program: Program, devices: list[int], options: str) -> None:
        self._program, self._devices, self._options = program, devices, options
        folders = include_folders(program.source.folder_option + options)
        self._snapshot = Snapshot(program.source.anchored(), folders)
        self._meanings: Meanings | None = None
        self._lock = threading.Lock()

    def settle(self) -> None:
        """After the build: asks at once if a header could not be kept, and so may change."""
        if not self._snapshot.is_complete and self._parameter_types():
            self._learn()

    def describe(self, kernel: Handle) -> list[tuple[Declaration, Meaning]]:
        return [(found, self._meaning(found)) for found in read_declarations(kernel)]

    def look_up(self, name: str) -> DeviceType | None:
        """The type that a name, or the tag of a struct or a union, stands for."""
        if name in NUMERIC or not _TYPE_NAME.fullmatch(name):
            return NUMERIC.get(name)
        meanings = self._known()
        spellings = [s for s in (name, f"struct {name}", f"union {name}") if s in meanings]
        texts = [self._options, *self._snapshot.files]
        if not spellings and any(name.split()[-1] in text for text in texts):  # a macro, perhaps
            more = interruptibly(self._ask, [name])
            meanings |= more or {}
        meaning = meanings.get(spellings[0] if spellings else name)
        return None if isinstance(meaning, str) else meaning

    def _meaning(self, declaration: Declaration) -> Meaning:
        name = declaration.type_name
        if declaration.has_own_type:
            return self._known().get(name)
        return name if is_sizeless(name) else NUMERIC.get(name)

    def _known(self) -> Meanings:
        return interruptibly(self._learn) if self._meanings is None else self._meanings

    def _learn(self) -> Meanings:
        with self._lock:
            if self._meanings is None:
                wanted = self._parameter_types()
                meanings = self._ask(wanted)
                if meanings is None:  # one name that has no size must not spoil the rest
                    meanings = (self._ask([]) if wanted else None) or {}
                    for name in set(wanted).difference(meanings):
                        meanings |= self._ask([name], scans=False) or {}
                self._meanings = meanings
            return self._meanings

    def _parameter_types(self) -> list[str]:
        program, names = self._program, set[str]()
        for name in kernel_names(program):
            kernel = Handle(
                lib.clCreateKernel, lib.clReleaseKernel, program, program, name.encode()
            )
            names |= {found.type_name for found in read_declarations(kernel) if found.has_own_type}
        return sorted(filter(_TYPE_NAME.fullmatch, names))

    def _ask(self, wanted: Collection[str], scans: bool = True) -> Meanings | None:
        """Builds and runs a probe. Gives the types that the devices agree on, or else None."""
        from .probe import KERNEL_NAME, Probe  # it is slow to import, and most programs need none

        probe, context = Probe(self._snapshot.files, wanted, scans), self._program.context
        with self._snapshot.laid_out(probe.files) as text:
            program = create_program(context, Source(text))
            options = f"{self._program.source.folder_option}{self._options} -w"
            if build(program, self._devices, options) == cl.BUILD_PROGRAM_FAILURE:
                return None
        kernel = create_kernel(program, KERNEL_NAME, dict.fromkeys(self._devices, False), _raw)
        first, *others = (probe.read(_run(context, d, kernel, probe.length)) for d in self._devices)
        return {n: t for n, t in first.items() if all(other.get(n) == t for other in others)}


def _raw(kernel: Handle) -> list[tuple[Declaration, Meaning]]:
    return [(Declaration(), None)]


def _run(context: Context, device: int, kernel: Handle, length: int) -> list[int]:
    queue, answers = create_queue(context, device, 0, context), np.zeros(length, np.uint32)
    buffer = create_buffer(context, cl.MEM_READ_WRITE, answers.nbytes, None)
    queue.launch(Resource(None, kernel), 1, None, None, (buffer,), None)
    queue.enqueue(lib.clEnqueueReadBuffer, (buffer, 0, answers.nbytes, lend(answers, True))).wait()
    listed: list[int] = answers.tolist()
    return listed
