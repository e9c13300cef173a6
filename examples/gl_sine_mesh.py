"""A kernel moves a mesh of points in a GL vertex buffer. `--png FILE` draws one frame."""

from gl_canvas import GL, open_canvas, use_shaders

import webclpy as webcl

SIDE = 160
SOURCE = """
kernel void wave(global float4 *points, float time) {
    int column = get_global_id(0), row = get_global_id(1), side = get_global_size(0);
    float2 place = (float2)(column, row) * 2 / (side - 1) - 1;
    float height = sin(4 * place.x + time) * cos(4 * place.y + time) / 4;
    points[row * side + column] = (float4)(place.x, height, place.y, 1);
}"""
VERTEX = """
layout(location = 0) in vec4 point;
out float height;
void main() {
    height = point.y;
    gl_Position = vec4((point.x - point.z) * 0.48, (point.x + point.z) * 0.3 + point.y * 0.8, 0, 1);
}"""
FRAGMENT = """
in float height;
out vec4 colour;
void main() { colour = vec4(0.5 + 2 * height, 0.6, 0.5 - 2 * height, 1); }"""

frames = open_canvas("Sine mesh", 800, 600)
use_shaders(VERTEX, FRAGMENT)
GL.glBindBuffer(GL.GL_ARRAY_BUFFER, vertices := GL.glGenBuffers(1))
GL.glBufferData(GL.GL_ARRAY_BUFFER, SIDE * SIDE * 16, None, GL.GL_DYNAMIC_DRAW)
GL.glVertexAttribPointer(0, 4, GL.GL_FLOAT, False, 0, None)
GL.glEnableVertexAttribArray(0)
GL.glPointSize(2)

context = webcl.createContext(GL)
queue, wave = context.createCommandQueue(), context.buildProgram(SOURCE).createKernel("wave")
points = context.createFromGLBuffer(webcl.MEM_WRITE_ONLY, vertices)

for seconds in frames:
    queue.enqueueAcquireGLObjects(points)
    queue.launch(wave, (SIDE, SIDE), points, seconds)
    queue.enqueueReleaseGLObjects(points)
    GL.glClear(GL.GL_COLOR_BUFFER_BIT)
    GL.glDrawArrays(GL.GL_POINTS, 0, SIDE * SIDE)
