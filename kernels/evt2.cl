/* The rules of EVT 2.0 (32-bit words) and EVT 2.1 (the same, beside a 32-bit mask of events).
 * Types 0 and 1 are events of that polarity, and time's high part is the only state. */

#define HAS_MASK (WORD_BYTES == 8)
#define MASK_AT (4 - TYPED_AT)

INLINE Words events_in(Span span, size_t index) {
    Words events = HAS_MASK ? count_bits(parts_at(span, index, MASK_AT)) : (Words)1;
    return TYPE(words_at(span, index)) <= 1 ? events : (Words)0;
}

INLINE void summarize_state(Span span, Summary *summary) {}

enum { WATCHED_TYPES = 1 << TRIGGER };

/* Decodes a span. Only the `watched` types of word take a branch. */
INLINE void decode(Span span, Summary state, uint watched, Output *out) {
    Record tile[TILE_ROOM] __attribute__((aligned(128)));
    ulong high = or_zero(state.high);

    for (uint start = span.start; start < span.end; start += TILE_WORDS) {
        size_t count = 0, end = min(start + TILE_WORDS, span.end);
        for (size_t index = start; index < end; index++) {
            uint word = word_at(span, index), type = TYPE(word);
            ulong clock = high << HIGH_SHIFT | word >> 22 & 63;
            if (UNLIKELY(watched >> type & 1)) {
                if (type == TRIGGER) write_trigger(out, count, clock, word >> 8 & 31, word & 1);
                else count = on_time_high(out, tile, count, high, PAYLOAD(word));
            }
            high = type == TIME_HIGH ? PAYLOAD(word) : high;
            Record others = clock << CLOCK_AT | (word & COORDINATE) << ROW_AT | (type & 1) << FLAG_SHIFT;
            uint x = word >> 11 & COORDINATE;
            if (HAS_MASK) {
                count = add_vector(tile, count, others, x, part_at(span, index, MASK_AT) & -(uint)(type <= 1));
            } else {
                tile[count] = others | x;
                count += type <= 1;
            }
        }
        flush(out, tile, count);
    }
}
