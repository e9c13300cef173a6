"""Platforms, devices and contexts, and what all objects have in common."""

import copy
import gc
import pickle
import weakref

import numpy as np
import pytest
from support import needs, raises

import webclpy as webcl


def one_of_each(context):
    """Objects, each with its error after release and an info key that it has."""
    program = context.buildProgram("kernel void k(global int *p) { *p = 5; }")
    sampler = context.createSampler(False, webcl.ADDRESS_CLAMP, webcl.FILTER_NEAREST)
    return [
        (context.createCommandQueue(), "COMMAND_QUEUE", webcl.QUEUE_CONTEXT),
        (context.createBuffer(webcl.MEM_READ_WRITE, 4), "MEM_OBJECT", webcl.MEM_CONTEXT),
        (program.createKernel("k"), "KERNEL", webcl.KERNEL_CONTEXT),
        (
            context.createImage(webcl.MEM_READ_WRITE, {"width": 1, "height": 1}),
            "MEM_OBJECT",
            webcl.MEM_CONTEXT,
        ),
        (sampler, "SAMPLER", webcl.SAMPLER_CONTEXT),
        (program, "PROGRAM", webcl.PROGRAM_CONTEXT),
        (context.createUserEvent(), "EVENT", webcl.EVENT_CONTEXT),
    ]


def test_identity_handles_and_release_all():
    with webcl.createContext() as context:
        objects = one_of_each(context)
        for thing, _, key in objects:
            assert thing.getInfo(key) is context
            assert f"{thing.handle:#x}" in repr(thing)
            with raises("INVALID_VALUE"):
                thing.getInfo(9999)
            for duplicate in copy.copy, copy.deepcopy, pickle.dumps:
                with pytest.raises(TypeError, match="cannot be copied"):
                    duplicate(thing)
    for thing, error, key in [*objects, (context, "CONTEXT", webcl.CONTEXT_DEVICES)]:
        thing.release()
        assert "released" in repr(thing)
        with raises(f"INVALID_{error}"):
            thing.getInfo(key)


@pytest.mark.parametrize("victim", range(3))
def test_a_launch_notices_a_release(victim):
    objects = one_of_each(webcl.createContext())
    queue, buffer, kernel = (thing for thing, _, _ in objects[:3])
    queue.launch(kernel, 1, buffer)
    kernel.setArg(0, buffer)
    objects[victim][0].release()
    for attempt in lambda: queue.launch(kernel, 1, buffer), lambda: queue.enqueueTask(kernel):
        with raises(f"INVALID_{objects[victim][1]}"):
            attempt()


def test_children_outlive_their_context():
    context = webcl.createContext()
    queue, _, kernel = (thing for thing, _, _ in one_of_each(context)[:3])
    context.release()
    queue.run(kernel, 1, result := np.zeros(1, "i4"))
    assert queue.download(queue.upload(result))[0] == 5


def test_objects_go_without_the_cycle_collector():
    gc.disable()
    try:
        objects = [thing for thing, _, _ in one_of_each(webcl.createContext())]
        objects[0].launch(objects[2], 1, objects[1])
        references = [weakref.ref(thing) for thing in (*objects, objects[0].context)]
        del objects
        assert [reference() for reference in references] == [None] * 8
    finally:
        gc.enable()


def test_every_way_to_make_a_context(queue):
    device = queue.device
    platform, kind = device.getInfo(webcl.DEVICE_PLATFORM), device.getInfo(webcl.DEVICE_TYPE)
    for arguments in [
        (device,),
        ([device],),
        (platform, webcl.DEVICE_TYPE_ALL),
        ({"platform": platform, "deviceType": kind},),
        ({"devices": device},),
    ]:
        assert device in webcl.createContext(*arguments).getInfo(webcl.CONTEXT_DEVICES)
    assert webcl.createContext(kind, "text", print).getInfo(webcl.CONTEXT_NUM_DEVICES) >= 1
    for argument, error in (
        (9999, "DEVICE_TYPE"),
        ([], "VALUE"),
        ([platform], "DEVICE"),
        ({"shareGroup": 1}, "PROPERTY"),
    ):
        with raises(f"INVALID_{error}"):
            webcl.createContext(argument)


