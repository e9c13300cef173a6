/* Turns a block's words into columns. Events gather in a small tile, which then goes out with
 * vector stores. */

#define TILE_WORDS (ON_CPU ? 512 : 16)
#define TILE_ROOM (TILE_WORDS * MOST_EVENTS_PER_WORD + 16)

typedef struct {
    global ushort *x, *y;
    global uchar *p, *camera;
    global long *t;
    global long2 *triggers; /* t, and then the next event's row, the id and the value in one number */
    uint at, end, trigger_at, trigger_end;
    long epoch; /* the time of the last rollover */
    uint high;  /* followed only where TIME_HIGH is watched. Nothing comes out while it is NONE */
} Output;

#define WRITE_COLUMN(type, width, address, values) STORE(PASTE(type, width), address, CONVERT(PASTE(type, width), values))
#define WRITE_EVENTS(out, index, place, time, width) do { \
    WRITE_COLUMN(ushort, width, out->x + (index), place >> X_AT & COORDINATE); \
    WRITE_COLUMN(ushort, width, out->y + (index), place >> Y_AT & COORDINATE); \
    WRITE_COLUMN(uchar, width, out->p + (index), place >> POLARITY_AT & 1); \
    WRITE_COLUMN(long, width, out->t + (index), CLOCK_OF(place, time, PASTE(long, width)) + out->epoch); \
} while (0)

INLINE void flush(Output *out, const uint *places, const uint *times, uint count) {
    if (out->high == NONE) return;
    count = min(count, out->end - out->at); /* even if the words have changed since they were counted */
    size_t done = 0;
    uint16 seen = 0;
#if ON_CPU
    /* A store may run past `count`, but not past this block's range. */
    for (; done < count && out->at + done + 16 <= out->end; done += 16) {
        uint16 place = *(const uint16 *)(places + done), time = *(const uint16 *)(times + done);
        WRITE_EVENTS(out, out->at + done, place, time, 16);
        seen |= place;
    }
#endif
    for (; done < count; done++) {
        WRITE_EVENTS(out, out->at + done, places[done], times[done], );
        seen.s0 |= places[done];
    }
    /* This column comes zeroed and mostly stays so, and then the system need not give it pages. */
    if (nonzero_lanes(CAMERA_OF(seen)))
        for (done = 0; done < count; done++) out->camera[out->at + done] = CAMERA_OF(places[done]);
    out->at += count;
}

INLINE void write_trigger(Output *out, uint count, uint word, long clock) {
    long rest = (long)(out->at + count) << 8 | TRIGGER_ID(word) << 1 | word & 1;
    if (out->high != NONE && out->trigger_at < out->trigger_end)
        out->triggers[out->trigger_at++] = (long2)(out->epoch + clock, rest);
}

/* Starts the output, or a new epoch, if this TIME_HIGH does. Returns the tile's new count. */
INLINE uint on_time_high(Output *out, const uint *places, const uint *times, uint count, uint high) {
    if (out->high == NONE || is_rollover(out->high, high)) {
        flush(out, places, times, count);
        if (out->high != NONE) out->epoch += 1L << CLOCK_BITS;
        count = 0;
    }
    out->high = high;
    return count;
}

/* Most words have one event or none, and are packed into the tile together. The others are taken
 * in turn: those with several events, and those of the `watched` types. */
INLINE void emit_span(Span span, Summary state, bool has_masks, uint watched, Output *out) {
    uint places[TILE_ROOM] __attribute__((aligned(64))), times[TILE_ROOM] __attribute__((aligned(64)));
    Carry carry = carry_of(state);
#define ADD_EVENTS(which, place, time) \
    pack_lanes(which, place, places + count), pack_lanes(which, time, times + count), count += popcount((which) & 0xFFFF)

    for (size_t index = span.start; index < span.end;) {
        size_t count = 0;
        for (size_t end = min((uint)index + TILE_WORDS, span.end); index < end; index += 16) {
            PREFETCH(span.bytes + index * WORD_BYTES + 2048);
            Lanes lanes = decode(span, index, has_masks, &carry);
            uint16 positions = positions_of(lanes.masks), firsts = has_masks ? MOVED(lanes.places, positions) : lanes.places;
            uint singles = nonzero_lanes(lanes.masks);
            uint others = has_masks ? nonzero_lanes(lanes.masks & ~((uint16)1 << positions)) : 0;
            if (watched) others |= nonzero_lanes((uint16)watched >> TYPE(convert_uint16(words_at(span, index))) & 1);

            for (; UNLIKELY(others); others &= others - 1) {
                uint lane = lowest_of(others), mask = lane_of(lanes.masks, lane);
                uint place = lane_of(lanes.places, lane), time = lane_of(lanes.times, lane);
                ADD_EVENTS(singles & (1 << lane) - 1, firsts, lanes.times);
                singles &= ~1U << lane;
                for (uint bit = 0; bit < MOST_EVENTS_PER_WORD; bit += 16)
                    ADD_EVENTS(mask >> bit, MOVED((uint16)place, LANE_NUMBERS + bit), (uint16)time);
                if (!watched || mask) continue;

                uint word = word_at(span, index + lane);
                if (TYPE(word) == TRIGGER) write_trigger(out, count, word, CLOCK_OF(place, time, long));
                else count = on_time_high(out, places, times, count, PAYLOAD(word));
            }
            ADD_EVENTS(singles, firsts, lanes.times);
        }
        flush(out, places, times, count);
    }
}
