"""Other libraries' arrays and OpenCL objects. A test is skipped where its library is absent."""

import ctypes
import ctypes.util
import gc

import numpy as np
import pytest
from support import raises, skip_on

import webclpy as webcl

TWICE = "kernel void twice(global float *p) { p[get_global_id(0)] *= 2; }"
KINDS = [
    webcl.WebCLContext,
    webcl.WebCLCommandQueue,
    webcl.WebCLBuffer,
    webcl.WebCLImage,
    webcl.WebCLEvent,
]

# PyOpenCL has a loader of its own, so it gets a process in which it starts the driver.
PYOPENCL = f"""
    import gc, warnings, pyopencl as cl, pyopencl.array
    warnings.simplefilter("ignore")
    devices = [device for platform in cl.get_platforms() for device in platform.get_devices()]
    name = webcl.defaultQueue().device.getInfo(webcl.DEVICE_NAME)
    context = cl.Context([device for device in devices if device.name == name][:1])
    theirs = cl.CommandQueue(context)
    queue = webcl.WebCLCommandQueue.fromHandle(theirs.int_ptr)
    twice = queue.context.buildProgram({TWICE!r}).createKernel("twice")
"""


class Exporter:
    """An array that has only DLPack, in its form before version 1.0."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, stream=None):
        return self.array.__dlpack__()

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


@pytest.fixture
def beside_pyopencl(python, queue):
    pytest.importorskip("pyopencl")
    name = queue.device.getInfo(webcl.DEVICE_NAME)
    listing = "import pyopencl; print([p.get_devices() for p in pyopencl.get_platforms()])"
    if name not in python(listing, check=False).stdout:
        pytest.skip("PyOpenCL's loader does not list this device")
    return lambda script: python(PYOPENCL, script)


def test_a_handle_of_ours_gives_the_same_object(context, queue):
    buffer, image = queue.zeros(64, "f4"), queue.uploadImage(np.zeros((2, 2), "f4"))
    queue.enqueueMarker(event := webcl.WebCLEvent())
    for kind, item in zip(KINDS, [context, queue, buffer, image, event], strict=True):
        assert kind.fromHandle(np.uint64(item.handle)) is item
    assert webcl.WebCLBuffer.fromHandle(buffer.handle, "f4", 64) is buffer
    for arguments in ("i4",), ("f4", (8, 8)):
        with raises("INVALID_VALUE", "is wrapped as"):
            webcl.WebCLBuffer.fromHandle(buffer.handle, *arguments)
    with raises("INVALID_MEM_OBJECT", "the handle of <WebCLCommandQueue"):
        webcl.WebCLBuffer.fromHandle(queue.handle)


@pytest.mark.parametrize("kind", KINDS)
def test_what_is_no_handle(kind):
    for value in 0, -1, 2**64:
        with pytest.raises(webcl.WebCLException, match="is no handle"):
            kind.fromHandle(value)
    for value in None, "1", 1.0, True:
        with pytest.raises(TypeError, match="int_ptr"):
            kind.fromHandle(value)


def test_one_kernel_of_a_pyopencl_program_is_ours(beside_pyopencl):
    beside_pyopencl("""
        a = cl.array.to_device(theirs, np.arange(1000, dtype="f4").reshape(10, 100)) + 1
        ours = webcl.WebCLBuffer.fromHandle(a.data.int_ptr, a.dtype, a.shape)
        assert ours.handle == a.data.int_ptr and ours.getInfo(webcl.MEM_CONTEXT) is queue.context
        assert queue.context is webcl.WebCLContext.fromHandle(theirs.context.int_ptr)
        assert queue.device is webcl.defaultQueue().device
        queue.launch(twice, a.size, ours)
        assert ((a - 2).get().ravel() == 2 * np.arange(1000)).all()

        their_buffer = a.data.int_ptr
        del a, theirs, context
        gc.collect()
        assert queue.download(ours)[9, 99] == 2000 and webcl.WebCLBuffer.fromHandle(their_buffer) is ours
    """)


def test_wrapping_retains_once(beside_pyopencl):
    beside_pyopencl("""
        whole = cl.Buffer(theirs.context, cl.mem_flags.READ_WRITE, 4096)
        before = whole.reference_count
        for dtype, shape in ("f4", 1025), ("V5", None):
            try:
                webcl.WebCLBuffer.fromHandle(whole.int_ptr, dtype, shape)
            except webcl.WebCLException as error:
                assert "4096 bytes is not" in str(error)
            else:
                raise AssertionError(dtype)
        ours = [webcl.WebCLBuffer.fromHandle(whole.int_ptr) for _ in range(3)]
        assert whole.reference_count == before + 1
        ours[0].release()
        assert whole.reference_count == before

        cl.enqueue_copy(theirs, whole, np.ones(1024, "f4"))
        part = webcl.WebCLBuffer.fromHandle((region := whole[2048:2064]).int_ptr, "f4")
        assert part.getInfo(webcl.MEM_ASSOCIATED_MEMOBJECT).handle == whole.int_ptr
        queue.run(twice, 4, part)
        cl.enqueue_copy(theirs, result := np.empty(1024, "f4"), whole)
        assert result[511:517].tolist() == [1, 2, 2, 2, 2, 1]
    """)


def test_pyopencls_images(beside_pyopencl):
    beside_pyopencl("""
        pixels = np.arange(24, dtype="f4").reshape(2, 3, 4)
        image = cl.image_from_array(theirs.context, pixels, 4)
        assert (queue.download(webcl.WebCLImage.fromHandle(image.int_ptr)) == pixels).all()
    """)


def test_pyopencls_events_order_our_commands(beside_pyopencl, asynchronous):
    beside_pyopencl("""
        gate, other = cl.UserEvent(theirs.context), queue.context.createCommandQueue()
        buffer, called = queue.zeros(4, "f4"), __import__("threading").Event()
        data = np.float32([1, 2, 3, 4])
        write = cl.enqueue_copy(theirs, cl.Buffer.from_int_ptr(buffer.handle), data, wait_for=[gate], is_blocking=False)
        event, ours = webcl.WebCLEvent.fromHandle(write.int_ptr), webcl.WebCLEvent.fromHandle(gate.int_ptr)
        assert event.getInfo(webcl.EVENT_COMMAND_QUEUE) is queue and ours.status > webcl.COMPLETE
        event.setCallback(webcl.COMPLETE, called.set)
        other.launch(twice, 4, buffer, eventWaitList=[event, ours])
        gate.set_status(0)
        assert other.download(buffer).tolist() == [2, 4, 6, 8] and called.wait(60)
        (marker := cl.enqueue_marker(theirs)).wait()
        webcl.waitForEvents([webcl.WebCLEvent.fromHandle(marker.int_ptr)])
    """)


def test_clblast_works_on_our_buffers(queue, kernel_of):
    if not (name := ctypes.util.find_library("clblast")):
        pytest.skip("CLBlast is not installed")
    skip_on("rusticl", "CLBlast's kernels need fused multiply-add")
    word, blas = ctypes.c_size_t, ctypes.CDLL(name)
    x, y, their_event = queue.upload(np.float32([1, 2, 3])), queue.upload(np.ones(3, "f4")), word()
    vectors = [word(n) for buffer in (x, y) for n in (buffer.handle, 0, 1)]
    handles = ctypes.byref(word(queue.handle)), ctypes.byref(their_event)
    assert blas.CLBlastSaxpy(word(3), ctypes.c_float(10), *vectors, *handles) == 0
    other = queue.context.createCommandQueue()
    other.launch(
        kernel_of(TWICE), 3, y, eventWaitList=[webcl.WebCLEvent.fromHandle(their_event.value)]
    )
    assert other.download(y).tolist() == [22, 42, 62]
    blas.CLBlastClearCache()  # or it releases its programs at exit, after Oclgrind has shut down


def test_dlpack_arrays_are_worked_on_in_place(queue, kernel_of):
    data = np.ones(8, "f4")
    queue.run(kernel_of(TWICE), 4, Exporter(data[::2]))
    gc.collect()
    assert data.tolist() == [2, 1] * 4
    assert queue.upload(Exporter(data)).dtype == np.float32
    with raises("INVALID_ARG_VALUE", "not float64"):
        queue.run(kernel_of(TWICE), 4, Exporter(np.ones(4)))


def test_pytorch(queue, kernel_of):
    torch = pytest.importorskip("torch")
    tensor = torch.ones(2, 3)
    queue.run(kernel_of(TWICE), 6, tensor)
    queue.run(kernel_of(TWICE), 2, tensor.T)
    assert tensor.tolist() == [[4, 2, 2], [4, 2, 2]]
    assert queue.download(queue.upload(tensor), torch.empty(2, 3)).equal(tensor)
    with pytest.raises((BufferError, RuntimeError), match="detach"):
        queue.run(kernel_of(TWICE), 1, torch.ones(1, requires_grad=True))


def test_upload_takes_anything_with_an_array(queue):
    class Lazy:
        def __array__(self, dtype=None, copy=None):
            return np.int16([[1, 2]])

    assert queue.download(queue.upload(Lazy())).tolist() == [[1, 2]]


def test_h5py(queue, tmp_path):
    with pytest.importorskip("h5py").File(tmp_path / "data.h5", "w") as file:
        buffer = queue.upload(file.create_dataset("x", data=np.eye(3, dtype="f4")))
    np.testing.assert_array_equal(queue.download(buffer), np.eye(3, dtype="f4"), strict=True)
