/* The mean of a rectangle, at a cost that barely grows with its size.
 *
 * Line 0 has running sums down the columns, and line 1 a copy to mirror. Each further line has the
 * sums of four of the line before, so that any width is made of a few sums of 1, 4, 16 ... samples. */

/* A NaN or an Infinity stays in a running sum, and a huge value leaves its rounding behind. */
INLINE bool is_spoiled(Sums sum, Sums removed) {
#if IS_REAL
    Sums spoiled = GREATER(removed, -removed) <= GREATER(sum, -sum) * 1024 ? (Sums)0 : (Sums)1;
#if LANES > 1
    typedef VECTOR_OF(uchar) Bytes;
    ulong8 lanes = __builtin_astype(CAST(Bytes, CAST(Ints, spoiled)), ulong8);
    ulong4 half_of_them = lanes.lo | lanes.hi; /* PoCL's any() takes the lanes one by one */
    return half_of_them.x | half_of_them.y | half_of_them.z | half_of_them.w;
#else
    return spoiled;
#endif
#else
    return false;
#endif
}

INLINE Samples mean_of(Sums sum, ulong area) {
#if IS_FIXED
    /* 16-bit sums divide by a multiplication, in twice as many lanes as floats have. */
    Sum shift = 31 - clz((uint)area), factor = ((1 << 16 << shift) + area / 2) / area;
    return CAST(Samples, HIGH_PRODUCT((Sums)(sum + (Sum)(area / 2)), factor) >> shift);
#else
    return to_samples(CAST(Reals, sum) * (1 / (Real)area));
#endif
}

KERNEL filter(PARAMETERS, global Sample *out) {
    size_t window = 2 * radius_x + 1, reach = radius_x * channels, first = FIRST_ROW, end = END_ROW;
    ulong area = (ulong)window * (2 * radius_y + 1);
    for (size_t row = first; row < end; row++) {
        ALONG(at, length) {
            Sums sum = 0, removed = 0;
            if (row > first) {
                removed = sums_at(SOURCE_ROW(row - 1) + at);
                sum = LOAD(Sums, LINE(0) + step) - removed + sums_at(SOURCE_ROW(row + 2 * radius_y) + at);
            }
            if (UNLIKELY(row == first || is_spoiled(sum, removed))) {
                sum = 0;
                for (size_t tap = 0; tap <= 2 * radius_y; tap++) sum += sums_at(SOURCE_ROW(row + tap) + at);
            }
            STORE(Sums, LINE(0) + step, sum);
            STORE(Sums, LINE(1) + at, sum);
        }
        MIRROR_ENDS(LINE(1));

        size_t widest = 1;
        for (size_t level = 2; level < lines; level++, widest *= 4) {
            global Sum *narrow = LINE(level - 1) - reach, *wide = LINE(level) - reach;
            size_t stride = widest * channels;
            ALONG(at, length + (window - 4 * widest) * channels) {
                global Sum *from = narrow + at;
                Sums pair = LOAD(Sums, from) + LOAD(Sums, from + stride);
                STORE(Sums, wide + at, pair + LOAD(Sums, from + 2 * stride) + LOAD(Sums, from + 3 * stride));
            }
            SYNC();
        }

        ALONG(at, length) {
            if (row + 1 < end) PREFETCH_NEXT(row + 1 + 2 * radius_y, at);
            Sums sum = 0;
            for (size_t level = lines - 1, width = widest, done = 0; done < window; level--, width /= 4)
                for (; done + width <= window; done += width) sum += LOAD(Sums, LINE(level) - reach + at + done * channels);
            STORE(Samples, out + row * length + at, mean_of(sum, area));
        }
        SYNC();
    }
}
