/* The rules of EVT 2.0 (32-bit words) and EVT 2.1 (the same, beside a 32-bit mask of events).
 * Types 0 and 1 are events of that polarity, and time's high part is the only state. */

#define HAS_MASK (WORD_BYTES == 8)
enum { VECTOR_TYPES = HAS_MASK ? 3 : 0 };
enum { TICK_BITS = 16 };

#define TRIGGER_ID(word) ((word) >> 8 & 31)

INLINE uint mask_at(Span span, size_t index) { return part_at(span, index, 4 - TYPED_AT); }

INLINE Words masks_at(Span span, size_t index) {
    return TYPE(words_at(span, index)) <= 1 ? HAS_MASK ? parts_at(span, index, 4 - TYPED_AT) : (Words)1 : (Words)0;
}

INLINE Shorts events_in(Span span, size_t index) {
    Words masks = masks_at(span, index);
    return HAS_MASK ? count_bits(CAST(Shorts, masks)) + count_bits(CAST(Shorts, masks >> 16)) : CAST(Shorts, masks);
}

INLINE void summarize_state(Span span, Summary *summary) {}

INLINE Carry carry_of(Summary state) { return (Carry){(Shorts)0, (Shorts)0, (Shorts)0, (Shorts)(state.high & 0xFFF)}; }

INLINE Decoded decode(Span span, size_t index, bool has_vectors, Carry *carry) {
    Words words = words_at(span, index), masks = masks_at(span, index);
    Shorts types = types_of(words), lower = CAST(Shorts, words), upper = CAST(Shorts, words >> 16);
    Shorts xs = types << FLAG_AT | (upper << 5 | lower >> 11) & (Shorts)COORDINATE;
    Shorts ticks = latest(lower, types == (Shorts)TIME_HIGH, &carry->ticks) << HIGH_SHIFT | upper >> 6 & (Shorts)63;
    Shorts low_mask = CAST(Shorts, masks), high_mask = CAST(Shorts, masks >> 16);
    if (HAS_MASK) xs = MOVED(xs, low_mask != (Shorts)0 ? lowest_bit(low_mask) : (Shorts)(lowest_bit(high_mask) + (Shorts)16), Shorts);
    return (Decoded){{xs, lower & (Shorts)COORDINATE, ticks}, SET_OF(masks != 0), HAS_MASK ? SET_OF((masks & masks - 1) != 0) : 0};
}
