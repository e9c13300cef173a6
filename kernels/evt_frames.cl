/* The sink that counts events by pixel, into a frame of Counts for each window of time. An event is in
 * the window of the latest time so far, and so no decoded event ever reaches memory. */

#define MOST_COUNT ((Count)~(Count)0)

struct Sink {
    global Count *frames;
    uint width, height, top, rows; /* it counts only in this band of rows */
    long begin, length;            /* of the first frame's window */
    int first, end, cleared;       /* the frames that it counts in, and how far they are zeroed */
    int window;                    /* the one that is open, which lasts until `edge` */
    long edge;
};

#define PIXEL_OF(place) (((place) >> POLARITY_AT & 1) * sink->height + ((place) >> Y_AT & COORDINATE)) * sink->width + ((place) >> X_AT & COORDINATE)
#define IS_COUNTED(place) (((place) >> X_AT & COORDINATE) < sink->width & ((place) >> Y_AT & COORDINATE) - sink->top < sink->rows)

#if ON_CPU
#define LOAD_LANES(address) (((const UNALIGNED(uint16) *)(address))->value)

CALLED void clear(global uchar *bytes, size_t count) {
#ifdef __x86_64__ /* this does not first read the memory, as stores would */
    size_t address = (size_t)bytes;
    __asm__ volatile("rep stosb" : "+D"(address), "+c"(count) : "a"(0) : "memory");
#else
    size_t at = 0;
    for (; at + 64 <= count; at += 64) STORE(int16, bytes + at, (int16)0);
    for (; at < count; at++) bytes[at] = 0;
#endif
}

/* Each frame is zeroed just before its use, so that it is still in the cache then. */
INLINE void clear_until(Sink *sink, int end) {
    for (; sink->cleared < end; sink->cleared++)
        for (size_t plane = 2 * sink->cleared; plane < 2 * sink->cleared + 2; plane++)
            clear((global uchar *)(sink->frames + (plane * sink->height + sink->top) * sink->width), sizeof(Count) * sink->rows * sink->width);
}

INLINE void count_events(Sink *sink, const uint *places, uint count) {
    uint pixels[TILE_ROOM];
    size_t kept = 0, done = 0;
    for (; done < count; done += 16) {
        uint16 place = LOAD_LANES(places + done);
        uint lanes = nonzero_lanes(as_uint16(IS_COUNTED(place) & LANE_NUMBERS < count - (uint)done));
        pack_lanes(lanes, PIXEL_OF(place), pixels + kept);
        kept += popcount(lanes);
    }
    global Count *frame = sink->frames + 2UL * sink->window * sink->height * sink->width;
#pragma unroll 4
    for (size_t at = 0; at < kept; at++) frame[pixels[at]] += sizeof(Count) == 4 || frame[pixels[at]] != MOST_COUNT;
}

#else
INLINE void clear_until(Sink *sink, int end) {} /* new frames come zeroed */

/* OpenCL's atomics have 32 bits, so a narrower count is raised within its word. */
INLINE void count_events(Sink *sink, const uint *places, uint count) {
    for (uint index = 0; index < count; index++) {
        if (!IS_COUNTED(places[index])) continue;
        size_t byte = (2UL * sink->window * sink->height * sink->width + PIXEL_OF(places[index])) * sizeof(Count);
        volatile global uint *word = (global uint *)sink->frames + byte / 4;
        uint shift = byte % 4 * 8, seen = 0, expected;
        if (sizeof(Count) == 4) atomic_inc(word);
        else do expected = seen, seen = atomic_cmpxchg(word, expected, expected + (1U << shift));
             while (seen != expected && (Count)(seen >> shift) != MOST_COUNT);
    }
}
#endif

/* The first event from `index` on that reaches the open window's edge, or else `count`. */
INLINE uint find_edge(const Sink *sink, const Tile *tile, uint index, uint count) {
#if ON_CPU
#if CLOCK_BITS < 31
#define Clock int
#else
#define Clock long
#endif
    Clock edge = clamp(sink->edge - tile->epoch, 0L, 1L << CLOCK_BITS);
    for (; index + 16 <= count; index += 16) {
        uint16 place = LOAD_LANES(tile->places + index), time = LOAD_LANES(tile->times + index);
        if (nonzero_lanes(convert_uint16(CLOCK_OF(place, time, PASTE(Clock, 16)) >= edge))) break;
    }
#endif
    while (index < count && TIME_AT(tile, index) < sink->edge) index++;
    return index;
}

INLINE void open_window(Sink *sink, long time) {
    sink->window = min((time - sink->begin) / sink->length, (long)sink->end);
    sink->edge = sink->window < sink->end ? sink->begin + (sink->window + 1) * sink->length : LONG_MAX;
    clear_until(sink, min(sink->window + 1, sink->end));
}

INLINE bool is_full(const Sink *sink) { return sink->window == sink->end; }

INLINE void take_events(Sink *sink, const Tile *tile, uint count) {
    for (uint index = 0; index < count && !is_full(sink);) {
        uint edge = find_edge(sink, tile, index, count);
        if (sink->window >= sink->first) count_events(sink, tile->places + index, edge - index);
        if ((index = edge) < count) open_window(sink, TIME_AT(tile, index));
    }
}

INLINE void take_trigger(Sink *sink, uint events_before, uint word, long time) {}

/* Adds the blocks from `first` to just before `last` to the frames. `reach` has an entry for each and one more:
 * a time that no event before it exceeds. The first is exact.
 *
 * On a CPU a work-item takes whole frames, or one of `bands` of each, so it needs no atomics. It zeroes
 * them if they are new. Elsewhere it takes one block, so every entry must be exact. */
KERNEL count_frames(STREAM_PARAMETERS, uint first, uint last, global const long *reach, long begin, long length,
                    uint frame_count, uint height, uint width, uint bands, uint are_new, global Count *frames) {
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
