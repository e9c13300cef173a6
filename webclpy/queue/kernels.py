"""Commands that run kernels."""

from collections.abc import Callable, Sequence
from typing import Any, overload

import numpy as np

from .. import _backlog, _grid, _native
from .. import constants as cl
from .._grid import Grid, Sizes, as_tuple
from .._launcher import Launcher
from .._native import lib
from .._orders import AWAITED, DETACHED
from .._staging import Stage, stage_arguments
from ..errors import WebCLException
from ..event import WaitList, WebCLEvent, wait_handles
from ..kernel import WebCLKernel
from .base import QueueBase

_INTEGERS = int, np.integer


class KernelCommands(QueueBase):
    def launch(
        self,
        kernel: WebCLKernel,
        globalSize: Sizes,
        *args: Any,
        localSize: Sizes | None = None,
        eventWaitList: WaitList = None,
        event: WebCLEvent | None = None,
    ) -> None:
        """Enqueues a kernel with these arguments and returns at once. `setArg` plays no part."""
        try:
            launcher = kernel._fits[self._key]
        except (AttributeError, KeyError):
            launcher = self._launcher(kernel)
        # A failure of the short way has enqueued nothing, and the long way explains it.
        if eventWaitList is None and event is None:
            packed, width = launcher.linear_grid, globalSize
            if localSize is not None or type(globalSize) is not int or packed is None:
                packed, width = _grid_for(launcher, globalSize, localSize)
            if not _native.launch(
                self._handle, launcher.plan, launcher.aids, packed, width, args, DETACHED
            ):
                return
        grid = _grid_for(launcher, globalSize, localSize)
        self._submit(launcher.launch, (launcher.aids, grid, args), eventWaitList, event)

    def run(
        self, kernel: WebCLKernel, globalSize: Sizes, *args: Any, localSize: Sizes | None = None
    ) -> None:
        """Runs a kernel and waits. Pointers may be host arrays, which are updated in place."""
        launcher = self._launcher(kernel)
        grid, queue = _grid_for(launcher, globalSize, localSize), self._live()
        self._fence()
        in_use: object = args
        try:
            plan = launcher.plan_for_run
            result = _native.launch(queue, plan, launcher.aids, *grid, args, AWAITED)
            if result > 0:
                self._follow(launcher.launch, result, None, True, None)
            elif result < 0:  # nothing was enqueued, and the long way does it or says why not
                launcher.check_count(args)
                records, in_use = stage_arguments(self, launcher.parameters, args)
                self._run_staged(launcher, grid, records, in_use)
        except BaseException:
            queue.hold_until_idle(in_use)
            raise
        if _backlog.lines:
            _backlog.sweep()

    @overload
    def enqueueNDRangeKernel(
        self,
        kernel: WebCLKernel,
        workDim: int,
        globalWorkOffset: Sequence[int] | None,
        globalWorkSize: Sequence[int],
        localWorkSize: Sequence[int] | None = None,
        eventWaitList: WaitList = None,
        event: WebCLEvent | None = None,
    ) -> None: ...

    @overload
    def enqueueNDRangeKernel(
        self,
        kernel: WebCLKernel,
        globalWorkOffset: Sequence[int] | None,
        globalWorkSize: Sequence[int],
        localWorkSize: Sequence[int] | None = None,
        eventWaitList: WaitList = None,
        event: WebCLEvent | None = None,
        /,
    ) -> None: ...

    def enqueueNDRangeKernel(self, kernel: WebCLKernel, *args: Any, **keywords: Any) -> None:
        """Enqueues a kernel with the arguments that `setArg` gave it. `workDim` may be left out."""
        if isinstance(args[0], _INTEGERS) if args else "workDim" in keywords:
            self._enqueue_range(kernel, *args, **keywords)
        else:
            self._enqueue_range(kernel, None, *args, **keywords)

    def enqueueTask(
        self, kernel: WebCLKernel, eventWaitList: WaitList = None, event: WebCLEvent | None = None
    ) -> None:
        """Enqueues a kernel as one work-item."""
        self._enqueue_range(kernel, 1, None, [1], [1], eventWaitList, event)
        if event is not None:
            event._command = cl.COMMAND_TASK

    def _enqueue_range(
        self,
        kernel: WebCLKernel,
        workDim: int | None,
        globalWorkOffset: Sequence[int] | None,
        globalWorkSize: Sequence[int],
        localWorkSize: Sequence[int] | None = None,
        eventWaitList: WaitList = None,
        event: WebCLEvent | None = None,
    ) -> None:
        launcher = self._launcher(kernel)
        waits = None if eventWaitList is None else list(eventWaitList)
        # node-webcl's programs pass [] as well as null for "none".
        sizes = (
            workDim,
            as_tuple(globalWorkSize),
            None if localWorkSize is None else as_tuple(localWorkSize) or None,
            None if globalWorkOffset is None else as_tuple(globalWorkOffset) or None,
        )
        if (grid := launcher.grids.get(sizes)) is None:
            wait_handles(waits or [], self, blocking=False)  # WebCL ranks these faults first
            grid = launcher.remember(sizes, _strict_grid(launcher, *sizes))

        arguments, aids = tuple(kernel._arguments), launcher.aids_after_set
        if None in arguments:
            unset = launcher.parameters[arguments.index(None)]
            raise unset.error("has not been set: call setArg", cl.INVALID_KERNEL_ARGS)
        if (
            waits
            or event is not None
            or _native.launch(self._handle, launcher.plan, aids, *grid, arguments, DETACHED)
        ):
            self._submit(launcher.launch, (aids, grid, arguments), waits, event)

    def _launcher(self, kernel: WebCLKernel) -> Launcher:
        fits = getattr(kernel, "_fits", {})  # taken first: a release meanwhile replaces it
        launcher: Launcher | None = fits.get(self._key)
        if launcher is None:
            self._live()
            self._handle_of(kernel, WebCLKernel)
            launcher = fits[self._key] = Launcher(kernel, self._device)
        return launcher

    def _run_staged(
        self, launcher: Launcher, grid: Grid, records: list[bytes], stages: list[Stage]
    ) -> None:
        quirks = self._device._quirks
        in_place = quirks.shares_host_memory
        commands: list[tuple[Callable[..., int], tuple[Any, ...]]]
        commands = [(lib.clEnqueueWriteBuffer, stage.transfer) for stage in stages if not in_place]
        commands.append((launcher.launch, (None, grid, tuple(records))))
        for handle, _, size, host in (stage.transfer for stage in stages if stage.is_written):
            if not (in_place and quirks.maps_in_place):
                commands.append((lib.clEnqueueReadBuffer, (handle, 0, size, host)))
            elif quirks.direct_alignment != 1:  # a mapping brings the array up to date
                commands.append((lib.clEnqueueMapBuffer, (handle, cl.MAP_READ, 0, size)))
                commands.append((lib.clEnqueueUnmapMemObject, (handle, host)))
        for command in commands:
            self._fence()
            self._submit(*command, None, None, command is commands[-1])
        for stage in stages:
            stage.copy_back()


