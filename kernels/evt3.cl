/* The rules of EVT 3.0: 16-bit words, with the type in the top four bits. */

enum { ADDR_Y = 0, ADDR_X = 2, VECT_BASE_X = 3, VECT_12 = 4, VECT_8 = 5, TIME_LOW = 6 };
enum { VECTOR_TYPES = 1 << VECT_BASE_X | 1 << VECT_12 | 1 << VECT_8 };
enum { TICK_BITS = 12 };

#define TRIGGER_ID(word) ((word) >> 8 & 15)

/* These take one word or many, of type T. */
#define IS(type, words, T) (TYPE(words) == (T)type)
#define IF_VECTOR(words, T, twelve, eight) (IS(VECT_12, words, T) ? (T)(twelve) : IS(VECT_8, words, T) ? (T)(eight) : (T)0)
#define WIDTH(words, T) IF_VECTOR(words, T, 12, 8)
#define MASK(words, T) ((words) & IF_VECTOR(words, T, 0xFFF, 0xFF))

INLINE uint mask_at(Span span, size_t index) { return MASK(word_at(span, index), uint); }

INLINE Shorts events_in(Span span, size_t index) {
    Words words = words_at(span, index);
    return count_bits(IS(ADDR_X, words, Words) ? (Words)1 : (Words)MASK(words, Words));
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
    for (uint index = span.start; index < span.end; index += LANES) advance += WIDTH(words_at(span, index), Words);
    FOLD(summary->advance, ADD, advance);
}

INLINE Carry carry_of(Summary state) {
    return (Carry){(Shorts)or_zero(state.row), (Shorts)or_zero(state.base), (Shorts)state.advance, (Shorts)or_zero(state.low)};
}

INLINE Decoded decode(Span span, size_t index, bool has_vectors, Carry *carry) {
    Words words = words_at(span, index);
    Flags is_single = IS(ADDR_X, words, Words), is_low = IS(TIME_LOW, words, Words);
    Shorts ys = latest(words, IS(ADDR_Y, words, Words), &carry->row);
    /* TIME_HIGH clears TIME_LOW. */
    Shorts ticks = PAYLOAD(latest(is_low ? words : (Words)0, is_low | IS(TIME_HIGH, words, Words), &carry->ticks));
    if (!has_vectors) return (Decoded){{words, ys, ticks}, SET_OF(is_single), 0};

    /* A base is kept less the width of all vectors before it, so that adding those before a word gives its x. */
    Shorts widths = WIDTH(words, Words), masks = MASK(words, Words), advance = running_sum(widths, &carry->advance) - widths;
    Shorts bases = latest(MOVED(words, -advance, Shorts), IS(VECT_BASE_X, words, Words), &carry->base);
    Shorts xs = is_single ? words : (Shorts)MOVED(bases, advance + lowest_bit(masks), Shorts);
    return (Decoded){{xs, ys, ticks}, SET_OF(is_single | (masks != (Shorts)0)), SET_OF((masks & masks - (Shorts)1) != (Shorts)0)};
}
