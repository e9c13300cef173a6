/* The sink that counts events by pixel, into a frame of Counts for each window of time. An event is in
 * the window of the latest time so far, and so no decoded event ever reaches memory. */

#define MOST_COUNT ((Count)~(Count)0)
#if ON_CPU
#define Counter Count
#else
#define Counter int
#endif

struct Sink {
    global Counter *frames;
    uint width, height, top, rows; /* it counts only in this band of rows */
    long begin, length;            /* of the first frame's window */
    int first, end, cleared;       /* the frames that it counts in, and how far they are zeroed */
    int window;                    /* the one that is open, which lasts until `edge` */
    long edge;
};

/* These take one event or many, of type T. */
#define PIXEL_OF(line, x, T) ((line) * (T)sink->width + (x))
#define LINE_OF(x, y, T) (((x) & (T)(1 << FLAG_AT)) != (T)0 ? (T)(((y) & (T)COORDINATE) + (T)sink->height) : (T)((y) & (T)COORDINATE))
#define IS_COUNTED(x, y, T) (((x) & (T)COORDINATE) < (T)sink->width & (T)(((y) & (T)COORDINATE) - (T)sink->top) < (T)sink->rows)

INLINE uint pixel_at(const Sink *sink, Columns events, size_t index) {
    return PIXEL_OF(LINE_OF(events.xs[index], events.ys[index], uint), events.xs[index] & COORDINATE, uint);
}

#if ON_CPU
/* The C library does not first read the memory, as stores would. */
CALLED void clear(global uchar *bytes, size_t count) {
#if defined __x86_64__ || defined __aarch64__
    __builtin_memset((void *)(size_t)bytes, 0, count);
#else /* Intel's compiler makes the same call of this */
    for (size_t at = 0; at < count; at++) bytes[at] = 0;
#endif
}

/* Each frame is zeroed just before its use, so that it is still in the cache then. */
INLINE void clear_until(Sink *sink, int end) {
    for (; sink->cleared < end; sink->cleared++)
        for (size_t plane = 2 * sink->cleared; plane < 2 * sink->cleared + 2; plane++)
            clear((global uchar *)(sink->frames + (plane * sink->height + sink->top) * sink->width), sizeof(Count) * sink->rows * sink->width);
}

INLINE void count_events(Sink *sink, Columns events, size_t done, size_t end) {
    uint pixels[TILE_ROOM];
    size_t kept = 0;
    for (; done < end; done += LANES) {
        Shorts xs = GET(Shorts, events.xs + done), ys = GET(Shorts, events.ys + done);
        uint count = LESSER(end - done, LANES), all = (1UL << count) - 1, counted = SET_OF(IS_COUNTED(xs, ys, Shorts)) & all;
        PUT(Uints, pixels + kept, PIXEL_OF(CAST(Uints, LINE_OF(xs, ys, Shorts)), CAST(Uints, xs & (Shorts)COORDINATE), Uints));
        /* A sensor sends a line's events together, so those of other bands go by in long runs. */
        if (counted == all) kept += count;
        else for (; counted; counted &= counted - 1) pixels[kept++] = pixel_at(sink, events, done + lowest_of(counted));
    }
    global Count *frame = sink->frames + 2UL * sink->window * sink->height * sink->width;
#pragma unroll 4
    for (size_t at = 0; at < kept; at++) frame[pixels[at]] += sizeof(Count) == 4 || frame[pixels[at]] != MOST_COUNT;
}

#else
INLINE void clear_until(Sink *sink, int end) {} /* new frames come zeroed */

/* OpenCL's atomics have 32 bits, so here frames are of ints until they are narrowed. */
INLINE void count_events(Sink *sink, Columns events, size_t index, size_t end) {
    global Counter *frame = sink->frames + 2UL * sink->window * sink->height * sink->width;
    for (; index < end; index++)
        if (IS_COUNTED(events.xs[index], events.ys[index], uint)) atomic_inc(frame + pixel_at(sink, events, index));
}

KERNEL narrow(global const Counter *counters, uint count, global Count *counts) {
    if (get_global_id(0) < count) counts[get_global_id(0)] = min((uint)counters[get_global_id(0)], (uint)MOST_COUNT);
}
#endif

/* The first event from `index` on whose ticks reach the edge, or else `count`. */
INLINE uint find_edge(const ushort *ticks, uint index, uint count, long edge) {
    if (edge >= 1 << TICK_BITS) return count;
    for (uint lanes; index < count; index += LANES)
        if ((lanes = SET_OF(GET(Shorts, ticks + index) >= (Shorts)max(edge, 0L)))) return min(index + lowest_of(lanes), count);
    return count;
}

INLINE void open_window(Sink *sink, long time) {
    sink->window = min((time - sink->begin) / sink->length, (long)sink->end);
    sink->edge = sink->begin + (sink->window + 1) * sink->length;
    clear_until(sink, min(sink->window + 1, sink->end));
}

INLINE bool is_full(const Sink *sink) { return sink->window == sink->end; }

INLINE void take_events(Sink *sink, Columns events, uint count, long time) {
    for (uint index = 0; index < count && !is_full(sink);) {
        uint edge = find_edge(events.ticks, index, count, sink->edge - time);
        if (sink->window >= sink->first) count_events(sink, events, index, edge);
        if ((index = edge) < count) open_window(sink, time + events.ticks[index]);
    }
}

INLINE void take_trigger(Sink *sink, uint events_before, uint word, long time) {}

/* Adds the blocks from `first` to just before `last` to the frames. `reach` has an entry for each and one more:
 * a time that no event before it exceeds. The first is exact.
 *
 * On a CPU a work-item takes whole frames, or one of `bands` of each, so it needs no atomics. It zeroes
 * them if they are new. Elsewhere it takes one block, so every entry must be exact. */
KERNEL count_frames(STREAM_PARAMETERS, uint first, uint last, global const long *reach, long begin, long length,
                    uint frame_count, uint height, uint width, uint bands, uint are_new, global Counter *frames) {
    uint item = get_global_id(0), block = first;
    Sink sink = {frames, width, height, 0, height, begin, length, 0, frame_count};
    if (ON_CPU) {
        uint share = item / bands, shares = get_global_size(0) / bands, band = item % bands;
        sink.top = band * height / bands, sink.rows = (band + 1) * height / bands - sink.top;
        sink.first = (ulong)share * frame_count / shares, sink.end = (ulong)(share + 1) * frame_count / shares;
    } else {
        if ((block += item) >= last) return;
        last = block + 1;
    }
    sink.cleared = are_new ? sink.first : sink.end;
    sink.window = sink.first - 1, sink.edge = begin + sink.first * length;
    if (reach[block - first] >= sink.edge) open_window(&sink, reach[block - first]);
    for (; block < last && !is_full(&sink); block++)
        if (reach[block - first + 1] >= begin + sink.first * length) walk(STREAM, block, false, &sink);
    clear_until(&sink, sink.end);
}
