/* The rules of EVT 2.0 (32-bit words) and EVT 2.1 (the same, beside a 32-bit mask of events).
 * Types 0 and 1 are events of that polarity, and time's high part is the only state. */

#define HAS_MASK (WORD_BYTES == 8)
enum { VECTOR_TYPES = HAS_MASK ? 3 : 0 };

INLINE uint16 masks_at(Span span, size_t index) {
    uint16 masks = HAS_MASK ? parts_at(span, index, 4 - TYPED_AT) : (uint16)1;
    return TYPE(words_at(span, index)) <= 1 ? masks : (uint16)0;
}

INLINE Many events_in(Span span, size_t index) { return HAS_MASK ? count_bits(masks_at(span, index)) : masks_at(span, index); }

INLINE void summarize_state(Span span, Summary *summary) {}

/* A place is the word itself, with the time's low part, and a time is a TIME_HIGH's payload. */
enum { Y_AT = 0, X_AT = 11, POLARITY_AT = 28 };
#define CAMERA_OF(place) ((place) & 0)
#define CLOCK_OF(place, time, T) (CONVERT(T, PAYLOAD(time)) << HIGH_SHIFT | CONVERT(T, (place) >> 22 & 63))
#define TRIGGER_ID(word) ((word) >> 8 & 31)

INLINE Carry carry_of(Summary state) { return (Carry){(uint16)0, (uint16)or_zero(state.high), (uint16)0}; }

INLINE Lanes decode(Span span, size_t index, bool has_vectors, Carry *carry) {
    uint16 words = words_at(span, index);
    return (Lanes){masks_at(span, index), words, latest(words, as_uint16(TYPE(words) == TIME_HIGH), &carry->times)};
}
