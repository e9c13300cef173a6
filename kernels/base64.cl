/* Base64. Each work-item takes a block: on a CPU, a register of characters at a time where it
 * can, and otherwise one by one. SYMBOL_62 and SYMBOL_63 choose the alphabet. */

#if ON_CPU
#undef LANES
#define LANES REGISTER_BYTES
#endif
#define DATA_LANES (LANES / 4 * 3)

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

#define IS_SPACE_OF(c, T) ((c) == (T)'\n' || (c) == (T)'\r' || (c) == (T)' ' || (c) == (T)'\t')
#define IS_SPACE(c) IS_SPACE_OF(c, uchar)

#if LANES > 1
typedef ushort Pairs __attribute__((ext_vector_type(LANES / 2)));
typedef uint Quads __attribute__((ext_vector_type(LANES / 4)));
#if LANES == 64
#define EACH_QUAD(f) EACH(16, f, )
#else
#define EACH_QUAD(f) EACH(8, f, )
#endif

/* Bytes move within each sixteen, and then whole quads move, since those are the shuffles that processors have. */
#define THREE_OF_FOUR(lane, x) lane % 16 / 3 * 4 + 2 - lane % 16 % 3 & 15
#define CLOSED_UP(quad, x) (quad + quad / 3) % (LANES / 4)
#define SPREAD_OUT(quad, x) quad - quad / 4
#define FOUR_OF_THREE(quad, x) quad % 4 * 3 + 1, quad % 4 * 3, quad % 4 * 3 + 2, quad % 4 * 3 + 1
#define RIGHT_SHIFTS(quad, x) 10, 6
#define LEFT_SHIFTS(quad, x) 4, 8

/* Values of six bits as three quarters as many bytes, and then some of no use. */
INLINE Bytes packed(Bytes values) {
#ifdef __AVX2__
    typedef short Shorts __attribute__((ext_vector_type(LANES / 2)));
    Shorts pairs = X86(pmaddubsw)(AS(Chars, values), AS(Chars, (Pairs)0x0140));
    Quads quads = AS(Quads, X86(pmaddwd)(pairs, AS(Shorts, (Quads)0x00011000)));
#else
    Quads quads = AS(Quads, (AS(Pairs, values) & (Pairs)63) << 6 | AS(Pairs, values) >> 8);
    quads = quads << 12 | quads >> 16;
#endif
    quads = AS(Quads, look_up(AS(Bytes, quads), (Bytes)(EACH(LANES, THREE_OF_FOUR, ))));
    return AS(Bytes, __builtin_shufflevector(quads, quads, EACH_QUAD(CLOSED_UP)));
}

/* The first `count` lanes of one vector, and the other's from there on. */
INLINE Bytes spliced(Bytes first, uchar count, Bytes rest) { return (Bytes)(EACH(LANES, ITS_NUMBER, 255)) < (Bytes)count ? first : rest; }

/* For a low nibble, a bit for each high nibble that makes a symbol with it. */
#define ROW_BIT(high, lows) (VALUE_OF(lows | (Bytes)(high << 4), Bytes) == (Bytes)NO_SYMBOL ? (Bytes)0 : (Bytes)(1 << high))
INLINE Bytes rows_of(Bytes lows) { return ROW_BIT(2, lows) | ROW_BIT(3, lows) | ROW_BIT(4, lows) | ROW_BIT(5, lows) | ROW_BIT(6, lows) | ROW_BIT(7, lows); }

/* Decodes a vector of characters, if they are all symbols. But for the last, those with one high nibble are
 * all as far from their values. */
INLINE bool decode_vector(Bytes characters, global uchar *out) {
    Bytes lows = characters & (Bytes)15, highs = AS(Bytes, AS(Pairs, characters) >> 4) & (Bytes)15;
    Bytes rows = NIBBLES < (Bytes)8 ? (Bytes)1 << (NIBBLES & (Bytes)7) : (Bytes)0;
    if (UNLIKELY(HOLDS_ANYWHERE((look_up(rows_of(NIBBLES), lows) & look_up(rows, highs)) == (Bytes)0))) return false;
    Bytes examples = NIBBLES == (Bytes)0 ? (Bytes)SYMBOL_63 : NIBBLES == (Bytes)2 ? (Bytes)SYMBOL_62 : NIBBLES << (Bytes)4 | (Bytes)1;
    Bytes distances = look_up(VALUE_OF(examples, Bytes) - examples, characters == (Bytes)SYMBOL_63 ? (Bytes)0 : highs);
    STORE(Bytes, out, packed(characters + distances));
    return true;
}

