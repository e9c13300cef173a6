/* Decodes a block's words into a sink. Events gather in a small tile, which the sink then takes with
 * vector operations. A file after this one defines the sink. */

#define TILE_WORDS (ON_CPU ? 512 : 16)
#define TILE_ROOM (TILE_WORDS * MOST_EVENTS_PER_WORD + 16)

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

typedef struct {
    uint *places, *times;
    long epoch; /* the time of the last rollover */
    uint high;  /* followed only where TIME_HIGH is watched. Nothing comes out while it is NONE */
    bool is_cut;
} Tile;

#define TIME_AT(tile, index) (CLOCK_OF((tile)->places[index], (tile)->times[index], long) + (tile)->epoch)

typedef struct Sink Sink;
INLINE void take_events(Sink *sink, const Tile *tile, uint count);
INLINE void take_trigger(Sink *sink, uint events_before, uint word, long time);
INLINE bool is_full(const Sink *sink);

CALLED uint keep_between(uint *places, uint *times, uint count, long start, long stop) {
    uint kept = 0;
    for (uint index = 0; index < count; index++) {
        long time = CLOCK_OF(places[index], times[index], long);
        places[kept] = places[index], times[kept] = times[index];
        kept += start <= time & time < stop;
    }
    return kept;
}

/* Leaves in the tile the events that matter, and counts them. */
INLINE uint sift(Stream stream, Tile *tile, uint count) {
    if (tile->high == NONE) return 0;
    return tile->is_cut ? keep_between(tile->places, tile->times, count, stream.start - tile->epoch, stream.stop - tile->epoch) : count;
}

/* Deals with a trigger, or with a TIME_HIGH that may start the output or a new epoch. Returns the tile's new count. */
INLINE uint on_watched(Stream stream, Tile *tile, uint count, uint word, long clock, Sink *sink) {
    if (TYPE(word) == TRIGGER) {
        long time = tile->epoch + clock;
        count = sift(stream, tile, count);
        if (tile->high != NONE && stream.start <= time && time < stream.stop) take_trigger(sink, count, word, time);
        return count;
    }
    if (tile->high == NONE || is_rollover(tile->high, PAYLOAD(word))) {
        take_events(sink, tile, sift(stream, tile, count));
        if (tile->high != NONE) tile->epoch += 1L << CLOCK_BITS;
        count = 0;
    }
    tile->high = PAYLOAD(word);
    return count;
}

/* Most words have one event or none, and are packed into the tile together. The others are taken
 * in turn: those with several events, and those of the `watched` types. */
INLINE void walk_span(Stream stream, Span span, Carry carry, bool has_masks, uint watched, Tile *tile, Sink *sink) {
    uint *places = tile->places, *times = tile->times;
#define ADD_EVENTS(which, place, time) \
    pack_lanes(which, place, places + count), pack_lanes(which, time, times + count), count += popcount((which) & 0xFFFF)

    for (size_t index = span.start; index < span.end && !is_full(sink);) {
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
                if (watched && !mask) count = on_watched(stream, tile, count, word_at(span, index + lane), CLOCK_OF(place, time, long), sink);
            }
            ADD_EVENTS(singles, firsts, lanes.times);
        }
        take_events(sink, tile, sift(stream, tile, count));
    }
}

INLINE void walk(Stream stream, uint block, bool wants_triggers, Sink *sink) {
    Summary before = stream.states[block], after = stream.states[block + 1];
    if (before.events == after.events && before.triggers == after.triggers) return;
    uint places[TILE_ROOM] __attribute__((aligned(64))), times[TILE_ROOM] __attribute__((aligned(64)));
    Tile tile = {places, times, ((long)before.rollovers << CLOCK_BITS) - stream.origin, before.high, after.is_cut};
    bool clock_is_plain = before.high != NONE && after.rollovers == before.rollovers;
    uint watched = after.types & (wants_triggers << TRIGGER | !clock_is_plain << TIME_HIGH);
    Span span = block_span(stream.bytes, stream.word_count, stream.block_words, block);
    /* The second compiles to a loop without the work that vectors need. */
    if (!ON_CPU || after.types & VECTOR_TYPES) walk_span(stream, span, carry_of(before), VECTOR_TYPES, watched, &tile, sink);
    else walk_span(stream, span, carry_of(before), false, watched, &tile, sink);
}
