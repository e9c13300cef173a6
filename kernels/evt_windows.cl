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

INLINE void clear(global int *pixels, size_t count) {
#if ON_CPU && defined __x86_64__ /* this does not first read the memory, as stores would */
    size_t address = (size_t)pixels, bytes = 4 * count;
    __asm__ volatile("rep stosb" : "+D"(address), "+c"(bytes) : "a"(0) : "memory");
#else
    size_t pixel = 0;
    for (; pixel + 16 <= count; pixel += 16) STORE(int16, pixels + pixel, (int16)0);
    for (; pixel < count; pixel++) pixels[pixel] = 0;
#endif
}

/* Frame f gains the rows from edges[f] to edges[f + 1], and `parts` work-items share it. On a CPU
 * each takes a band of the image, so that it needs no atomics, and clears that if the frame
 * `is_new`. Elsewhere each takes some of the events, and new frames come zeroed. */
KERNEL accumulate(global const ushort *x, global const ushort *y, global const uchar *p, global const uint *edges,
                  uint frame_count, uint parts, uint height, uint width, uint is_new, global int *frames) {
    size_t index = get_global_id(0) / parts, part = get_global_id(0) % parts, plane = (size_t)width * height;
    if (index >= frame_count) return;
    global int *frame = frames + index * 2 * plane;
#if ON_CPU
    uint top = part * height / parts, rows = (part + 1) * height / parts - top;
    if (!rows) return;
    for (size_t polarity = 0; is_new && polarity < 2; polarity++) clear(frame + polarity * plane + top * width, rows * width);

    size_t row = edges[index], end = edges[index + 1];
    while (row + 16 <= end) {
        uint pixels[1024], count = 0;
        for (; row + 16 <= end && count + 16 <= 1024; row += 16) {
            uint16 lines = convert_uint16(LOAD(ushort16, y + row));
            /* A sensor sends a line's events together, so those of other bands go by in long runs. */
            uint lanes = nonzero_lanes(as_uint16(lines - top < rows));
            if (!lanes) continue;
            uint16 columns = convert_uint16(LOAD(ushort16, x + row)), polarities = convert_uint16(LOAD(uchar16, p + row));
            lanes &= nonzero_lanes(as_uint16(columns < width));
            pack_lanes(lanes, (polarities * height + lines) * width + columns, pixels + count);
            count += popcount(lanes);
        }
#pragma unroll 4
        for (size_t at = 0; at < count; at++) frame[pixels[at]]++;
    }
    for (; row < end; row++)
        if (x[row] < width && y[row] - top < rows) frame[p[row] * plane + y[row] * width + x[row]]++;
#else
    for (size_t row = edges[index] + part; row < edges[index + 1]; row += parts)
        if (x[row] < width && y[row] < height) atomic_inc(frame + p[row] * plane + y[row] * width + x[row]);
#endif
}
