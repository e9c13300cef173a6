"""GL sharing, on whatever EGL offers without a window. Each script has a process of its own."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support import skip_on

EXAMPLES = Path(__file__).parents[1] / "examples"
CANVAS = f"""
    import sys
    sys.argv[1:], sys.path[:0] = ["--png", "unused"], [{str(EXAMPLES)!r}]
    from gl_canvas import GL, open_canvas
    frames = open_canvas("", 4, 4)
"""
PRELUDE = """
    from support import raises
    context = webcl.createContext(GL)
    queue, RW = context.createCommandQueue(), webcl.MEM_READ_WRITE

    def new_texture(target=GL.GL_TEXTURE_2D):
        GL.glBindTexture(target, name := GL.glGenTextures(1))
        return name

    def flip(memory):
        queue.enqueueAcquireGLObjects([memory])
        seen = queue.download(memory)
        queue.upload(np.ascontiguousarray(seen[::-1]), memory)
        queue.enqueueReleaseGLObjects(memory, None, event := webcl.WebCLEvent())
        assert event.getInfo(webcl.EVENT_COMMAND_TYPE) == webcl.COMMAND_RELEASE_GL_OBJECTS
        return seen
"""


@pytest.fixture(scope="module")
def with_gl(python):
    skip_on("oclgrind", "it crashes in a build once there is a GL context")
    if python(CANVAS, check=False).returncode:
        pytest.skip("it needs PyOpenGL, EGL and a GL driver")
    return lambda script: python(CANVAS, PRELUDE, script)


def test_a_buffer_is_usable_only_while_acquired(with_gl):
    with_gl("""
        GL.glBindBuffer(GL.GL_ARRAY_BUFFER, name := GL.glGenBuffers(1))
        GL.glBufferData(GL.GL_ARRAY_BUFFER, np.int32([1, 2, 3]), GL.GL_DYNAMIC_DRAW)
        shared = context.createFromGLBuffer(webcl.MEM_WRITE_ONLY, name)
        assert shared.getGLObjectInfo() == {"glObject": name, "type": webcl.GL_OBJECT_BUFFER}
        assert context.getGLContext() is GL and webcl.enableExtension("KHR_gl_sharing")
        kernel = context.buildProgram("kernel void k(global int *p) { p[1] = 7; }").createKernel("k")
        kernel.setArg(0, shared)
        for turn in range(2):
            for use in lambda: queue.enqueueTask(kernel), lambda: queue.run(kernel, 1, shared):
                with raises("INVALID_OPERATION", "parameter 0 .* until enqueueAcquireGLObjects"):
                    use()
            for use in queue.download, queue.enqueueReleaseGLObjects:
                with raises("INVALID_OPERATION"):
                    use(shared)
            queue.enqueueAcquireGLObjects(shared)
            queue.enqueueTask(kernel)
            queue.enqueueReleaseGLObjects(shared)
        assert np.asarray(GL.glGetBufferSubData(GL.GL_ARRAY_BUFFER, 0, 12)).view("i4").tolist() == [1, 7, 3]

        GL.glBufferData(GL.GL_ARRAY_BUFFER, 400, None, GL.GL_DYNAMIC_DRAW)
        with raises("INVALID_GL_OBJECT", "another size"):
            queue.enqueueAcquireGLObjects(shared)
        GL.glDeleteBuffers(1, [name])
        for call, argument in (queue.enqueueAcquireGLObjects, shared), (queue.enqueueAcquireGLObjects, queue.zeros(1, "i4")):
            with raises("INVALID_GL_OBJECT"):
                call(argument)
        with raises("INVALID_CONTEXT", "createContext"):
            webcl.createContext().createFromGLBuffer(RW, 1)
    """)


def test_textures_of_each_format_and_kind(with_gl):
    with_gl("""
        GL.glPixelStorei(GL.GL_UNPACK_ALIGNMENT, 1)
        for internal, order, type_, dtype, channels in [
            (GL.GL_RGBA, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE, "u1", 4),
            (GL.GL_RGB8, GL.GL_RGB, GL.GL_UNSIGNED_BYTE, "u1", 3),
            (GL.GL_R8, GL.GL_RED, GL.GL_UNSIGNED_BYTE, "u1", 1),
            (GL.GL_RG32F, GL.GL_RG, GL.GL_FLOAT, "f4", 2),
            (GL.GL_RGBA16I, GL.GL_RGBA_INTEGER, GL.GL_SHORT, "i2", 4),
        ]:
            pixels = np.arange(15 * channels).astype(dtype).reshape(3, 5, channels)
            name = new_texture()
            GL.glTexImage2D(GL.GL_TEXTURE_2D, 1, internal, 5, 3, 0, order, type_, pixels)
            image = context.createFromGLTexture(RW, GL.GL_TEXTURE_2D, 1, name)
            assert image.getGLTextureInfo(webcl.GL_MIPMAP_LEVEL) == 1
            for expected in pixels, pixels[::-1]:
                assert (flip(image).reshape(3, 5, -1)[..., :channels] == expected).all(), internal
            with raises("INVALID_GL_OBJECT", "no data"):
                context.createFromGLTexture(RW, GL.GL_TEXTURE_2D, 0, name)

        pixels = np.arange(96, dtype="u1").reshape(2, 3, 4, 4)
        for target in GL.GL_TEXTURE_3D, GL.GL_TEXTURE_2D_ARRAY:
            name = new_texture(target)
            GL.glTexImage3D(target, 0, GL.GL_RGBA8, 4, 3, 2, 0, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE, pixels)
            image = context.createFromGLTexture(RW, target, 0, name)
            assert (flip(image) == pixels).all() and (flip(image) == pixels[::-1]).all()
        with raises("INVALID_GL_OBJECT"):
            context.createFromGLTexture(RW, GL.GL_TEXTURE_2D, 0, name)

        square, data = pixels.reshape(-1, 4, 4)[:4], (GL.GL_RGBA, GL.GL_UNSIGNED_BYTE, pixels)
        for kind, target, expected in [
            (GL.GL_TEXTURE_1D, GL.GL_TEXTURE_1D, square[0]),
            (GL.GL_TEXTURE_1D_ARRAY, GL.GL_TEXTURE_1D_ARRAY, square),
            (GL.GL_TEXTURE_RECTANGLE, GL.GL_TEXTURE_RECTANGLE, square),
            (GL.GL_TEXTURE_CUBE_MAP, GL.GL_TEXTURE_CUBE_MAP_NEGATIVE_Y, square),
        ]:
            name = new_texture(kind)
            (GL.glTexImage2D if expected is square else GL.glTexImage1D)(target, 0, GL.GL_RGBA8, *expected.shape[:-1], 0, *data)
            image = context.createFromGLTexture(RW, target, 0, name)
            assert (flip(image) == expected).all() and (flip(image) == expected[::-1]).all(), target
    """)


def test_gls_state_is_left_as_it_was(with_gl):
    with_gl("""
        GL.glBindRenderbuffer(GL.GL_RENDERBUFFER, renderbuffer := GL.glGenRenderbuffers(1))
        GL.glRenderbufferStorage(GL.GL_RENDERBUFFER, GL.GL_RGBA8, 5, 3)
        texture = new_texture()
        GL.glTexImage2D(GL.GL_TEXTURE_2D, 0, GL.GL_RGBA8, 5, 3, 0, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE, None)
        new_texture()
        GL.glBindRenderbuffer(GL.GL_RENDERBUFFER, GL.glGenRenderbuffers(1))
        GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, GL.glGenFramebuffers(1))
        for way in "PACK", "UNPACK":
            GL.glBindBuffer(getattr(GL, f"GL_PIXEL_{way}_BUFFER"), GL.glGenBuffers(1))
            for key, value in ("ROW_LENGTH", 1000), ("SKIP_ROWS", 9), ("ALIGNMENT", 8):
                GL.glPixelStorei(getattr(GL, f"GL_{way}_{key}"), value)
        GL.glEnable(GL.GL_SCISSOR_TEST)
        GL.glScissor(0, 0, 1, 1)
        keys = '''TEXTURE_BINDING_2D RENDERBUFFER_BINDING READ_FRAMEBUFFER_BINDING DRAW_FRAMEBUFFER_BINDING SCISSOR_TEST
            PIXEL_PACK_BUFFER_BINDING PIXEL_UNPACK_BUFFER_BINDING PACK_ROW_LENGTH UNPACK_SKIP_ROWS PACK_ALIGNMENT'''
        state = lambda: [int(GL.glGetIntegerv(getattr(GL, f"GL_{key}"))) for key in keys.split()]
        before, pixels = state(), np.arange(60, dtype="u1").reshape(3, 5, 4)
        for image in context.createFromGLRenderbuffer(RW, renderbuffer), context.createFromGLTexture(RW, GL.GL_TEXTURE_2D, 0, texture):
            queue.enqueueAcquireGLObjects(image)
            queue.upload(pixels, image)
            queue.enqueueReleaseGLObjects(image)
            assert (flip(image) == pixels).all() and (flip(image) == pixels[::-1]).all()
            assert state() == before
    """)


def test_moderngl(with_gl, python):
    pytest.importorskip("moderngl")
    python("""
        import moderngl
        gl = moderngl.create_context(standalone=True, backend="egl")
        buffer, context = gl.buffer(b"abcd"), webcl.createContext({"shareGroup": gl})
        shared, queue = context.createFromGLBuffer(webcl.MEM_READ_WRITE, buffer.glo), context.createCommandQueue()
        queue.enqueueAcquireGLObjects(shared)
        queue.upload(b"X", shared, 1)
        queue.enqueueReleaseGLObjects(shared)
        assert buffer.read() == b"aXcd"
    """)


def picture_of(example, folder):
    subprocess.run(
        [sys.executable, EXAMPLES / example, "--png", folder / "out.png"], check=True, timeout=240
    )
    return np.asarray(Image.open(folder / "out.png"))[::-1]


def test_the_julia_set(with_gl, tmp_path):
    rows, columns = np.mgrid[:600, :800] + 0.5
    z, steps = (columns - 400 + 1j * (rows - 300)) * 2.6 / 600, np.zeros((600, 800))
    for _ in range(100):
        inside = abs(z) < 2
        steps += inside
        z[inside] = z[inside] ** 2 + 0.7885 * np.exp(2.95j)
    green = picture_of("gl_julia.py", tmp_path)[..., 1]
    assert (abs(green - np.sqrt(steps / 100) * 255) <= 1).mean() > 0.99


def test_the_sine_mesh(with_gl, tmp_path):
    picture = picture_of("gl_sine_mesh.py", tmp_path)
    x, z = np.meshgrid(*[np.linspace(-1, 1, 160)] * 2)
    y = np.sin(4 * x + 1) * np.cos(4 * z + 1) / 4
    columns, rows = ((x - z) * 0.48 + 1) * 400, ((x + z) * 0.3 + y * 0.8 + 1) * 300
    assert (picture[rows.astype(int), columns.astype(int), 1] == 153).all()
    assert not picture[:50].any()
