/* Decodes a block's words into a sink. Events gather in a small tile, which the sink then takes with
 * vector operations. A file after this one defines the sink. */

#define TILE_WORDS (ON_CPU ? 512 : 1)
#define TILE_ROOM (TILE_WORDS * MOST_EVENTS_PER_WORD + LANES)

/* A surveyed piece of a stream. Its times count from `origin`, and only those from `start` to just before `stop` matter. */
typedef struct {
    global const uchar *bytes;
    uint word_count, block_words;
    global const Summary *states;
    long origin, start, stop;
} Stream;

#define STREAM_PARAMETERS \
    global const uchar *bytes, uint skip, uint word_count, uint block_words, global const uint *states, long origin, long start, long stop
#define STREAM ((Stream){bytes + skip, word_count, block_words, (global const Summary *)states, origin, start, stop})

/* Its events differ only in the ticks of their times. */
typedef struct {
    Columns columns;
    long epoch; /* the time of the last rollover */
    uint high;  /* only the bits that are no ticks are followed. Nothing comes out while it is NONE */
    bool is_cut, may_roll_over;
} Tile;

#define ABOVE_TICKS(high) ((high) >> (TICK_BITS - HIGH_SHIFT))

INLINE long time_of(const Tile *tile, ushort ticks) { return tile->epoch + ((long)ABOVE_TICKS(tile->high) << TICK_BITS) + ticks; }

typedef struct Sink Sink;
INLINE void take_events(Sink *sink, Columns events, uint count, long time);
INLINE void take_trigger(Sink *sink, uint events_before, uint word, long time);
INLINE bool is_full(const Sink *sink);

CALLED uint keep_between(ushort *xs, ushort *ys, ushort *ticks, uint count, long start, long stop) {
    uint kept = 0;
    for (uint index = 0; index < count; index++) {
        ushort tick = ticks[index];
        xs[kept] = xs[index], ys[kept] = ys[index], ticks[kept] = tick;
        kept += start <= tick & tick < stop;
    }
    return kept;
}

/* Leaves in the tile the events that matter, and counts them. */
INLINE uint sift(Stream stream, Tile *tile, uint count) {
    long start = stream.start - time_of(tile, 0), stop = stream.stop - time_of(tile, 0);
    if (tile->high == NONE) return 0;
    return tile->is_cut ? keep_between(tile->columns.xs, tile->columns.ys, tile->columns.ticks, count, start, stop) : count;
}

INLINE void flush(Stream stream, Tile *tile, uint count, Sink *sink) { take_events(sink, tile->columns, sift(stream, tile, count), time_of(tile, 0)); }

/* The lanes with a trigger, or with a TIME_HIGH that may matter, of those that are `watched`. */
INLINE uint watched_lanes(Words words, uint watched, const Tile *tile) {
    Word current = ABOVE_TICKS((uint)TIME_HIGH << TYPE_SHIFT | tile->high);
    if (!tile->may_roll_over && !SET_OF(TYPE(words) == (Words)TIME_HIGH & ABOVE_TICKS(words) != (Words)current)) watched &= ~(1 << TIME_HIGH);
    return UNLIKELY(watched) ? lanes_with(words, watched) : 0;
}

/* Returns the tile's new count. */
INLINE uint on_watched(Stream stream, Tile *tile, uint count, uint word, ushort ticks, Sink *sink) {
    if (TYPE(word) == TRIGGER) {
        long time = time_of(tile, ticks);
        count = sift(stream, tile, count);
        if (tile->high != NONE && stream.start <= time && time < stream.stop) take_trigger(sink, count, word, time);
        return count;
    }
    if (tile->high == NONE || ABOVE_TICKS(tile->high) != ABOVE_TICKS(PAYLOAD(word))) {
        flush(stream, tile, count, sink);
        if (tile->may_roll_over && tile->high != NONE && is_rollover(tile->high, PAYLOAD(word))) tile->epoch += 1L << CLOCK_BITS;
        count = 0;
    }
    tile->high = PAYLOAD(word);
    return count;
}

/* Goes over a vector's events, which are packed in the tile from `count` on, and deals with its `others` in
 * their places. Returns the tile's new count. */
INLINE size_t mend(Stream stream, Span span, size_t index, Decoded decoded, uint others, Tile *tile, size_t count, Sink *sink) {
    Shorts room[3][2];
    Columns packed = {(ushort *)room[0], (ushort *)room[1], (ushort *)room[2]};
    copy_lanes(tile->columns, count, packed, 0);
    size_t taken = 0;
    for (; others; others &= others - 1) {
        uint lane = lowest_of(others), before = popcount(decoded.with_events & (1U << lane) - 1);
        count += before - taken, taken = before;
        if (decoded.with_several >> lane & 1) {
            uint mask = mask_at(span, index + lane);
            count = expand(mask >> lowest_of(mask), packed.xs[taken], packed.ys[taken], packed.ticks[taken], tile->columns, count);
            taken++;
        } else count = on_watched(stream, tile, count, word_at(span, index + lane), LANE(decoded.lanes.ticks, lane), sink);
        copy_lanes(packed, taken, tile->columns, count);
    }
    return count + popcount(decoded.with_events) - taken;
}

/* Most words have one event or none, and are packed into the tile together. The others are those
 * with several events, and those of the `watched` types. */
INLINE void walk_span(Stream stream, Span span, Carry carry, bool has_masks, uint watched, Tile *tile, Sink *sink) {
    for (size_t index = span.start; index < span.end && !is_full(sink);) {
        size_t count = 0;
        for (size_t end = min((uint)index + TILE_WORDS, span.end); index < end; index += LANES) {
            PREFETCH(span.bytes + index * WORD_BYTES + 2048);
            Decoded decoded = decode(span, index, has_masks, &carry);
            uint others = decoded.with_several | (watched ? watched_lanes(words_at(span, index), watched, tile) : 0);
            size_t packed_end = pack(decoded.with_events, decoded.lanes, tile->columns, count);
            count = UNLIKELY(others) ? mend(stream, span, index, decoded, others, tile, count, sink) : packed_end;
        }
        flush(stream, tile, count, sink);
    }
}

INLINE void walk(Stream stream, uint block, bool wants_triggers, Sink *sink) {
    Summary before = stream.states[block], after = stream.states[block + 1];
    if (before.events == after.events && before.triggers == after.triggers) return;
    Shorts room[3][TILE_ROOM / LANES];
    Tile tile = {
        {(ushort *)room[0], (ushort *)room[1], (ushort *)room[2]},
        ((long)before.rollovers << CLOCK_BITS) - stream.origin, before.high,
        after.is_cut, before.high == NONE || after.rollovers != before.rollovers,
    };
    bool clock_moves = ABOVE_TICKS(after.least_high) != ABOVE_TICKS(before.high) || ABOVE_TICKS(after.most_high) != ABOVE_TICKS(before.high);
    uint watched = after.types & (wants_triggers << TRIGGER | clock_moves << TIME_HIGH);
    Span span = block_span(stream.bytes, stream.word_count, stream.block_words, block);
    /* The second compiles to a loop without the work that vectors need. */
    if (!ON_CPU || after.types & VECTOR_TYPES) walk_span(stream, span, carry_of(before), VECTOR_TYPES, watched, &tile, sink);
    else walk_span(stream, span, carry_of(before), false, watched, &tile, sink);
}
