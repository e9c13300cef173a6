/* The sink that writes columns. */

struct Sink {
    global ushort *x, *y;
    global uchar *p, *camera;
    global long *t;
    global long2 *triggers; /* t, and then the next event's row, the id and the value in one number */
    uint at, end, trigger_at, trigger_end;
    bool camera_is_zero;
};

INLINE void take_events(Sink *out, Columns events, uint count, long time) {
    count = min(count, out->end - out->at); /* even if the words have changed since they were counted */
    size_t done = 0, at = out->at;
    Shorts seen = 0;
#define WRITE_EVENTS(Short, Byte, Long, cast) do { \
    Short xs = GET(Short, events.xs + done), ys = GET(Short, events.ys + done); \
    STORE(Short, out->x + at + done, xs & (Short)COORDINATE); \
    STORE(Short, out->y + at + done, ys & (Short)COORDINATE); \
    STORE(Byte, out->p + at + done, cast(Byte, xs >> FLAG_AT & (Short)1)); \
    STORE(Long, out->t + at + done, cast(Long, GET(Short, events.ticks + done)) + time); \
    seen |= ys; \
} while (0)
#if ON_CPU
    /* A store may run past `count`, but not past this block's range. */
    for (; done < count && at + done + LANES <= out->end; done += LANES) WRITE_EVENTS(Shorts, Bytes, Longs, CAST);
#endif
    for (; done < count; done++) WRITE_EVENTS(ushort, uchar, long, CONVERT);
    /* If this column comes zeroed it mostly stays so, and then the system need not give it pages. */
    if (!out->camera_is_zero || SET_OF((seen & (Shorts)(1 << FLAG_AT)) != (Shorts)0))
        for (done = 0; done < count; done++) out->camera[at + done] = events.ys[done] >> FLAG_AT & 1;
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
