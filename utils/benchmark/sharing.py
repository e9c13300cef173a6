"""GL sharing beside the bare copies, and builds beside the build cache."""

import ctypes
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
from harness import Row, optional

import webclpy as webcl

WIDTH, HEIGHT = 1920, 1080


def gl_rows():
    sys.argv[1:], sys.path[:0] = ["--png", "unused"], [str(Path(__file__).parents[2] / "examples")]
    if not (canvas := optional("gl_canvas")):
        return
    frames, GL = canvas.open_canvas("", 4, 4), canvas.GL  # noqa: F841
    from OpenGL.raw.GL.VERSION import GL_1_0, GL_1_1, GL_1_5

    context, pixels = webcl.createContext(GL), np.ones((HEIGHT, WIDTH, 4), np.uint8)
    queue, host = context.createCommandQueue(), ctypes.c_void_p(pixels.ctypes.data)
    flat, array, layout = GL.GL_TEXTURE_2D, GL.GL_ARRAY_BUFFER, (GL.GL_RGBA, GL.GL_UNSIGNED_BYTE)
    GL.glBindTexture(flat, texture := GL.glGenTextures(1))
    GL.glTexImage2D(flat, 0, GL.GL_RGBA8, WIDTH, HEIGHT, 0, *layout, pixels)
    GL.glBindBuffer(array, buffer := GL.glGenBuffers(1))
    GL.glBufferData(array, pixels, GL.GL_DYNAMIC_DRAW)

    def through_host(own, read, write):
        return lambda: (read(), queue.upload(pixels, own), queue.download(own, pixels), write())

    for name, shared, bare in [
        (
            "texture",
            context.createFromGLTexture(webcl.MEM_READ_WRITE, flat, 0, texture),
            through_host(
                queue.uploadImage(pixels),
                lambda: GL_1_0.glGetTexImage(flat, 0, *layout, host),
                lambda: GL_1_1.glTexSubImage2D(flat, 0, 0, 0, WIDTH, HEIGHT, *layout, host),
            ),
        ),
        (
            "buffer",
            context.createFromGLBuffer(webcl.MEM_READ_WRITE, buffer),
            through_host(
                queue.upload(pixels),
                lambda: GL_1_5.glGetBufferSubData(array, 0, pixels.nbytes, host),
                lambda: GL_1_5.glBufferSubData(array, 0, pixels.nbytes, host),
            ),
        ),
    ]:
        yield Row(
            f"acquire and release a 1080p {name}",
            lambda: (queue.enqueueAcquireGLObjects(shared), queue.enqueueReleaseGLObjects(shared)),
            {"the bare copies": bare},
            0.67,
            lambda *_: pixels.all(),
        )


def build_seconds(folder):
    """The time that a new process spends in building the kernels of `evt.read`."""
    script = """
import time, webclpy as webcl
from webclpy.samples import evt
build, spent = webcl.WebCLContext.buildProgram, []
def timed(*arguments):
    started, program = time.perf_counter(), build(*arguments)
    return spent.append(time.perf_counter() - started) or program
webcl.WebCLContext.buildProgram = timed
evt.decode(bytes(64), format="evt3")
print(sum(spent))"""
    environment = os.environ | {"WEBCLPY_CACHE": str(folder)}
    return float(subprocess.check_output([sys.executable, "-c", script], env=environment))


def rows(folder):
    peers = {"without the cache": lambda: build_seconds(0)}
    name = "building the event kernels in a second process"
    yield Row(name, lambda: build_seconds(folder), peers, None, lambda *_: True, times_itself=True)
    yield from gl_rows()
