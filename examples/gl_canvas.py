"""What the GL examples share: a window or, with `--png FILE`, one frame drawn without one.

They need PyOpenGL, and glfw for a window or Pillow for a picture.
"""

import argparse
import os
import time

parser = argparse.ArgumentParser()
parser.add_argument(
    "--png", metavar="FILE", help="write one frame, through EGL, and open no window"
)
PNG = parser.parse_args().png
if PNG:  # PyOpenGL reads these as it is imported
    os.environ.setdefault("PYOPENGL_PLATFORM", "egl")
    os.environ.setdefault("EGL_PLATFORM", "surfaceless")

from OpenGL import GL  # noqa: E402
from OpenGL.GL import shaders  # noqa: E402


def open_canvas(title, width, height):
    """Makes a GL context current. The result gives each frame's time, and then shows it."""
    frames = _picture(width, height) if PNG else _window(title, width, height)
    next(frames)
    GL.glBindVertexArray(GL.glGenVertexArrays(1))
    return frames


def use_shaders(vertex, fragment):
    kinds = {vertex: GL.GL_VERTEX_SHADER, fragment: GL.GL_FRAGMENT_SHADER}
    parts = [shaders.compileShader(f"#version 330\n{text}", kind) for text, kind in kinds.items()]
    GL.glUseProgram(shaders.compileProgram(*parts))


def _window(title, width, height):
    import glfw

    glfw.init()
    glfw.window_hint(glfw.CONTEXT_VERSION_MAJOR, 3)
    glfw.window_hint(glfw.CONTEXT_VERSION_MINOR, 3)
    glfw.window_hint(glfw.OPENGL_PROFILE, glfw.OPENGL_CORE_PROFILE)
    glfw.window_hint(glfw.OPENGL_FORWARD_COMPAT, True)
    if not (window := glfw.create_window(width, height, title, None, None)):
        raise SystemExit("No window could be opened. Try --png FILE.")
    glfw.make_context_current(window)
    glfw.swap_interval(1)
    yield
    started = time.monotonic()
    while not glfw.window_should_close(window):
        GL.glViewport(0, 0, *glfw.get_framebuffer_size(window))
        yield time.monotonic() - started
        glfw.swap_buffers(window)
        glfw.poll_events()


def _picture(width, height):
    from OpenGL import EGL
    from PIL import Image

    display = EGL.eglGetDisplay(EGL.EGL_DEFAULT_DISPLAY)
    configs = (EGL.EGLConfig * 1)()
    count = EGL.EGLint()
    EGL.eglInitialize(display, None, None)
    EGL.eglBindAPI(EGL.EGL_OPENGL_API)
    wanted = [
        EGL.EGL_SURFACE_TYPE,
        EGL.EGL_PBUFFER_BIT,
        EGL.EGL_RENDERABLE_TYPE,
        EGL.EGL_OPENGL_BIT,
    ]
    wanted += [EGL.EGL_RED_SIZE, 8, EGL.EGL_GREEN_SIZE, 8, EGL.EGL_BLUE_SIZE, 8, EGL.EGL_NONE]
    EGL.eglChooseConfig(display, wanted, configs, 1, count)
    size = [EGL.EGL_WIDTH, width, EGL.EGL_HEIGHT, height, EGL.EGL_NONE]
    surface = EGL.eglCreatePbufferSurface(display, configs[0], size)
    EGL.eglMakeCurrent(
        display,
        surface,
        surface,
        EGL.eglCreateContext(display, configs[0], EGL.EGL_NO_CONTEXT, None),
    )
    yield
    yield 1.0
    pixels = GL.glReadPixels(0, 0, width, height, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE)
    Image.frombytes("RGBA", (width, height), pixels, "raw", "RGBA", 0, -1).convert("RGB").save(PNG)