def test_info_types(queue):
    info = queue.device.getInfo
    assert type(info(webcl.DEVICE_NAME)) is str
    assert info(webcl.DEVICE_AVAILABLE) is True
    assert info(webcl.DEVICE_MAX_MEM_ALLOC_SIZE) >= 1 << 20
    assert len(info(webcl.DEVICE_MAX_WORK_ITEM_SIZES)) == info(
        webcl.DEVICE_MAX_WORK_ITEM_DIMENSIONS
    )
    assert info(webcl.DEVICE_PLATFORM) in webcl.getPlatforms()


def test_extensions_go_by_either_name(queue):
    device = queue.device
    has_doubles = "cl_khr_fp64" in device.getInfo(webcl.DEVICE_EXTENSIONS)
    assert bool(device.getInfo(webcl.DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE)) == has_doubles
    assert (
        device.enableExtension("KHR_fp64") == device.enableExtension("cl_khr_fp64") == has_doubles
    )
    assert ("KHR_fp64" in device.extensions) == has_doubles
    assert device.getInfo(webcl.DEVICE_PLATFORM).enableExtension("cl_khr_byte_addressable_store")
    assert not webcl.enableExtension("WEBCL_html_image")


def test_the_default_queue_is_renewed_after_release_all(python):
    python("""
        from webclpy.samples import evt
        first = webcl.defaultQueue()
        assert webcl.defaultQueue() is first and len(evt.decode(b"\\0\\x80\\0 ")) == 1
        webcl.releaseAll()
        assert webcl.defaultQueue() is not first and len(evt.decode(b"\\0\\x80\\0 ")) == 1
    """)


def test_choosing_a_device_by_name(queue, monkeypatch):
    monkeypatch.setenv("WEBCLPY_DEVICE", queue.device.getInfo(webcl.DEVICE_NAME)[1:].swapcase())
    assert webcl.createContext().getInfo(webcl.CONTEXT_DEVICES) == [queue.device]
    monkeypatch.setenv("WEBCLPY_DEVICE", "abacus")
    with raises("DEVICE_NOT_FOUND", "WEBCLPY_DEVICE='abacus'. Choose among"):
        webcl.createContext()


def test_importing_touches_no_driver(python):
    needs("Linux")
    python("assert 'OpenCL' not in open('/proc/self/maps').read()")


@pytest.mark.parametrize(
    ("preparation", "remedy"),
    [
        (
            "loader.libraries.LOADERS[:] = ['libAbsent.so']",
            "no OpenCL loader (libAbsent.so) was found. Install",
        ),
        ("os.environ['WEBCLPY_LIBRARY'] = 'libAbsent.so'", "Correct or unset"),
        ("loader.system_platforms = dict", "the OpenCL loader found no driver. Install"),
    ],
)
def test_what_is_missing_is_named(python, preparation, remedy):
    script = f"""
        import os, sys
        from webclpy import cli
        from webclpy._runtime import loader
        os.environ.pop("WEBCLPY_LIBRARY", None)
        loader.libraries.extra_folder = lambda: None
        {preparation}
        sys.exit(cli.main(["devices"]))
    """
    done = python(script, check=False)
    assert done.returncode == 1
    assert remedy in done.stderr


def test_exceptions_pickle():
    error = pickle.loads(pickle.dumps(webcl.WebCLException(webcl.INVALID_VALUE, "why")))
    assert (error.name, error.code, error.message, str(error)) == (
        "INVALID_VALUE",
        -30,
        "why",
        "INVALID_VALUE: why",
    )


def test_retain_cancels_one_release_but_not_release_all():
    context = webcl.createContext()
    context.retain()
    context.release()
    (program := context.createProgram("kernel void k() {}")).retain()
    context.releaseAll()
    with raises("INVALID_PROGRAM"):
        program.build()
