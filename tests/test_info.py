"""Info keys, sub-devices, sub-groups and raw calls."""

import numpy as np
import pytest
from support import raises, skip_on

import webclpy as webcl
from webclpy.raw import extension, ffi, lib

SOURCE = "kernel void k(global uint *p) { p[get_global_id(0)] = VALUE; }"


def keys(prefix, first, last):
    named = vars(webcl.constants).items()
    return {name: key for name, key in named if name.startswith(prefix) and first <= key <= last}


def test_every_key_of_opencl_3_is_known(context, queue):
    program = context.buildProgram(SOURCE, "-DVALUE=1")
    queue.enqueueMarker(event := webcl.WebCLEvent())
    device, image = queue.device, queue.uploadImage(np.zeros((1, 1, 4), "u1"))
    for owner, named in [
        (device.getInfo(webcl.DEVICE_PLATFORM), keys("PLATFORM_", 0x900, 0x9FF)),
        (device, keys("DEVICE_", 0x1000, 0x107F)),
        (context, keys("CONTEXT_", 0x1080, 0x1084)),
        (queue, keys("QUEUE_", 0x1090, 0x109F)),
        (queue.zeros(1, "u1"), keys("MEM_", 0x1100, 0x110F)),
        (image, keys("IMAGE_", 0x1110, 0x111F)),
        (context.createSampler(0, webcl.ADDRESS_CLAMP, webcl.FILTER_LINEAR), keys("SAMPLER_", 0x1150, 0x1154)),
        (program, keys("PROGRAM_", 0x1160, 0x116F)),
        (program.createKernel("k"), keys("KERNEL_", 0x1190, 0x1195)),
        (event, keys("EVENT_", 0x11D0, 0x11DF)),
    ]:  # fmt: skip
        assert named
        for name, key in named.items():
            try:
                answer = owner.getInfo(key)
            except webcl.WebCLException as error:
                assert "the driver has no" in error.message, name
            else:
                assert answer >= 1 if "REFERENCE_COUNT" in name else not isinstance(answer, float)


def test_answers_are_decoded(queue):
    skip_on("oclgrind", "it has OpenCL 1.2")
    info = queue.device.getInfo
    assert "OpenCL {}.{}".format(*info(webcl.DEVICE_NUMERIC_VERSION)) in info(webcl.DEVICE_VERSION)
    assert ("cl_khr_byte_addressable_store", (1, 0, 0)) in info(
        webcl.DEVICE_EXTENSIONS_WITH_VERSION
    )
    assert type(info(webcl.DEVICE_PIPE_SUPPORT)) is bool


def test_a_key_that_the_driver_lacks_is_named(queue):
    lacking = (
        "DEVICE_WARP_SIZE_NV"
        if "NVIDIA" not in queue.device.getInfo(webcl.DEVICE_VENDOR)
        else "DEVICE_SIMD_WIDTH_AMD"
    )
    with raises("INVALID_VALUE", f"the driver has no {lacking}"):
        queue.device.getInfo(getattr(webcl, lacking))


def test_sub_devices(queue):
    device, split = queue.device, [webcl.DEVICE_PARTITION_EQUALLY, 1]
    for wrong in (
        [],
        [webcl.DEVICE_PARTITION_EQUALLY, 0],
        [1, 1],
        [webcl.DEVICE_PARTITION_EQUALLY, -1],
    ):
        with raises("INVALID_VALUE"):
            device.createSubDevices(wrong)
    if split[0] not in device.getInfo(webcl.DEVICE_PARTITION_PROPERTIES):
        with raises("INVALID_VALUE", "lacks"):
            device.createSubDevices(split)
        return
    parts = device.createSubDevices(split)
    assert parts == device.createSubDevices([*split, 0])
    assert len(parts) == device.getInfo(webcl.DEVICE_MAX_COMPUTE_UNITS)
    for part in parts[:2]:
        assert part.getInfo(webcl.DEVICE_PARENT_DEVICE) is device
        assert part.getInfo(webcl.DEVICE_MAX_COMPUTE_UNITS) == 1
        with webcl.createContext(part) as context:
            kernel = context.buildProgram(SOURCE, "-DVALUE=7").createKernel("k")
            context.createCommandQueue().run(kernel, 4, result := np.zeros(4, "u4"))
        assert result.tolist() == [7] * 4


def has_sub_groups(device):
    is_old = device.getInfo(webcl.DEVICE_VERSION) < "OpenCL 2.1"
    return not is_old and device.getInfo(webcl.DEVICE_MAX_NUM_SUB_GROUPS)


def test_sub_groups(context, queue):
    key = webcl.KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE
    if not has_sub_groups(queue.device):
        with raises("INVALID_OPERATION", "lacks sub-groups"):
            context.buildProgram(SOURCE, "-DVALUE=1").createKernel("k").getSubGroupInfo(
                None, key, 32
            )
        return
    kernel = context.buildProgram(
        SOURCE, "-cl-std=CL3.0 -DVALUE=get_num_sub_groups()"
    ).createKernel("k")
    queue.run(kernel, 64, counts := np.zeros(64, "u4"), localSize=64)
    assert kernel.getSubGroupInfo(None, key, 64) == counts[0]
    assert kernel.getSubGroupInfo(queue.device, webcl.KERNEL_MAX_NUM_SUB_GROUPS) >= counts[0]
    assert len(kernel.getSubGroupInfo(None, webcl.KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT, 1)) == 3
    for wrong in None, 0, (1, 1, 1, 1):
        with raises("INVALID_VALUE"):
            kernel.getSubGroupInfo(None, key, wrong)


def test_raw_calls_have_khronos_signatures(context, queue):
    status, data = ffi.new("cl_int *"), np.int32([1, 2, 3])
    flags = lib.CL_MEM_READ_WRITE | lib.CL_MEM_COPY_HOST_PTR
    handle = lib.clCreateBuffer(context.handle, flags, 12, ffi.from_buffer(data), status)
    buffer = webcl.WebCLBuffer.fromHandle(handle, "i4")
    assert (status[0], lib.clReleaseMemObject(handle)) == (0, 0)
    assert queue.download(buffer).tolist() == [1, 2, 3]
    assert len([name for name in dir(lib) if name.startswith("cl")]) > 120
    with pytest.raises(AttributeError, match="extension"):
        lib.clNothing  # noqa: B018


def test_extension_functions(queue):
    platform = queue.device.getInfo(webcl.DEVICE_PLATFORM)
    with raises("INVALID_OPERATION", "lacks clNothingEXT"):
        extension(platform, "clNothingEXT", "cl_int (*)(void)")
    with pytest.raises(TypeError, match="signature"):
        extension(platform, "clNothingEXT")
    if not queue.device.enableExtension("cl_intel_unified_shared_memory"):
        pytest.skip("the device has no extension with functions that is declared")
    pointer = extension(platform, "clHostMemAllocINTEL")(
        queue.context.handle, ffi.NULL, 64, 0, ffi.NULL
    )
    assert (
        pointer
        and extension(platform, "clMemBlockingFreeINTEL")(queue.context.handle, pointer) == 0
    )
