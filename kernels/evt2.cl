/* The rules of EVT 2.0 (32-bit words) and EVT 2.1 (the same, beside a 32-bit mask of events).
 * Types 0 and 1 are events of that polarity, and time's high part is the only state. */

#define HAS_MASK (WORD_BYTES == 8)
#define MASK_AT (4 - TYPED_AT)

INLINE Words events_in(Span span, size_t index) {
    Words events = HAS_MASK ? count_bits(parts_at(span, index, MASK_AT)) : (Words)1;
    return TYPE(words_at(span, index)) <= 1 ? events : (Words)0;
}

INLINE void summarize_state(Span span, Summary *summary) {}

/* For one word or sixteen, as ulongs. The record is all but x. */
#define X_OF(word) ((word) >> 11 & COORDINATE)
#define RECORD_OF(word, high) \
    (((high) << HIGH_SHIFT | (word) >> 22 & 63) << CLOCK_AT | ((word) & COORDINATE) << ROW_AT | (TYPE(word) & 1) << FLAG_SHIFT)

enum { WATCHED_TYPES = 1 << TRIGGER };

/* Decodes a span. Only the `watched` types of word take a branch. */
INLINE void decode(Span span, Summary state, uint watched, Output *out) {
    Record tile[TILE_ROOM] __attribute__((aligned(128)));
    ulong high = or_zero(state.high);

    for (size_t index = span.start; index < span.end;) {
        size_t count = 0, tile_end = min((uint)index + TILE_WORDS, span.end);
        while (index < tile_end) {
            size_t end = min(index + 16, tile_end);
#if ON_CPU
            /* In a busy scene, sixteen words are mostly sixteen events. */
            if (!HAS_MASK && end == index + 16 && !has_any(span, index, 0xFFFC)) {
                ulong16 words = convert_ulong16(words_at(span, index));
                ((private UNALIGNED(ulong16) *)(tile + count))->value = RECORD_OF(words, high) | X_OF(words);
                count += 16, index += 16;
                continue;
            }
#endif
            for (; index < end; index++) {
                ulong word = word_at(span, index), type = TYPE(word);
                if (UNLIKELY(watched >> type & 1)) {
                    if (type == TRIGGER) write_trigger(out, count, CLOCK_OF(RECORD_OF(word, high)), word >> 8 & 31, word & 1);
                    else count = on_time_high(out, tile, count, high, PAYLOAD(word));
                }
                high = type == TIME_HIGH ? PAYLOAD(word) : high;
                if (HAS_MASK) {
                    uint mask = type <= 1 ? part_at(span, index, MASK_AT) : 0;
                    count = add_vector(tile, count, RECORD_OF(word, high), X_OF(word), mask, 1);
                } else {
                    tile[count] = RECORD_OF(word, high) | X_OF(word);
                    count += type <= 1;
                }
            }
        }
        flush(out, tile, count);
    }
}
