"""What a built program's own types stand for. A driver tells only their names."""

import re
import threading
from collections.abc import Mapping

import numpy as np

from .. import constants as cl
from .._arguments.declarations import Declaration, is_sizeless
from .._arguments.parameters import Meaning
from .._arguments.signature import create_kernel
from .._arguments.types import NUMERIC, DeviceType
from .._runtime._native import Handle, Held, lend, lib
from .._runtime.handles import Context, create_buffer, create_queue
from .._runtime.resource import Resource
from .._runtime.waiting import interruptibly
from .build import (
    Program,
    build,
    build_or_load,
    create_program,
    declarations_of,
    kernel_names,
    link,
)
from .options import include_folders
from .sources import Snapshot, Source

Meanings = dict[str, DeviceType | str]

_TYPE_NAME = r"((struct|union|enum) )?[A-Za-z_]\w*"


class Unit:
    """A program as it is compiled. Make it just before that, so that it keeps the same headers."""

    def __init__(self, program: Program, options: str, headers: Mapping[str, Source]) -> None:
        self.program, self.options = program, program.source.folder_option + options
        self.snapshot = Snapshot(program.source.anchored(), include_folders(self.options), headers)

    def mentions(self, name: str) -> bool:
        return any(name.split()[-1] in text for text in [self.options, *self.snapshot.files])


class Reflection:
    """The types of one build. The device is asked once, on first need, about all of them."""

    def __init__(self, program: Program, devices: list[int], units: list[Unit]) -> None:
        """`units` are those that were linked into the program, or else its own."""
        self._program, self._devices, self.units = program, devices, units
        self._meanings: Meanings | None = None
        self._lock = threading.Lock()

    def settle(self) -> None:
        """Asks at once if a header could not be kept, and so may change."""
        if not all(unit.snapshot.is_complete for unit in self.units) and self._parameter_types():
            self._learn()

    def describe(self, name: str) -> list[tuple[Declaration, Meaning]]:
        return [(found, self._meaning(found)) for found in declarations_of(self._program, name)]

    def look_up(self, name: str) -> DeviceType | None:
        """The type that a name, or the tag of a struct or a union, stands for."""
        if name in NUMERIC or not re.fullmatch(_TYPE_NAME, name):
            return NUMERIC.get(name)
        meanings = self._known()
        spellings = [s for s in (name, f"struct {name}", f"union {name}") if s in meanings]
        if not spellings and any(unit.mentions(name) for unit in self.units):  # a macro, perhaps
            meanings |= interruptibly(self._ask_units, [name])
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
        with Held(self._lock):
            if self._meanings is None:
                self._meanings = self._ask_units(self._parameter_types())
            return self._meanings

    def _parameter_types(self) -> list[str]:
        kernels = (declarations_of(self._program, name) for name in kernel_names(self._program))
        names = {found.type_name for kernel in kernels for found in kernel if found.has_own_type}
        return sorted(name for name in names if re.fullmatch(_TYPE_NAME, name))

    def _ask_units(self, names: list[str]) -> Meanings:
        answers = []
        for unit in [unit for unit in self.units if unit.program.source.text]:
            wanted = names if len(self.units) == 1 else [*filter(unit.mentions, names)]
            meanings = self._ask(unit, wanted)
            if meanings is None:  # one name that has no size must not spoil the rest
                meanings = (self._ask(unit, []) if wanted else None) or {}
                for name in set(wanted).difference(meanings):
                    meanings |= self._ask(unit, [name], scans=False) or {}
            answers.append(meanings)
        return _agreed(answers)

    def _ask(self, unit: Unit, wanted: list[str], scans: bool = True) -> Meanings | None:
        """Builds and runs a probe. Gives None if it does not build."""
        from .probe import KERNEL_NAME, Probe  # it is slow to import, and most programs need none

        probe = Probe(unit.snapshot.files, wanted, scans)
        context = unit.program.context
        devices = self._devices
        others = [other.program for other in self.units if other is not unit]
        with unit.snapshot.laid_out(probe.files) as text:
            program, options = create_program(context, Source(text)), f"{unit.options} -w"
            if others:
                status = build(program, devices, options, {})
                program = program if status else link(context, devices, "", [program, *others])
            else:
                status, program = build_or_load(program, devices, options)
        if status in (cl.BUILD_PROGRAM_FAILURE, cl.COMPILE_PROGRAM_FAILURE):
            return None
        kernel = create_kernel(
            program, KERNEL_NAME, dict.fromkeys(devices, False), [(Declaration(), None)]
        )
        return _agreed(
            [probe.read(_run(context, device, kernel, probe.length)) for device in devices]
        )


def _agreed(answers: list[Meanings]) -> Meanings:
    """Without the names that two devices, or two units, mean different things by."""
    merged = {name: meaning for answer in answers for name, meaning in answer.items()}
    return {n: m for n, m in merged.items() if all(answer.get(n, m) == m for answer in answers)}


def _run(context: Context, device: int, kernel: Handle, length: int) -> list[int]:
    queue, answers = create_queue(context, device, 0, context), np.zeros(length, np.uint32)
    buffer = create_buffer(context, cl.MEM_READ_WRITE, answers.nbytes, None)
    queue.launch(Resource(None, kernel), 1, None, None, (buffer,), None)
    queue.enqueue(lib.clEnqueueReadBuffer, (buffer, 0, answers.nbytes, lend(answers, True))).wait()
    listed: list[int] = answers.tolist()
    return listed
