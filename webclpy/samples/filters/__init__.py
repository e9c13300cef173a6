"""Image filters in OpenCL kernels, for uint8, uint16, int16 and float32."""

from ._linear import box, convolve, gaussian
from ._step import SOBEL_X, SOBEL_Y, step

__all__ = ["SOBEL_X", "SOBEL_Y", "box", "convolve", "gaussian", "step"]
