"""Forms that node-webcl's programs use, and WebCL 1.0 lacks."""

import queue as queues

import numpy as np
import pytest
from support import raises

import webclpy as webcl

RW = webcl.MEM_READ_WRITE


def test_the_old_descriptor_and_slice_pitch(context, queue):
    old = {"order": webcl.RGBA, "data_type": webcl.UNSIGNED_INT8, "size": [2, 1, 2]}
    image, padded = context.createImage(RW, old), np.arange(32, dtype="u1")
    assert (image.getInfo().data_type, image.shape) == (webcl.UNSIGNED_INT8, (2, 1, 2, 4))
    queue.enqueueWriteImage(
        image, True, [0, 0, 0], [2, 1, 2], 0, 16, padded, None, webcl.WebCLEvent()
    )
    queue.enqueueReadImage(image, True, [0, 0, 0], [2, 1, 2], 0, 0, out := np.zeros(16, "u1"))
    assert out.tolist() == [*range(8), *range(16, 24)]


@pytest.mark.parametrize("key", ["chanelType", "Width", "size"])
def test_a_descriptors_unknown_key_is_named(context, key):
    with raises("INVALID_IMAGE_DESCRIPTOR", f"no '{key}', but .*channelType"):
        context.createImage(RW, {"width": 1, "height": 1, key: 1})


def test_the_old_order_of_builds_arguments(context):
    outcomes = queues.SimpleQueue()
    program = context.createProgram("kernel void k(int n) {}")
    program.build(None, None, "mine", lambda *given: outcomes.put(given))
    assert outcomes.get(timeout=60) == (0, "mine")


def test_old_events_and_sub_buffers(context, queue):
    (gate := context.createUserEvent()).setUserEventStatus(webcl.SUCCESS)
    queue.enqueueMarker([gate], event := webcl.WebCLEvent())
    event.wait()
    assert event.getInfo(webcl.EVENT_COMMAND_TYPE) == webcl.COMMAND_MARKER
    region = webcl.BUFFER_CREATE_TYPE_REGION, {"origin": 0, "size": 8}
    assert context.createBuffer(RW, 64).createSubBuffer(RW, *region).nbytes == 8


def test_errors_have_a_description(queue):
    with raises("INVALID_VALUE", "write enableExtension") as caught:
        queue.device.getExtension(1)
    assert caught.value.description == caught.value.message


def test_the_host_pointer_and_the_map_count(context, queue):
    host = webcl.alignedArray(64, "f4")
    buffer = context.createBuffer(RW | webcl.MEM_USE_HOST_PTR, 256, host)
    assert buffer.getInfo(webcl.MEM_HOST_PTR).ctypes.data == host.ctypes.data
    assert context.createBuffer(RW, 256, host).getInfo(webcl.MEM_HOST_PTR) is None
    mapped = queue.enqueueMapBuffer(buffer, True, webcl.MAP_READ, 0, 4)
    assert buffer.getInfo(webcl.MEM_MAP_COUNT) == 1
    queue.enqueueUnmapMemObject(buffer, mapped)
    assert buffer.getInfo(webcl.MEM_MAP_COUNT) == 0
