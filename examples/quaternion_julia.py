"""Ray-traces a quaternion Julia set. Usage: python quaternion_julia.py [OUT.png [WIDTH]]"""

import sys

import numpy as np
from PIL import Image

import webclpy as webcl

SOURCE = """
/* A lower bound on the distance to the set of q -> q * q + c, where the fourth part of q is 0. */
float distance_to_set(float3 point, float4 c) {
    float4 q = (float4)(point, 0);
    float growth = 1; /* of the derivative's length */
    for (int turn = 0; turn < 10 && dot(q, q) < 64; turn++) {
        growth *= 2 * length(q);
        q = (float4)(q.x * q.x - dot(q.yzw, q.yzw), 2 * q.x * q.yzw) + c;
    }
    return 0.5f * length(q) * log(length(q)) / growth;
}

float3 normal_at(float3 point, float4 c) {
    float2 e = (float2)(0.002f, 0);
    return normalize((float3)(
        distance_to_set(point + e.xyy, c) - distance_to_set(point - e.xyy, c),
        distance_to_set(point + e.yxy, c) - distance_to_set(point - e.yxy, c),
        distance_to_set(point + e.yyx, c) - distance_to_set(point - e.yyx, c)));
}

kernel void julia(write_only image2d_t picture, float4 c, float3 eye) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    float2 screen = (convert_float2(at) + 0.5f) / get_global_size(0) - 0.5f;
    float3 ahead = normalize(-eye), right = normalize(cross(ahead, (float3)(0, 1, 0)));
    float3 ray = normalize(ahead + 0.8f * (screen.x * right - screen.y * cross(right, ahead)));

    float3 colour = 1, point = eye;
    for (int stride = 0; stride < 150 && length(point) < 5; stride++) {
        float gap = distance_to_set(point, c);
        if (gap < 0.001f) {
            float3 normal = normal_at(point, c), sun = normalize(eye + (float3)(-2, 3, 0));
            float light = (0.25f + 0.75f * fmax(dot(normal, sun), 0)) * (1 - stride / 200.0f);
            colour = light * ((float3)(0.8f, 0.55f, 0.35f) + 0.15f * normal);
            break;
        }
        point += fmin(gap, 0.3f) * ray;
    }
    write_imagef(picture, at, (float4)(colour, 1));
}"""

path = sys.argv[1] if sys.argv[1:] else "quaternion_julia.png"
side = int(sys.argv[2]) if sys.argv[2:] else 720

queue = webcl.defaultQueue()
picture = queue.context.createImage(webcl.MEM_WRITE_ONLY, {"width": side, "height": side})
julia = queue.context.buildProgram(SOURCE).createKernel("julia")
queue.launch(julia, (side, side), picture, (-0.291, -0.399, 0.339, 0.437), (1.2, 1.0, 3.2))
pixels = np.empty((side, side, 4), np.uint8)
queue.enqueueReadImage(picture, True, (0, 0), (side, side), 0, pixels)

is_hit = pixels[..., :3].min(axis=2) < 255
assert 0.1 < is_hit.mean() < 0.6 and not is_hit[0].any()  # in view, and all of it
Image.fromarray(pixels).save(path)
print(f"wrote {path}")
