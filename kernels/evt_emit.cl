/* The sink that writes columns. */

struct Sink {
    global ushort *x, *y;
    global uchar *p, *camera;
    global long *t;
    global long2 *triggers; /* t, and then the next event's row, the id and the value in one number */
    uint at, end, trigger_at, trigger_end;
    bool camera_is_zero;
};

#define WRITE_COLUMN(type, width, address, values) STORE(PASTE(type, width), address, CONVERT(PASTE(type, width), values))
#define WRITE_EVENTS(index, place, time, width) do { \
    WRITE_COLUMN(ushort, width, out->x + (index), place >> X_AT & COORDINATE); \
    WRITE_COLUMN(ushort, width, out->y + (index), place >> Y_AT & COORDINATE); \
    WRITE_COLUMN(uchar, width, out->p + (index), place >> POLARITY_AT & 1); \
    WRITE_COLUMN(long, width, out->t + (index), CLOCK_OF(place, time, PASTE(long, width)) + tile->epoch); \
} while (0)

INLINE void take_events(Sink *out, const Tile *tile, uint count) {
    const uint *places = tile->places, *times = tile->times;
    count = min(count, out->end - out->at); /* even if the words have changed since they were counted */
    size_t done = 0;
    uint16 seen = 0;
#if ON_CPU
    /* A store may run past `count`, but not past this block's range. */
    for (; done < count && out->at + done + 16 <= out->end; done += 16) {
        uint16 place = *(const uint16 *)(places + done), time = *(const uint16 *)(times + done);
        WRITE_EVENTS(out->at + done, place, time, 16);
        seen |= place;
    }
#endif
    for (; done < count; done++) {
        WRITE_EVENTS(out->at + done, places[done], times[done], );
        seen.s0 |= places[done];
    }
    /* If this column comes zeroed it mostly stays so, and then the system need not give it pages. */
    if (!out->camera_is_zero || nonzero_lanes(CAMERA_OF(seen)))
        for (done = 0; done < count; done++) out->camera[out->at + done] = CAMERA_OF(places[done]);
    out->at += count;
}

INLINE void take_trigger(Sink *out, uint events_before, uint word, long time) {
    long rest = (long)(out->at + events_before) << 8 | TRIGGER_ID(word) << 1 | word & 1;
    if (out->trigger_at < out->trigger_end) out->triggers[out->trigger_at++] = (long2)(time, rest);
}

INLINE bool is_full(const Sink *out) { return false; }

/* Decodes the blocks from `first` to just before `last`, into the columns from `offset` on. */
KERNEL emit(STREAM_PARAMETERS, uint first, uint last, uint offset, uint camera_is_zero,
            global ushort *x, global ushort *y, global uchar *p, global uchar *camera, global long *t, global long2 *triggers) {
    uint block = first + get_global_id(0);
    if (block >= last) return;
    global const Summary *base = STREAM.states + first, *own = STREAM.states + block;
    Sink out = {
        x, y, p, camera, t, triggers,
        offset + own[0].events - base->events, offset + own[1].events - base->events,
        own[0].triggers - base->triggers, own[1].triggers - base->triggers, camera_is_zero,
    };
    walk(STREAM, block, true, &out);
}
