/* Reads and searches a stream's words, sixteen at a time.
 *
 * The host defines the layout: WORD_BYTES; Word, the part of a word that has the type in its top
 * four bits, which starts TYPED_AT bytes in; and the clock's HIGH_SHIFT, CLOCK_BITS and ROLLOVER_FALL. */

enum { TIME_HIGH = 8, RESERVED = 9, TRIGGER = 10 }; /* the same in every format */

#define Words PASTE(Word, 16)
#define TYPE_SHIFT (8 * (int)sizeof(Word) - 4)
#define TYPE(word) ((word) >> TYPE_SHIFT)
#define PAYLOAD(word) ((word) & (Word)((1 << TYPE_SHIFT) - 1))
#define NONE UINT_MAX

typedef struct {
    global const uchar *bytes;
    uint start, end; /* in words */
} Span;

INLINE Span block_span(global const uchar *bytes, uint word_count, uint block_words, uint block) {
    return (Span){bytes, block * block_words, min((block + 1) * block_words, word_count)};
}

INLINE uint or_zero(uint value) { return value == NONE ? 0 : value; }

INLINE uint part_at(Span span, size_t index, uint offset) { return LOAD(Word, span.bytes + index * WORD_BYTES + offset); }

/* Past the span's end come words that mean nothing. */
INLINE Words parts_at(Span span, size_t index, uint offset) {
    if (UNLIKELY(index + 16 > span.end)) {
        Word lanes[16];
#pragma unroll 1
        for (uint lane = 0; lane < 16; lane++)
            lanes[lane] = index + lane < span.end ? part_at(span, index + lane, offset) : (uint)RESERVED << TYPE_SHIFT;
        return vload16(0, lanes);
    }
    Words first = LOAD(Words, span.bytes + index * WORD_BYTES);
    if (WORD_BYTES == sizeof(Word)) return first;
    Words second = LOAD(Words, span.bytes + (index + 8) * WORD_BYTES);
    return offset ? (Words)(first.odd, second.odd) : (Words)(first.even, second.even);
}

INLINE uint word_at(Span span, size_t index) { return part_at(span, index, TYPED_AT); }
INLINE Words words_at(Span span, size_t index) { return parts_at(span, index, TYPED_AT); }

/* Counting needs no order, so it takes 32 words at a time where one register holds them. */
#if ON_CPU && WORD_BYTES == 2 && defined __AVX512BW__
typedef Word Many __attribute__((ext_vector_type(32)));
#define NARROWED(many, combine) combine(convert_uint16((many).lo), convert_uint16((many).hi))
INLINE Many many_at(Span span, size_t index) {
    if (!UNLIKELY(index + 32 > span.end)) return LOAD(Many, span.bytes + index * WORD_BYTES);
    return (Many)(words_at(span, index), words_at(span, index + 16));
}
#else
typedef Words Many;
#define NARROWED(many, combine) convert_uint16(many)
#define many_at words_at
#endif
#define MANY (sizeof(Many) / sizeof(Word))

/* PoCL's popcount takes the lanes one by one. */
INLINE Many count_bits(Many bits) {
    bits -= bits >> 1 & (Word)0x55555555;
    bits = (bits & (Word)0x33333333) + (bits >> 2 & (Word)0x33333333);
    bits = bits + (bits >> 4) & (Word)0x0F0F0F0F;
    return bits * (Word)0x01010101 >> (8 * (int)sizeof(Word) - 8);
}

/* `types` has a bit for each type of word to find. */
INLINE bool has_any(Span span, uint index, uint types) {
    return any_of_16(convert_uchar16((Words)types >> TYPE(words_at(span, index)) & (Words)1));
}

INLINE uint find_first(Span span, uint types) {
    uint index = span.start;
    while (index < span.end && !has_any(span, index, types)) index += 16;
    for (; index < span.end; index++)
        if (types >> TYPE(word_at(span, index)) & 1) return index;
    return NONE;
}

INLINE uint find_last(Span span, uint types) {
    uint end = types ? span.end : span.start;
    while (end >= span.start + 16 && !has_any(span, end - 16, types)) end -= 16;
    for (; end > span.start; end--)
        if (types >> TYPE(word_at(span, end - 1)) & 1) return end - 1;
    return NONE;
}

INLINE bool is_rollover(uint old_high, uint new_high) { return old_high >= new_high + ROLLOVER_FALL; }
