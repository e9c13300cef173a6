/* Cuts decoded events into windows of time. */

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