/* The two ways to decode vectors. Each goes from character `at` for as long as it can, returns where
 * it stopped, and moves `out`. */

/* Lines tend to be alike, and a guess that is checked is quicker than a search. */
INLINE size_t decode_lines(global const uchar *text, size_t at, size_t end, uint width, uint gap, global uchar **out, global uchar *out_end) {
    size_t line_end = width ? at : end;
    while (line_end < min(at + width, end) && text[line_end] > ' ') line_end++;

    long reach = min((long)(end - at) - 4 * gap, (long)(out_end - *out - LANES / 4) / DATA_LANES * LANES);
    for (long stop = at + reach - LANES; (long)at <= stop; at += LANES, *out += DATA_LANES) {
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

/* Copies a vector's characters but for white space, and counts them. It reads and writes up to two vectors. */
INLINE size_t gather(global const uchar *text, uchar *to) {
    Bytes characters = LOAD(Bytes, text);
    Bytes space_by_low = IS_SPACE_OF(NIBBLES, Bytes) ? NIBBLES : (Bytes)' ';
    ulong spaces = SET_OF_BYTES(look_up(space_by_low, characters & (Bytes)15) == characters);
    size_t count = 0;
    if (UNLIKELY(popcount(spaces) > 2)) {
#pragma unroll
        for (uint lane = 0; lane < LANES; lane += 8) {
            uchar kept = ~spaces >> lane;
            PUT(uchar8, to + count, look_up_16(LOAD(uchar16, text + lane), as_uchar16((ulong2)LANE_LISTS[kept])).lo);
            count += popcount(kept);
        }
        return count;
    }
    /* What follows each space is written over it. Where there is none, that lands past the end. */
    size_t first = min(lowest_of(spaces), (uint)LANES), second = min(lowest_of(spaces & spaces - 1), (uint)LANES);
    PUT(Bytes, to, characters);
    PUT(Bytes, to + first, LOAD(Bytes, text + first + 1));
    PUT(Bytes, to + second - (spaces != 0), LOAD(Bytes, text + second + 1));
    return LANES - popcount(spaces);
}

/* Any other text has its white space taken out first. */
INLINE size_t decode_gathered(global const uchar *text, size_t at, size_t end, global uchar **out, global uchar *out_end) {
    Bytes symbols[GATHERED / LANES + 3];
    size_t count = 0, done = 0;
    for (; at + 2 * LANES < end && count < GATHERED; at += LANES) {
        PREFETCH(text + at + 4096);
        count += gather(text + at, (uchar *)symbols + count);
    }
    for (; done + LANES <= count && out_end - *out >= LANES; done += LANES, *out += DATA_LANES)
        if (!decode_vector(symbols[done / LANES], *out)) break;
    while (count > done) at--, count -= !IS_SPACE(text[at]);
    return at;
}

/* The symbols for the first three quarters of these bytes. Those of one class are all as far from their values. */
INLINE Bytes symbols_of(Bytes bytes) {
    bytes = AS(Bytes, __builtin_shufflevector(AS(Quads, bytes), AS(Quads, bytes), EACH_QUAD(SPREAD_OUT)));
    Quads quads = AS(Quads, look_up(bytes, (Bytes)(EACH_QUAD(FOUR_OF_THREE))));
    Pairs right = AS(Pairs, quads & 0x0FC0FC00) >> (Pairs)(EACH_QUAD(RIGHT_SHIFTS));
    Pairs left = AS(Pairs, quads & 0x003F03F0) << (Pairs)(EACH_QUAD(LEFT_SHIFTS));
    Bytes values = AS(Bytes, right | left), classes = GREATER(values, (Bytes)51) - (values < (Bytes)26 ? (Bytes)51 : (Bytes)50);
    Bytes examples = NIBBLES == (Bytes)0 ? (Bytes)0 : NIBBLES + (Bytes)50;
    return values + look_up(SYMBOL_OF(examples, Bytes) - examples, classes);
}
#endif

/* How many of each block's characters are not white space. */
KERNEL count_symbols(global const uchar *text, ulong skip, uint length, uint block_size, global uint *counts) {
    size_t at = get_global_id(0) * block_size, end = min(at + block_size, (size_t)length);
    if (at >= end) return;
    text += skip;
    uint count = 0;
#if LANES > 1
    for (; at + LANES <= end; at += LANES) {
        PREFETCH(text + at + 4096);
        count += popcount(SET_OF_BYTES(LOAD(Bytes, text + at) > (Bytes)' '));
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
KERNEL decode(global const uchar *text, ulong skip, uint length, uint block_size, global const uint *starts,
              uchar previous, uint width, uint gap, ulong out_skip, global uchar *out, global int2 *faults) {
    size_t block = get_global_id(0), start = block * block_size, end = min(start + block_size, (size_t)length);
    if (start >= end) return;
    text += skip, out += out_skip;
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
    for (; at + DATA_LANES <= end && at + LANES <= length; at += DATA_LANES, to += LANES) \
        PREFETCH(data + at + 4096), ((space UNALIGNED(Bytes) *)to)->value = symbols_of(LOAD(Bytes, data + at));
#else
#define ENCODE_VECTORS(space, to)
#endif
#define ENCODE(space, to) \
    ENCODE_VECTORS(space, to) \
    for (; at < end; at += 3, to += 4) vstore4(quad_at(data + at, length - at), 0, to);

/* `block_size` is a multiple of 3. */
KERNEL encode(global const uchar *data, ulong skip, uint length, uint block_size, ulong out_skip, global uchar *out) {
    size_t at = get_global_id(0) * block_size, end = min(at + block_size, (size_t)length);
    data += skip;
    out += out_skip + at / 3 * 4;
    ENCODE(global, out)
}

#define TILE_BYTES (LANES > 1 ? 48 * 64 : 12)

/* The same, with a line feed after every `wrap` symbols. The first line has room for `first_line`. */
KERNEL encode_lines(global const uchar *data, ulong skip, uint length, uint block_size, ulong wrap, ulong first_line,
                    ulong out_skip, global uchar *out) {
    out += out_skip;
    size_t at = get_global_id(0) * block_size, block_end = min(at + block_size, (size_t)length);
    ulong column = wrap - first_line, done = at / 3 * 4, all = (block_end + 2) / 3 * 4;
    ulong line_left = wrap - (column + done) % wrap;
    global uchar *out_end = out + all + (column + all) / wrap;
    data += skip;
    out += done + (column + done) / wrap;

    /* Lines of whole quads need no tile. The last vector of each overlaps the one before it. */
    ulong line_bytes = LANES > 1 && wrap % 4 == 0 && wrap >= LANES ? wrap / 4 * 3 : 0;
    while (at < block_end) {
#if LANES > 1
        for (; line_bytes && line_left == wrap && at + line_bytes <= block_end && at + line_bytes + LANES <= length; at += line_bytes) {
            PREFETCH(data + at + 4096);
            for (size_t quad = 0; 4 * quad + LANES < wrap; quad += LANES / 4) STORE(Bytes, out + 4 * quad, symbols_of(LOAD(Bytes, data + at + 3 * quad)));
            STORE(Bytes, out + wrap - LANES, symbols_of(LOAD(Bytes, data + at + line_bytes - DATA_LANES)));
            out += wrap, *out++ = '\n';
        }
#endif
        uchar tile[TILE_BYTES / 3 * 4 + LANES], *filled = tile;
        size_t end = min(at + (line_bytes ? min(line_left / 4 * 3, (ulong)TILE_BYTES) : TILE_BYTES), (ulong)block_end);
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
