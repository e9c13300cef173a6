/* Base64. Each work-item takes a block: on a CPU, 64 characters at a time where it can,
 * and otherwise one by one. SYMBOL_62 and SYMBOL_63 choose the alphabet. */

typedef VECTOR_OF(uchar) Bytes;

/* The alphabet, both ways, for one character or many of type T. */
enum { NO_SYMBOL = 0x80 };
#define IS_WITHIN(c, first, count, T) ((T)((c) - (T)(first)) < (T)(count))
#define VALUE_OF(c, T) \
    (IS_WITHIN(c, 'A', 26, T) ? (T)((c) - (T)'A') : \
     IS_WITHIN(c, 'a', 26, T) ? (T)((c) - (T)('a' - 26)) : \
     IS_WITHIN(c, '0', 10, T) ? (T)((c) + (T)(52 - '0')) : \
     (c) == (T)SYMBOL_62 ? (T)62 : (c) == (T)SYMBOL_63 ? (T)63 : (T)NO_SYMBOL)
#define SYMBOL_OF(v, T) \
    ((v) < (T)26 ? (T)((v) + (T)'A') : \
     (v) < (T)52 ? (T)((v) + (T)('a' - 26)) : \
     (v) < (T)62 ? (T)((v) - (T)(52 - '0')) : (v) == (T)62 ? (T)SYMBOL_62 : (T)SYMBOL_63)

#define IS_SPACE(c) ((c) == '\n' || (c) == '\r' || (c) == ' ' || (c) == '\t')

#if LANES > 1
typedef ushort Pairs __attribute__((ext_vector_type(32)));

#define SIXTEEN(f) f(0), f(1), f(2), f(3), f(4), f(5), f(6), f(7), f(8), f(9), f(10), f(11), f(12), f(13), f(14), f(15)
#define IN_ORDER(quad) 4 * quad, 4 * quad + 1, 4 * quad + 2, 4 * quad + 3
#define THREE_OF_FOUR(quad) 4 * quad + 2, 4 * quad + 1, 4 * quad
#define FOUR_OF_THREE(quad) 3 * quad + 1, 3 * quad, 3 * quad + 2, 3 * quad + 1
#define ANY(quad) -1
#define RIGHT_SHIFTS(quad) 10, 6
#define LEFT_SHIFTS(quad) 4, 8

/* 64 values of six bits, as 48 bytes and 16 of no use. */
INLINE Bytes packed(Bytes values) {
    Pairs pairs = __builtin_astype(values, Pairs);
    uint16 quads = __builtin_astype((pairs & (Pairs)63) << 6 | pairs >> 8, uint16);
    Bytes bytes = __builtin_astype(quads << 12 | quads >> 16, Bytes);
    return __builtin_shufflevector(bytes, bytes, SIXTEEN(THREE_OF_FOUR), SIXTEEN(ANY));
}

/* The first `count` lanes of one vector, and the other's from there on. */
INLINE Bytes spliced(Bytes first, uchar count, Bytes rest) { return (Bytes)(SIXTEEN(IN_ORDER)) < (Bytes)count ? first : rest; }

/* Decodes 64 characters, if they are all symbols. */
INLINE bool decode_vector(Bytes characters, global uchar *out) {
    Bytes values = VALUE_OF(characters, Bytes);
    if (UNLIKELY(any_of_64(__builtin_astype(values & (Bytes)NO_SYMBOL, ulong8)))) return false;
    STORE(Bytes, out, packed(values));
    return true;
}

/* The two ways to decode vectors. Each goes from character `at` for as long as it can, returns where
 * it stopped, and moves `out`. */

