/* What compilers cannot derive from plain vector code: shuffles of bytes, and sets of lanes. A set is a
 * number with a bit for each lane. Only the CPU shape has these. */

#if ON_CPU
#ifdef __AVX512BW__
#define REGISTER_BYTES 64
#define REGISTER_BITS 512
#else
#define REGISTER_BYTES 32 /* on Arm, that is two */
#define REGISTER_BITS 256
#endif

typedef uchar Register __attribute__((ext_vector_type(REGISTER_BYTES)));
typedef char Chars __attribute__((ext_vector_type(REGISTER_BYTES)));
#define X86(instruction) PASTE(__builtin_ia32_##instruction, REGISTER_BITS)
#define AS(Type, vector) __builtin_astype(vector, Type)

/* EACH(count, f, x) is the list f(0, x), f(1, x) and so on. */
#define EACH_4(f, x, at) f((at), x), f((at + 1), x), f((at + 2), x), f((at + 3), x)
#define EACH_8(f, x, at) EACH_4(f, x, at), EACH_4(f, x, at + 4)
#define EACH_16(f, x, at) EACH_8(f, x, at), EACH_8(f, x, at + 8)
#define EACH_32(f, x, at) EACH_16(f, x, at), EACH_16(f, x, at + 16)
#define EACH_64(f, x, at) EACH_32(f, x, at), EACH_32(f, x, at + 32)
#define EACH(count, f, x) PASTE(EACH_, count)(f, x, 0)
#define ITS_NUMBER(lane, mask) (lane & (mask))

/* 0 to 15, over and over. A function of this is a table for `look_up`, which the compiler works out. */
constant Register NIBBLES = (Register)(EACH(REGISTER_BYTES, ITS_NUMBER, 15));

INLINE uchar16 look_up_16(uchar16 table, uchar16 indices) {
#ifdef __aarch64__
    __asm__("tbl %0.16b, {%1.16b}, %2.16b" : "=w"(table) : "w"(table), "w"(indices));
    return table;
#elif defined __SSSE3__
    return as_uchar16(__builtin_ia32_pshufb128(as_char16(table), as_char16(indices)));
#else /* Intel's compiler makes one instruction of this, where PoCL's makes many */
    return shuffle(table, indices);
#endif
}

/* Each byte chooses one of the table's sixteen that lie where its own sixteen do. */
INLINE Register look_up(Register table, Register indices) {
#ifdef __AVX2__
    return AS(Register, X86(pshufb)(AS(Chars, table), AS(Chars, indices)));
#else
    return (Register)(look_up_16(table.lo, indices.lo), look_up_16(table.hi, indices.hi));
#endif
}

/* The set of lanes in which a comparison holds. */
INLINE uint set_of_16(char16 flags) {
#ifdef __SSE2__
    return __builtin_ia32_pmovmskb128(flags);
#else
    ulong2 bits = as_ulong2(flags) & 0x8040201008040201;
    return bits.x * 0x0101010101010101 >> 56 | bits.y * 0x0101010101010101 >> 56 << 8;
#endif
}

#if REGISTER_BYTES == 64
#define SET_OF_BYTES(flags) ((ulong)__builtin_ia32_cvtb2mask512(flags))
#define SET_OF_SHORTS(flags) ((uint)__builtin_ia32_cvtw2mask512(flags))
#else
#define SET_OF_SHORTS(flags) set_of_16(__builtin_convertvector(flags, char16))
#ifdef __AVX2__
#define SET_OF_BYTES(flags) ((ulong)(uint)__builtin_ia32_pmovmskb256(flags))
#else
#define SET_OF_BYTES(flags) ((ulong)(set_of_16((flags).lo) | set_of_16((flags).hi) << 16))
#endif
#endif

#ifdef __AVX2__
#define HOLDS_ANYWHERE(flags) SET_OF_BYTES(flags)
#else
INLINE bool any_of(ulong4 flags) { return (flags.lo | flags.hi).x | (flags.lo | flags.hi).y; }
#define HOLDS_ANYWHERE(flags) any_of(AS(ulong4, flags))
#endif

/* For each set of eight lanes, their numbers as bytes: those of its lower four, and then those of its upper four. */
#define LIST(upper, count, lower) (lower | (upper + 0x04040404UL) << 8 * count)
#define LISTS(upper) \
    LIST(upper, 0, 0), LIST(upper, 1, 0), LIST(upper, 1, 1), LIST(upper, 2, 0x100), LIST(upper, 1, 2), LIST(upper, 2, 0x200), \
    LIST(upper, 2, 0x201), LIST(upper, 3, 0x20100), LIST(upper, 1, 3), LIST(upper, 2, 0x300), LIST(upper, 2, 0x301), \
    LIST(upper, 3, 0x30100), LIST(upper, 2, 0x302), LIST(upper, 3, 0x30200), LIST(upper, 3, 0x30201), LIST(upper, 4, 0x3020100)
constant ulong LANE_LISTS[] = {
    LISTS(0), LISTS(0), LISTS(1), LISTS(0x100), LISTS(2), LISTS(0x200), LISTS(0x201), LISTS(0x20100),
    LISTS(3), LISTS(0x300), LISTS(0x301), LISTS(0x30100), LISTS(0x302), LISTS(0x30200), LISTS(0x30201), LISTS(0x3020100),
};

#define PUT(type, address, new_value) (((UNALIGNED(type) *)(address))->value = (new_value))
#define GET(type, address) (((const UNALIGNED(type) *)(address))->value)
#endif

INLINE uint lowest_of(ulong lanes) { return popcount(~lanes & lanes - 1); }
