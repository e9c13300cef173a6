/* Cuts decoded events into windows of time, and counts each window's events by pixel. */

/* The latest time in each stretch of the rows from `start` to just before `end`. */
KERNEL find_peaks(global const long *t, uint start, uint end, uint stretch, global long *peaks) {
    size_t row = start + get_global_id(0) * stretch, stop = min(row + stretch, (size_t)end);
    if (row >= stop) return;
    long8 eight = t[row];
    for (; ON_CPU && row + 8 <= stop; row += 8) eight = GREATER(eight, LOAD(long8, t + row));
    long4 four = max(eight.lo, eight.hi);
    long peak = max(max(four.x, four.y), max(four.z, four.w));
    for (; row < stop; row++) peak = max(peak, t[row]);
    peaks[get_global_id(0)] = peak;
}

/* For each (row, time) of `searches`, the first row from there on that reaches that time. */
KERNEL find_cuts(global const long *t, uint end, global const long2 *searches, uint count, global uint *cuts) {
    size_t index = get_global_id(0);
    if (index >= count) return;
    uint row = searches[index].x;
    while (row < end && t[row] < searches[index].y) row++;
    cuts[index] = row;
}

/* Frame f counts the rows from cuts[f] to cuts[f + 1]; the first starts from `carried`, if
 * `carries`. `parts` work-items share a frame. On a CPU each takes a band of the image, which
 * stays in its cache and needs no atomics. Elsewhere each takes some of the events, and the frames must be zero. */
KERNEL accumulate(global const ushort *x, global const ushort *y, global const uchar *p, global const uint *cuts,
                  uint frame_count, uint parts, uint width, uint height, uint carries, global const int *carried,
                  global int *frames) {
    size_t index = get_global_id(0) / parts, part = get_global_id(0) % parts, plane = (size_t)width * height;
    if (index >= frame_count) return;
    global int *frame = frames + index * 2 * plane;
    carries &= index == 0;
#if ON_CPU
    uint top = part * height / parts, rows = (part + 1) * height / parts - top;
    if (!rows) return;
    for (size_t start = top * width; start < top * width + 2 * plane; start += plane) {
        size_t pixel = start, end = start + rows * width;
        for (; pixel + 16 <= end; pixel += 16) STORE(int16, frame + pixel, carries ? LOAD(int16, carried + pixel) : (int16)0);
        for (; pixel < end; pixel++) frame[pixel] = carries ? carried[pixel] : 0;
    }
    for (size_t row = cuts[index], end = cuts[index + 1]; row < end;) {
        /* A sensor sends a line's events together, so those of other bands go by in long runs. */
        while (row + 16 <= end && !any_of_16(as_uchar16(convert_char16(LOAD(ushort16, y + row) - (ushort)top < (ushort)rows)))) row += 16;
        for (size_t stop = min(row + 64, end); row < stop; row++) {
            bool counts = (x[row] < width) & (y[row] - top < rows);
            frame[counts ? p[row] * plane + y[row] * width + x[row] : top * width] += counts;
        }
    }
#else
    for (size_t pixel = part; carries && pixel < 2 * plane; pixel += parts) atomic_add(frame + pixel, carried[pixel]);
    for (size_t row = cuts[index] + part; row < cuts[index + 1]; row += parts)
        if (x[row] < width && y[row] < height) atomic_inc(frame + p[row] * plane + y[row] * width + x[row]);
#endif
}
