"""Commands that run kernels."""

from collections.abc import Sequence
from typing import Any, overload

from .. import _grid, _native
from .. import constants as cl
from .._grid import Grid, Sizes, as_tuple
from .._launcher import Launcher
from .._native import lib
from .._orders import DETACHED
from .._staging import NEVER_STAGED, Stage, stage_arguments
from ..errors import WebCLException
from ..event import WaitList, WebCLEvent, wait_handles
from ..kernel import WebCLKernel
from .base import QueueBase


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
        if localSize is None and eventWaitList is None and event is None:
            # A failure here has enqueued nothing, and the long way explains it.
            linear = launcher.linear_grid
            if linear and not _native.launch(
                self._handle, launcher.plan, launcher.aids, linear, globalSize, args, DETACHED
            ):
                return
        grid = _grid_for(launcher, globalSize, localSize)
        self._submit(launcher.launch, (grid, args, False), eventWaitList, event)

    def run(
        self, kernel: WebCLKernel, globalSize: Sizes, *args: Any, localSize: Sizes | None = None
    ) -> None:
        """Runs a kernel and waits. Pointers may be host arrays, which are updated in place."""
        launcher = self._launcher(kernel)
        launcher.check_count(args)
        grid = _grid_for(launcher, globalSize, localSize)
        self._fence()
        if NEVER_STAGED.issuperset(map(type, args)):
            self._submit(launcher.launch, (grid, args, False), None, None, True)
            return
        records, stages = stage_arguments(self, launcher.parameters, args)
        queue = self._live()
        try:
            self._run_staged(launcher, grid, records, stages)
        except BaseException:
            queue.hold_until_idle(stages)
            raise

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
        has_dimensions = (
            hasattr(args[0], "__index__") and not hasattr(args[0], "__len__") if args else False
        )
        if has_dimensions or "workDim" in keywords:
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
        if eventWaitList is not None:  # the Khronos suite ranks its faults above those of sizes
            wait_handles(eventWaitList := list(eventWaitList), self, blocking=False)
        size = as_tuple(globalWorkSize)
        if workDim not in (None, 1, 2, 3):
            raise WebCLException(
                cl.INVALID_WORK_DIMENSION, f"workDim must be 1, 2 or 3, not {workDim}"
            )
        if workDim not in (None, len(size)) or 0 in size:
            message = f"globalWorkSize must be workDim positive numbers, not {size}"
            raise WebCLException(cl.INVALID_GLOBAL_WORK_SIZE, message)
        # node-webcl's programs pass [] as well as null for "none".
        local = None if localWorkSize is None else as_tuple(localWorkSize) or None
        offset = None if globalWorkOffset is None else as_tuple(globalWorkOffset) or None
        if local is None and any(required := launcher.limits.required_size):
            message = f"localWorkSize must be {required}, the kernel's reqd_work_group_size"
            raise WebCLException(cl.INVALID_WORK_GROUP_SIZE, message)
        grid = _grid.check(launcher.limits, size, local, offset)

        records = []
        for parameter, argument in zip(launcher.parameters, kernel._arguments, strict=True):
            if argument is None:
                raise parameter.error("has not been set: call setArg", cl.INVALID_KERNEL_ARGS)
            records.append(argument if isinstance(argument, bytes) else parameter.record(argument))
        self._submit(launcher.launch, (grid, tuple(records), True), eventWaitList, event)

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
        for stage in () if self._device._shares_host_memory else stages:
            self._submit(lib.clEnqueueWriteBuffer, stage.transfer, None, None)
        # For a buffer in host memory, reading it onto itself is OpenCL's way to synchronize.
        is_coherent = self._device._shares_host_memory and self._device._is_pocl_cpu
        reads = [] if is_coherent else [stage for stage in stages if stage.is_written]
        self._fence()
        self._submit(launcher.launch, (grid, tuple(records), True), None, None, not reads)
        for stage in reads:
            self._fence()
            self._submit(lib.clEnqueueReadBuffer, stage.transfer, None, None, stage is reads[-1])
        for stage in stages:
            stage.copy_back()


def _grid_for(launcher: Launcher, size: Sizes, local: Sizes | None) -> Grid:
    return _grid.check(
        launcher.limits, as_tuple(size), None if local is None else as_tuple(local), None
    )
