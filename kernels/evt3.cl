/* The rules of EVT 3.0: 16-bit words, with the type in the top four bits. */

enum { ADDR_Y = 0, ADDR_X = 2, VECT_BASE_X = 3, VECT_12 = 4, VECT_8 = 5, TIME_LOW = 6 };
enum { VECTOR_TYPES = 1 << VECT_BASE_X | 1 << VECT_12 | 1 << VECT_8 };

/* These work on one word or on sixteen, given the type T. */
#define VECTOR_WIDTH(word, T) (TYPE(word) == (T)VECT_12 ? (T)12 : TYPE(word) == (T)VECT_8 ? (T)8 : (T)0)
#define VECTOR_MASK(word, T) ((word) & (((T)1 << VECTOR_WIDTH(word, T)) - (T)1))

INLINE Words events_in(Span span, uint index) {
    Words words = words_at(span, index);
    return count_bits(VECTOR_MASK(words, Words)) + (TYPE(words) == (Words)ADDR_X ? (Words)1 : (Words)0);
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

/* A record is the last word of each of four types. Most words just replace theirs, which tables
 * can say: what a word keeps, the factor that moves it into place, and whether it is an event. */
#define SLOT(at) (0xFFFFUL << (at))
#define BY_TYPE(y, x, low, high, other) {y, other, x, other, other, other, low, other, high, other, other, other, other, other, other, other}
constant ulong KEEPS[] = BY_TYPE(~SLOT(ROW_AT), ~SLOT(0), ~SLOT(LOW_AT), ~(SLOT(HIGH_AT) | SLOT(LOW_AT)), ~0UL);
constant ulong PLACES[] = BY_TYPE(1UL << ROW_AT, 1, 1UL << LOW_AT, 1UL << HIGH_AT, 0);
constant ulong EMITS[] = BY_TYPE(0, 1, 0, 0, 0);

enum { WATCHED_TYPES = VECTOR_TYPES | 1 << TRIGGER };

/* Decodes a span. Only the `watched` types of word take a branch. */
INLINE void decode(Span span, Summary state, uint watched, Output *out) {
    Record tile[TILE_ROOM] __attribute__((aligned(128)));
    Record record = or_zero(state.high) * PLACES[TIME_HIGH] | or_zero(state.low) * PLACES[TIME_LOW] | or_zero(state.row) * PLACES[ADDR_Y];
    uint base = or_zero(state.base), x = base + state.advance;

    for (uint start = span.start; start < span.end; start += TILE_WORDS) {
        size_t count = 0, end = min(start + TILE_WORDS, span.end);
#pragma unroll 8
        for (size_t index = start; index < end; index++) {
            size_t word = word_at(span, index), type = TYPE(word);
            if (UNLIKELY(watched >> type & 1)) {
                if (type == VECT_BASE_X) {
                    x = base = word;
                } else if (type == TRIGGER) {
                    write_trigger(out, CLOCK_OF(record), word >> 8 & 15, word & 1);
                } else if (type == TIME_HIGH) {
                    count = on_time_high(out, tile, count, PAYLOAD(record >> HIGH_AT), PAYLOAD(word));
                } else {
                    Record others = record & KEEPS[ADDR_X] | base & 1 << FLAG_SHIFT;
                    count = add_vector(tile, count, others, x, VECTOR_MASK(word, size_t));
                    x += VECTOR_WIDTH(word, size_t);
                }
            }
            record = record & KEEPS[type] | word * PLACES[type];
            tile[count] = record;
            count += EMITS[type];
        }
        flush(out, tile, count);
    }
}
