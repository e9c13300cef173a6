"""A kernel draws a moving Julia set into a GL texture. `--png FILE` draws one frame."""

import cmath

from gl_canvas import GL, open_canvas, use_shaders

import webclpy as webcl

WIDTH, HEIGHT = 800, 600
SOURCE = """
kernel void julia(write_only image2d_t picture, float2 c) {
    int2 pixel = (int2)(get_global_id(0), get_global_id(1));
    float2 size = convert_float2(get_image_dim(picture));
    float2 z = (convert_float2(pixel) + 0.5f - size / 2) * 2.6f / size.y;
    int steps = 0;
    for (; steps < 100 && dot(z, z) < 4; steps++)
        z = (float2)(z.x * z.x - z.y * z.y, 2 * z.x * z.y) + c;
    float glow = sqrt(steps / 100.0f);
    write_imagef(picture, pixel, (float4)(glow * glow, glow, 0.3f + glow / 2, 1));
}"""
# One triangle covers the window.
VERTEX = """
out vec2 place;
void main() {
    place = vec2(gl_VertexID % 2, gl_VertexID / 2) * 2;
    gl_Position = vec4(place * 2 - 1, 0, 1);
}"""
FRAGMENT = """
uniform sampler2D picture;
in vec2 place;
out vec4 colour;
void main() { colour = texture(picture, place); }"""

frames = open_canvas("Julia set", WIDTH, HEIGHT)
use_shaders(VERTEX, FRAGMENT)
GL.glBindTexture(GL.GL_TEXTURE_2D, texture := GL.glGenTextures(1))
GL.glTexImage2D(
    GL.GL_TEXTURE_2D, 0, GL.GL_RGBA8, WIDTH, HEIGHT, 0, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE, None
)
GL.glTexParameteri(GL.GL_TEXTURE_2D, GL.GL_TEXTURE_MIN_FILTER, GL.GL_LINEAR)

context = webcl.createContext(GL)
queue, julia = context.createCommandQueue(), context.buildProgram(SOURCE).createKernel("julia")
picture = context.createFromGLTexture(webcl.MEM_WRITE_ONLY, GL.GL_TEXTURE_2D, 0, texture)

for seconds in frames:
    queue.enqueueAcquireGLObjects(picture)
    queue.launch(julia, (WIDTH, HEIGHT), picture, cmath.rect(0.7885, 2.7 + seconds / 4))
    queue.enqueueReleaseGLObjects(picture)
    GL.glDrawArrays(GL.GL_TRIANGLES, 0, 3)
