/* Reads and searches a stream's words, a vector at a time.
 *
 * The host defines the layout: WORD_BYTES; Word, the part of a word that has the type in its top
 * four bits, which starts TYPED_AT bytes in; and the clock's HIGH_SHIFT, CLOCK_BITS and ROLLOVER_FALL. */

enum { TIME_HIGH = 8, RESERVED = 9, TRIGGER = 10 }; /* the same in every format */

typedef VECTOR_OF(Word) Words;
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

#if ON_CPU
/* Past the span's end come words that mean nothing. */
INLINE Words parts_at(Span span, size_t index, uint offset) {
    if (UNLIKELY(index + LANES > span.end)) {
        Word lanes[LANES];
#pragma unroll 1
        for (uint lane = 0; lane < LANES; lane++)
            lanes[lane] = index + lane < span.end ? part_at(span, index + lane, offset) : (uint)RESERVED << TYPE_SHIFT;
        return GET(Words, lanes);
    }
    Words first = LOAD(Words, span.bytes + index * WORD_BYTES);
    if (WORD_BYTES == sizeof(Word)) return first;
    Words second = LOAD(Words, span.bytes + (index + LANES / 2) * WORD_BYTES);
    return offset ? (Words)(first.odd, second.odd) : (Words)(first.even, second.even);
}
#else
#define parts_at part_at
#endif

INLINE uint word_at(Span span, size_t index) { return part_at(span, index, TYPED_AT); }
INLINE Words words_at(Span span, size_t index) { return parts_at(span, index, TYPED_AT); }

/* The halves of 32-bit words. A 16-bit word is its own upper half. */
#if ON_CPU && WORD_BYTES > 2
typedef ushort Halves __attribute__((ext_vector_type(2 * LANES)));
INLINE Shorts lower_of(Words words) { return AS(Halves, words).even; }
INLINE Shorts upper_of(Words words) { return AS(Halves, words).odd; }
#else
INLINE Shorts lower_of(Words words) { return words; }
INLINE Shorts upper_of(Words words) { return words >> (TYPE_SHIFT - 12); }
#endif
INLINE Shorts types_of(Words words) { return upper_of(words) >> 12; }

/* `types` has a bit for each type of word to find. */
INLINE uint lanes_with(Words words, uint types) { return SET_OF((bit_at(types_of(words)) & (Shorts)types) != (Shorts)0); }

INLINE uint find_first(Span span, uint types) {
    for (uint index = span.start, lanes; index < span.end; index += LANES)
        if ((lanes = lanes_with(words_at(span, index), types))) return index + lowest_of(lanes);
    return NONE;
}

INLINE uint find_last(Span span, uint types) {
    for (uint left = types ? (span.end - span.start + LANES - 1) / LANES : 0, lanes; left--;)
        if ((lanes = lanes_with(words_at(span, span.start + left * LANES), types))) return span.start + left * LANES + 31 - clz(lanes);
    return NONE;
}

INLINE bool is_rollover(uint old_high, uint new_high) { return old_high >= new_high + ROLLOVER_FALL; }