def _grid_for(launcher: Launcher, size: Sizes, local: Sizes | None) -> Grid:
    if local is None and type(size) is int and launcher.linear_grid and 0 <= size < 2**32:
        return Grid(launcher.linear_grid, size)
    try:
        return launcher.grids[size, local]
    except (KeyError, TypeError):
        pass
    grid = _grid.check(
        launcher.limits, as_tuple(size), None if local is None else as_tuple(local), None
    )
    return launcher.remember((size, local), grid)


def _strict_grid(
    launcher: Launcher,
    dimensions: int | None,
    size: tuple[int, ...],
    local: tuple[int, ...] | None,
    offset: tuple[int, ...] | None,
) -> Grid:
    """WebCL's own call allows less than `launch` does."""
    if dimensions not in (None, 1, 2, 3):
        raise WebCLException(
            cl.INVALID_WORK_DIMENSION, f"workDim must be 1, 2 or 3, not {dimensions}"
        )
    if dimensions not in (None, len(size)) or 0 in size:
        message = f"globalWorkSize must be workDim positive numbers, not {size}"
        raise WebCLException(cl.INVALID_GLOBAL_WORK_SIZE, message)
    if local is None and any(required := launcher.limits.required_size):
        message = f"localWorkSize must be {required}, the kernel's reqd_work_group_size"
        raise WebCLException(cl.INVALID_WORK_GROUP_SIZE, message)
    return _grid.check(launcher.limits, size, local, offset)
