/* What the event formats share: the decoder's state, and where decoded events go. */

/* What a run of words does to the decoder; NONE where it does not set a field. The summary of
 * all words before a block is that block's starting state. Mirrored by SUMMARY in _survey.py. */
typedef struct {
    uint events, triggers;             /* after the run's first TIME_HIGH */
    uint early_events, early_triggers; /* before it: these count only if an earlier run had one */
    uint first_high, high, rollovers;
    uint least_high, most_high;        /* in the run's last block alone */
    uint low, row;
    uint base, advance;                /* of vectors: the last base, and how far x has moved since */
    uint types;                        /* a bit for each type of word in the last block */
    uint unused[2];
} Summary;

/* An event in flight: x and polarity, y and camera, and the clock since its last rollover. */
typedef ulong Record;
enum { ROW_AT = 16, COORDINATE = 0x7FF, FLAG_SHIFT = 11 };
#if WORD_BYTES == 2
enum { LOW_AT = 32, HIGH_AT = 48 };
#define CLOCK_OF(records) ((records) >> (HIGH_AT - HIGH_SHIFT) & 0xFFF000 | (records) >> LOW_AT & 0xFFF)
#else
enum { CLOCK_AT = 28 };
#define CLOCK_OF(records) ((records) >> CLOCK_AT)
#endif

/* Each word leaves a record in a small tile, without a branch, and only those that are events
 * advance `count`. The tile then goes out to the columns with vector stores. */
#define TILE_WORDS (ON_CPU ? 256 : 4)
#define TILE_ROOM (TILE_WORDS * MOST_EVENTS_PER_WORD + 16)

typedef struct {
    global ushort *x, *y;
    global uchar *p, *camera;
    global long *t;
    global long2 *triggers; /* t, and then the next event's row, the id and the value in one number */
    uint at, end, trigger_at, trigger_end;
    long epoch;  /* the time of the last rollover */
    bool is_on;  /* nothing comes out before the first TIME_HIGH */
} Output;

#define WRITE_EVENTS(out, index, records, width) do { \
    PASTE(uint, width) bits = CONVERT(PASTE(uint, width), records); \
    STORE(PASTE(ushort, width), out->x + (index), CONVERT(PASTE(ushort, width), bits & COORDINATE)); \
    STORE(PASTE(uchar, width), out->p + (index), CONVERT(PASTE(uchar, width), bits >> FLAG_SHIFT & 1)); \
    bits >>= ROW_AT; \
    STORE(PASTE(ushort, width), out->y + (index), CONVERT(PASTE(ushort, width), bits & COORDINATE)); \
    STORE(PASTE(uchar, width), out->camera + (index), CONVERT(PASTE(uchar, width), bits >> FLAG_SHIFT & 1)); \
    STORE(PASTE(long, width), out->t + (index), CONVERT(PASTE(long, width), CLOCK_OF(records)) + out->epoch); \
} while (0)

INLINE void flush(Output *out, const Record *tile, uint count) {
    if (!out->is_on) return;
    count = min(count, out->end - out->at); /* even if the words have changed since they were counted */
    uint done = 0;
#if ON_CPU
    /* A store may run past `count`, but not past this block's range. */
    for (; done < count && out->at + done + 16 <= out->end; done += 16) {
        ulong16 records = *(const ulong16 *)(tile + done);
        WRITE_EVENTS(out, out->at + done, records, 16);
    }
#endif
    for (; done < count; done++) WRITE_EVENTS(out, out->at + done, tile[done], );
    out->at += count;
}

INLINE void write_trigger(Output *out, uint count, ulong clock, uint id, uint value) {
    if (out->is_on && out->trigger_at < out->trigger_end)
        out->triggers[out->trigger_at++] = (long2)(out->epoch + clock, (long)(out->at + count) << 8 | id << 1 | value);
}

/* Adds an event for each bit of `mask`, at x + its position. The first `steps` need no branch. */
INLINE uint add_vector(Record *tile, uint count, Record others, uint x, uint mask, int steps) {
    do {
        for (int step = 0; step < steps; step++) {
            tile[count] = others | ((x + 31 - clz(mask & -mask)) & COORDINATE);
            count += mask != 0;
            mask &= mask - 1;
        }
    } while (mask);
    return count;
}

/* Starts the output, or a new epoch, if this TIME_HIGH does. Returns the tile's new count. */
INLINE uint on_time_high(Output *out, const Record *tile, uint count, uint old_high, uint new_high) {
    if (out->is_on && !is_rollover(old_high, new_high)) return count;
    flush(out, tile, count);
    if (out->is_on) out->epoch += 1L << CLOCK_BITS;
    out->is_on = true;
    return 0;
}