/* Lines tend to be alike, and a guess that is checked is quicker than a search. */
INLINE size_t decode_lines(global const uchar *text, size_t at, size_t end, uint width, uint gap, global uchar **out, global uchar *out_end) {
    size_t line_end = width ? at : end;
    while (line_end < min(at + width, end) && text[line_end] > ' ') line_end++;

    long reach = min((long)(end - at) - 4 * gap, (long)(out_end - *out - 16) / 48 * LANES);
    for (long stop = at + reach - LANES; (long)at <= stop; at += LANES, *out += 48) {
        PREFETCH(text + at + 4096);
        Bytes characters = LOAD(Bytes, text + at);
        size_t left = line_end - at;
        if (!UNLIKELY(left < LANES)) {
            if (!decode_vector(characters, *out)) break;
            continue;
        }
        size_t skipped = 0;
        do {
            global const uchar *space = text + at + skipped + left;
            if (!IS_SPACE(space[0]) || !IS_SPACE(space[gap - 1])) return at;
            skipped += gap;
            characters = spliced(characters, left, LOAD(Bytes, text + at + skipped));
        } while ((left += width) < LANES && width < LANES);
        if (!decode_vector(characters, *out)) break;
        at += skipped, line_end = at + left;
    }
    return at;
}

enum { GATHERED = 4096 };

/* Any other text has its white space taken out first. */
INLINE size_t decode_gathered(global const uchar *text, size_t at, size_t end, global uchar **out, global uchar *out_end) {
    typedef VECTOR_OF(uint) Uints;
    uint symbols[GATHERED + 16] __attribute__((aligned(256)));
    size_t count = 0, done = 0;
    for (; at + 16 <= end && count < GATHERED; at += 16) {
        uint16 characters = convert_uint16(LOAD(uchar16, text + at));
        uint kept = nonzero_lanes(as_uint16(!IS_SPACE(characters)));
        pack_lanes(kept, characters, symbols + count);
        count += popcount(kept);
    }
    for (; done + LANES <= count && out_end - *out >= LANES; done += LANES, *out += 48)
        if (!decode_vector(CAST(Bytes, *(Uints *)(symbols + done)), *out)) break;
    while (count > done) at--, count -= !IS_SPACE(text[at]);
    return at;
}

/* The symbols for the first 48 of 64 bytes. */
INLINE Bytes symbols_of(Bytes bytes) {
    Pairs pairs = __builtin_astype(__builtin_shufflevector(bytes, bytes, SIXTEEN(FOUR_OF_THREE)), Pairs);
    pairs = pairs >> (Pairs)(SIXTEEN(RIGHT_SHIFTS)) & (Pairs)0x3F | pairs << (Pairs)(SIXTEEN(LEFT_SHIFTS)) & (Pairs)0x3F00;
    Bytes values = __builtin_astype(pairs, Bytes);
    return SYMBOL_OF(values, Bytes);
}
#endif

/* How many of each block's characters are not white space. */
KERNEL count_symbols(global const uchar *text, uint skip, uint length, uint block_size, global uint *counts) {
    size_t at = get_global_id(0) * block_size, end = min(at + block_size, (size_t)length);
    if (at >= end) return;
    text += skip;
    uint count = 0;
#if LANES > 1
    while (at + LANES <= end) {
        Bytes by_lane = 0;
        for (size_t stop = min(at + 255 * LANES, end); at + LANES <= stop; at += LANES)
            by_lane += LOAD(Bytes, text + at) > (Bytes)' ' ? (Bytes)1 : (Bytes)0;
        for (int lane = 0; lane < LANES; lane++) count += by_lane[lane];
    }
#endif
    for (; at < end; at++) count += text[at] > ' ';
    counts[get_global_id(0)] = count;
}

/* Decodes each block, up to its first character that is neither a symbol nor white space.
 *
 * `starts` says how many symbols come before each block, counting from the start of a quad, and
 * `previous` is the last symbol before the text. Every symbol but a quad's first completes a byte,
 * so that is all that a block needs. Its faults are how many more symbols it took than `starts` says,
 * and how many characters it left unread.
 *
 * Lines are guessed to be `width` long, at least 16 or else 0 for no guess, and a `gap` of 1 or 2 apart. */
