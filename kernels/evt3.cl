/* The rules of EVT 3.0: 16-bit words, with the type in the top four bits. */

enum { ADDR_Y = 0, ADDR_X = 2, VECT_BASE_X = 3, VECT_12 = 4, VECT_8 = 5, TIME_LOW = 6 };
enum { VECTOR_TYPES = 1 << VECT_BASE_X | 1 << VECT_12 | 1 << VECT_8, WATCHED_TYPES = VECTOR_TYPES | 1 << TRIGGER };

/* These work on one word or on sixteen, given their type T. */
#define IF_VECTOR(word, T, twelve, eight) (TYPE(word) == (T)VECT_12 ? (T)(twelve) : TYPE(word) == (T)VECT_8 ? (T)(eight) : (T)0)
#define VECTOR_WIDTH(word, T) IF_VECTOR(word, T, 12, 8)
#define VECTOR_MASK(word, T) ((word) & IF_VECTOR(word, T, 0xFFF, 0xFF))

INLINE Words events_in(Span span, size_t index) {
    Words words = words_at(span, index);
    return count_bits(TYPE(words) == (Words)ADDR_X ? (Words)1 : VECTOR_MASK(words, Words));
}

/* Fills in the state that the span leaves, time's high part aside. */
INLINE void summarize_state(Span span, Summary *summary) {
    uint row = find_last(span, summary->types & 1 << ADDR_Y);
    if (row != NONE) summary->row = PAYLOAD(word_at(span, row));

    uint time = find_last(span, summary->types & (1 << TIME_LOW | 1 << TIME_HIGH));
    if (time != NONE) summary->low = TYPE(word_at(span, time)) == TIME_LOW ? PAYLOAD(word_at(span, time)) : 0;

    uint vector = find_last(span, summary->types & VECTOR_TYPES);
    if (vector == NONE) return;
    span.end = vector + 1;
    uint base = find_last(span, 1 << VECT_BASE_X);
    if (base != NONE) summary->base = PAYLOAD(word_at(span, span.start = base));
    Words advance = 0;
    for (uint index = span.start; index < span.end; index += 16) advance += VECTOR_WIDTH(words_at(span, index), Words);
    summary->advance = sum_of(advance);
}

/* A record is the last word of each of four types, so most words just replace theirs. Tables say
 * what a word keeps (TIME_HIGH clears TIME_LOW), where it goes, and whether it is an event. */
#define SLOT(at) (0xFFFFUL << (at))
#define BY_TYPE(y, x, low, high, _) {y, _, x, _, _, _, low, _, high, _, _, _, _, _, _, _}
constant ulong KEEPS[] = BY_TYPE(~SLOT(ROW_AT), ~SLOT(0), ~SLOT(LOW_AT), ~(SLOT(HIGH_AT) | SLOT(LOW_AT)), ~0UL);
constant ulong FACTORS[] = BY_TYPE(1UL << ROW_AT, 1, 1UL << LOW_AT, 1UL << HIGH_AT, 0);
constant ulong EMITS[] = BY_TYPE(0, 1, 0, 0, 0);

INLINE Record updated(Record record, size_t word) { return record & KEEPS[TYPE(word)] | word * FACTORS[TYPE(word)]; }

/* Decodes a span. Only the `watched` types of word take a branch. */
INLINE void decode(Span span, Summary state, uint watched, Output *out) {
    Record tile[TILE_ROOM] __attribute__((aligned(128)));
    Record record = (ulong)or_zero(state.high) << HIGH_AT | (ulong)or_zero(state.low) << LOW_AT | or_zero(state.row) << ROW_AT;
    uint base = or_zero(state.base), x = base + state.advance;

    for (size_t index = span.start; index < span.end;) {
        size_t count = 0, end = min((uint)index + TILE_WORDS, span.end);
        for (int line = 0; line < TILE_WORDS * WORD_BYTES; line += 64) PREFETCH(span.bytes + index * WORD_BYTES + 2048 + line);
        while (true) {
#pragma unroll 8
            for (; index < end; index++) {
                size_t word = word_at(span, index);
                if (UNLIKELY(watched >> TYPE(word) & 1)) break;
                tile[count] = record = updated(record, word);
                count += EMITS[TYPE(word)];
            }
            if (index == end) break;

            uint word = word_at(span, index++), mask = 0, width = 0;
            if (TYPE(word) == VECT_BASE_X) {
                x = base = word;
                /* Cameras go on with VECT_12, VECT_12, VECT_8, which is quicker as one vector. */
                ulong four = index + 3 <= end ? LOAD(ulong, span.bytes + (index - 1) * WORD_BYTES) : 0;
                if ((four & 0xF000F000F0000000) == 0x5000400040000000) {
                    mask = four >> 16 & 0xFFF | four >> 20 & 0xFFF000 | four >> 24 & 0xFF000000;
                    width = 32;
                    index += 3;
                }
            } else if (TYPE(word) == TRIGGER) {
                write_trigger(out, count, CLOCK_OF(record), word >> 8 & 15, word & 1);
            } else if (TYPE(word) == TIME_HIGH) {
                count = on_time_high(out, tile, count, PAYLOAD(record >> HIGH_AT), PAYLOAD(word));
                record = updated(record, word);
            } else {
                mask = VECTOR_MASK(word, uint);
                width = VECTOR_WIDTH(word, uint);
            }
            count = add_vector(tile, count, record & KEEPS[ADDR_X] | base & 1 << FLAG_SHIFT, x, mask, 3);
            x += width;
        }
        flush(out, tile, count);
    }
}
