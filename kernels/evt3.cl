/* The rules of EVT 3.0: 16-bit words, with the type in the top four bits. */

enum { ADDR_Y = 0, ADDR_X = 2, VECT_BASE_X = 3, VECT_12 = 4, VECT_8 = 5, TIME_LOW = 6 };
enum { VECTOR_TYPES = 1 << VECT_BASE_X | 1 << VECT_12 | 1 << VECT_8 };

/* These take the types of words, in a vector T. */
#define IF_VECTOR(types, T, twelve, eight) ((types) == (T)VECT_12 ? (T)(twelve) : (types) == (T)VECT_8 ? (T)(eight) : (T)0)
#define WIDTH(types, T) IF_VECTOR(types, T, 12, 8)
#define MASK_BITS(types, T) IF_VECTOR(types, T, 0xFFF, 0xFF)

INLINE Many events_in(Span span, size_t index) {
    Many words = many_at(span, index);
    return count_bits(TYPE(words) == (Many)ADDR_X ? (Many)1 : words & MASK_BITS(TYPE(words), Many));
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
    for (uint index = span.start; index < span.end; index += 16) advance += WIDTH(TYPE(words_at(span, index)), Words);
    summary->advance = sum_of(convert_uint16(advance));
}

/* A place is the payloads of an ADDR_X and an ADDR_Y, and a time those of a TIME_LOW and a TIME_HIGH. */
enum { X_AT = 0, POLARITY_AT = 11, Y_AT = 16 };
#define CAMERA_OF(place) ((place) >> 27 & 1)
#define CLOCK_OF(place, time, T) CONVERT(T, (time) >> 4 & 0xFFF000 | (time) & 0xFFF)
#define TRIGGER_ID(word) ((word) >> 8 & 15)

INLINE Carry carry_of(Summary state) {
    uint place = or_zero(state.row) << 16 | or_zero(state.base), time = or_zero(state.high) << 16 | or_zero(state.low);
    return (Carry){(uint16)place, (uint16)time, (uint16)state.advance};
}

#define LOWER ((uint16)0xFFFF)
#define UPPER (~LOWER)
INLINE uint16 widths_of(uint16 types) { return WIDTH(types, uint16); }
INLINE uint16 mask_bits_of(uint16 types) { return MASK_BITS(types, uint16); }
INLINE uint16 place_set_by(uint16 types) { return types == ADDR_Y ? UPPER : types == VECT_BASE_X ? LOWER : (uint16)0; }
/* TIME_HIGH clears TIME_LOW. */
INLINE uint16 time_set_by(uint16 types) { return types == TIME_HIGH ? UPPER | LOWER : types == TIME_LOW ? LOWER : (uint16)0; }

INLINE Lanes decode(Span span, size_t index, bool has_vectors, Carry *carry) {
    uint16 words = convert_uint16(words_at(span, index)), types = TYPE(words);

    /* A base is kept less the width of all vectors before it, so that adding those before a word gives its x. */
    uint16 advance = 0;
    if (has_vectors) {
        uint16 widths = LOOK_UP(widths_of, types), totals = widths;
        SCAN_LANES(totals, add_earlier);
        totals += carry->advance;
        advance = totals - widths;
        carry->advance = totals.sffffffffffffffff;
    }
    uint16 places = latest(words << 16 | MOVED(words, -advance), LOOK_UP(place_set_by, types), &carry->places);
    uint16 times = latest(types == TIME_HIGH ? words << 16 : words, LOOK_UP(time_set_by, types), &carry->times);

    int16 is_single = types == ADDR_X;
    uint16 masks = is_single ? (uint16)1 : has_vectors ? words & LOOK_UP(mask_bits_of, types) : (uint16)0;
    uint16 single_places = places & UPPER | words;
    return (Lanes){masks, !has_vectors ? single_places : is_single ? single_places : MOVED(places, advance), times};
}
