/* Operations across the sixteen lanes of a vector. A set of lanes is a number with a bit for each. */

#define LANE_NUMBERS ((uint16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15))
#define ADD(a, b) ((a) + (b))
#define OR(a, b) ((a) | (b))

#define FOLD_LANES(name, combine) \
    INLINE uint name(uint16 lanes) { \
        uint8 eight = combine(lanes.lo, lanes.hi); \
        uint4 four = combine(eight.lo, eight.hi); \
        return combine(combine(four.x, four.y), combine(four.z, four.w)); \
    }
FOLD_LANES(sum_of, ADD)
FOLD_LANES(least_of, min)
FOLD_LANES(union_of, OR)

/* Combines each lane with all before it. `combine` gets the lanes, those so many places earlier
 * (where there is none, the lane itself), and that distance. */
#define SCAN_LANES(v, combine) do { \
    v = combine(v, v.s00123456789abcde, 1); \
    v = combine(v, v.s010123456789abcd, 2); \
    v = combine(v, v.s01230123456789ab, 4); \
    v = combine(v, v.s0123456701234567, 8); \
} while (0)

INLINE uint16 add_earlier(uint16 lanes, uint16 earlier, uint by) { return lanes + (earlier & as_uint16(LANE_NUMBERS >= by)); }

#if ON_CPU
INLINE uint lane_of(uint16 values, uint lane) { return values[lane]; }
#else
INLINE uint lane_of(uint16 values, uint lane) { return shuffle(values, (uint2)lane).x; }
#endif

INLINE uint lowest_of(uint lanes) { return 31 - clz(lanes & -lanes); }

/* For lanes with one bit, its position: that is a float's exponent. */
INLINE uint16 positions_of(uint16 bits) { return (as_uint16(convert_float16(as_int16(bits))) >> 23) - 127 & 31; }

#if ON_CPU && defined __AVX512F__ /* here each of the three below is one instruction */

#define LOOK_UP(function, nibbles) as_uint16(__builtin_ia32_permvarsi512(as_int16(function(LANE_NUMBERS)), as_int16(nibbles)))

INLINE uint nonzero_lanes(uint16 values) { return __builtin_ia32_cmpd512_mask(as_int16(values), (int16)0, 4, 0xFFFF); }

INLINE void pack_lanes(uint lanes, uint16 values, uint *to) {
    ((UNALIGNED(int16) *)to)->value = __builtin_ia32_compresssi512_mask(as_int16(values), as_int16(values), lanes);
}

#else

/* A function of numbers below 16. It may be worked out beforehand as a table. */
#define LOOK_UP(function, nibbles) function(nibbles)

INLINE uint nonzero_lanes(uint16 values) { return union_of(values != 0 ? (uint16)1 << LANE_NUMBERS : (uint16)0); }

/* For each set of eight lanes, their numbers as nibbles. */
#define BEFORE(set, lane, rest) ((rest) << 4 * ((set) >> lane & 1) | lane * ((set) >> lane & 1))
#define LIST(s) BEFORE(s, 0, BEFORE(s, 1, BEFORE(s, 2, BEFORE(s, 3, BEFORE(s, 4, BEFORE(s, 5, BEFORE(s, 6, BEFORE(s, 7, 0U))))))))
#define LISTS_4(s) LIST(s), LIST(s + 1), LIST(s + 2), LIST(s + 3)
#define LISTS_32(s) LISTS_4(s), LISTS_4(s + 4), LISTS_4(s + 8), LISTS_4(s + 12), LISTS_4(s + 16), LISTS_4(s + 20), LISTS_4(s + 24), LISTS_4(s + 28)
constant uint LANE_LISTS[] = {LISTS_32(0), LISTS_32(32), LISTS_32(64), LISTS_32(96), LISTS_32(128), LISTS_32(160), LISTS_32(192), LISTS_32(224)};

INLINE void pack_eight(uchar lanes, uint8 v, uint *to) {
    uint8 i = (uint8)LANE_LISTS[lanes] >> 4 * LANE_NUMBERS.lo & 7;
#if ON_CPU /* one instruction, where shuffle() is many */
    ((UNALIGNED(uint8) *)to)->value = (uint8)(v[i.s0], v[i.s1], v[i.s2], v[i.s3], v[i.s4], v[i.s5], v[i.s6], v[i.s7]);
#else
    ((UNALIGNED(uint8) *)to)->value = shuffle(v, i);
#endif
}

/* Stores these lanes side by side. It needs room for sixteen. */
INLINE void pack_lanes(uint lanes, uint16 values, uint *to) {
    pack_eight(lanes, values.lo, to);
    pack_eight(lanes >> 8, values.hi, to + popcount(lanes & 0xFF));
}

#endif
