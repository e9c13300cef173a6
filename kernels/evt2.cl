/* The rules of EVT 2.0 (32-bit words) and EVT 2.1 (the same, beside a 32-bit mask of events).
 * Types 0 and 1 are events of that polarity, and time's high part is the only state. */

#define HAS_MASK (WORD_BYTES == 8)
enum { VECTOR_TYPES = HAS_MASK ? 3 : 0 };
enum { TICK_BITS = 16 };

#define TRIGGER_ID(word) ((word) >> 8 & 31)

INLINE uint mask_at(Span span, size_t index) { return part_at(span, index, 4 - TYPED_AT); }

INLINE Shorts events_in(Span span, size_t index) {
    Words masks = parts_at(span, index, HAS_MASK ? 4 - TYPED_AT : 0);
    Shorts counts = HAS_MASK ? count_bits(lower_of(masks)) + count_bits(upper_of(masks)) : (Shorts)1;
    return types_of(words_at(span, index)) <= (Shorts)1 ? counts : (Shorts)0;
}

INLINE void summarize_state(Span span, Summary *summary) {}

INLINE Carry carry_of(Summary state) { return (Carry){(Shorts)0, (Shorts)0, (Shorts)0, (Shorts)(state.high & 0xFFF)}; }

INLINE Decoded decode(Span span, size_t index, bool has_vectors, Carry *carry) {
    Words words = words_at(span, index);
    Shorts types = types_of(words), lower = lower_of(words), upper = upper_of(words), ys = lower & (Shorts)COORDINATE;
    Shorts xs = types << FLAG_AT | (upper << 5 | lower >> 11) & (Shorts)COORDINATE;
    Shorts ticks = latest(lower, types == (Shorts)TIME_HIGH, &carry->ticks) << HIGH_SHIFT | upper >> 6 & (Shorts)63;
    if (!HAS_MASK) return (Decoded){{xs, ys, ticks}, SET_OF(types <= (Shorts)1), 0};

    Words masks = parts_at(span, index, 4 - TYPED_AT);
    Shorts counts = events_in(span, index), lower_mask = lower_of(masks);
    xs = MOVED(xs, lower_mask != (Shorts)0 ? lowest_bit(lower_mask) : (Shorts)(lowest_bit(upper_of(masks)) + (Shorts)16), Shorts);
    return (Decoded){{xs, ys, ticks}, SET_OF(counts != (Shorts)0), SET_OF(counts > (Shorts)1)};
}