KERNEL decode(global const uchar *text, uint skip, uint length, uint block_size, global const uint *starts,
              uchar previous, uint width, uint gap, global uchar *out, global int2 *faults) {
    size_t block = get_global_id(0), start = block * block_size, end = min(start + block_size, (size_t)length);
    if (start >= end) return;
    text += skip;
    size_t at = start, symbols = starts[block];
    global uchar *out_end = out + starts[block + 1] * 3UL / 4 - starts[0] * 3 / 4;
    out += symbols * 3 / 4 - starts[0] * 3 / 4;

    while (at < end && IS_SPACE(text[at])) at++;
    size_t before = at < end && symbols % 4 ? start : 0;
    while (before && IS_SPACE(text[before - 1])) before--;
    if (before) previous = text[before - 1];
    uchar last = VALUE_OF(previous, uchar);

    for (bool tries_vectors = true; at < end; at++) {
#if LANES > 1
        while (tries_vectors && symbols % 4 == 0) {
            global uchar *from = out;
            if (width >= LANES) at = decode_lines(text, at, end, width, gap, &out, out_end); /* compiled on its own */
            else at = decode_lines(text, at, end, width, gap, &out, out_end);
            at = decode_gathered(text, at, end, &out, out_end);
            symbols += (out - from) / 3 * 4;
            tries_vectors = out != from; /* else an error or the end is near */
        }
        if (at == end) break;
#endif
        if (IS_SPACE(text[at])) continue;
        uchar value = VALUE_OF(text[at], uchar), phase = symbols % 4;
        if (value == NO_SYMBOL) break;
        if (phase && out < out_end) *out++ = last << 2 * phase | value >> (6 - 2 * phase);
        last = value, symbols++;
    }
    faults[block] = (int2)(symbols - starts[block + 1], end - at);
}

/* The symbols, or padding, for three bytes of which `count` exist. */
INLINE uchar4 quad_at(global const uchar *data, size_t count) {
    uint bits = data[0] << 16 | (count > 1 ? data[1] << 8 : 0) | (count > 2 ? data[2] : 0);
    uchar4 values = convert_uchar4((uint4)bits >> (uint4)(18, 12, 6, 0) & 63), symbols = SYMBOL_OF(values, uchar4);
    return (uchar4)(symbols.xy, count > 1 ? symbols.z : (uchar)'=', count > 2 ? symbols.w : (uchar)'=');
}

/* Encodes from byte `at` to byte `end`, into memory of any address space. */
#if LANES > 1
#define ENCODE_VECTORS(space, to) \
    for (; at + 48 <= end && at + LANES <= length; at += 48, to += LANES) \
        ((space UNALIGNED(Bytes) *)to)->value = symbols_of(LOAD(Bytes, data + at));
#else
#define ENCODE_VECTORS(space, to)
#endif
#define ENCODE(space, to) \
    ENCODE_VECTORS(space, to) \
    for (; at < end; at += 3, to += 4) vstore4(quad_at(data + at, length - at), 0, to);

/* `block_size` is a multiple of 3. */
KERNEL encode(global const uchar *data, uint skip, uint length, uint block_size, global uchar *out) {
    size_t at = get_global_id(0) * block_size, end = min(at + block_size, (size_t)length);
    data += skip;
    out += at / 3 * 4;
    ENCODE(global, out)
}

#define TILE_BYTES (LANES > 1 ? 48 * 64 : 12)

/* The same, with a line feed after every `wrap` symbols. The first line has room for `first_line`. */
KERNEL encode_lines(global const uchar *data, uint skip, uint length, uint block_size, ulong wrap, ulong first_line,
                    global uchar *out) {
    size_t at = get_global_id(0) * block_size, block_end = min(at + block_size, (size_t)length);
    ulong column = wrap - first_line, done = at / 3 * 4, all = (block_end + 2) / 3 * 4;
    ulong line_left = wrap - (column + done) % wrap;
    global uchar *out_end = out + all + (column + all) / wrap;
    data += skip;
    out += done + (column + done) / wrap;

    while (at < block_end) {
        uchar tile[TILE_BYTES / 3 * 4 + LANES], *filled = tile;
        size_t end = min(at + TILE_BYTES, block_end);
        ENCODE(private, filled)
        for (uchar *next = tile; next < filled;) {
            size_t take = min(line_left, (ulong)(filled - next)), copied = 0;
            for (; copied < take && out + copied + LANES <= out_end; copied += LANES)
                STORE(Bytes, out + copied, ((private UNALIGNED(Bytes) *)(next + copied))->value);
            for (; copied < take; copied++) out[copied] = next[copied];
            next += take, out += take, line_left -= take;
            if (!line_left) *out++ = '\n', line_left = wrap;
        }
    }
}
