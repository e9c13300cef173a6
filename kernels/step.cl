/* The step filter: 0 where the gradient is steeper than a threshold, else 255.
 *
 * The host chooses the narrowest Sum that cannot overflow, and a Square to match. An image is
 * filtered as one long signal whose taps are a row apart, and then its border is painted. */

typedef VECTOR_OF(Sample) Samples;
typedef VECTOR_OF(Sum) Sums;
typedef VECTOR_OF(Square) Squares;
typedef VECTOR_OF(uchar) Bytes;

/* `numbers` holds the x weights, the y weights, and then these. */
enum { CAP = 2 * TAPS, LIMIT, LIMIT_LOW };

/* Weights that are known now need no multiplications. */
#ifdef KNOWN_WEIGHTS
constant Sum weights[] = {KNOWN_WEIGHTS};
#endif

#define ROW_STEP (IS_IMAGE ? (long)width : 1)
#define OFFSET(tap) (TAPS == 9 ? ((tap) / 3 - 1) * ROW_STEP + (tap) % 3 - 1 : (tap) - 2)

/* Whether sx * sx + sy * sy is over the limit, as a byte. */
INLINE Bytes verdict(Sums sx, Sums sy, const Number *numbers) {
#if IS_REAL
    return CAST(Bytes, CAST(Squares, sx * sx + sy * sy > (Sums)numbers[LIMIT] ? (Sums)0 : (Sums)255));
#else
    Squares x = CAST(Squares, GREATER(sx, -sx)), y = CAST(Squares, GREATER(sy, -sy));
#if IS_SPLIT
    /* The squares can take 70 bits, so their lowest 17 are kept apart. */
    Squares xl = x & 0x1FFFF, yl = y & 0x1FFFF, low = xl * xl + yl * yl;
    Squares high = (x >> 17) * (x + xl) + (y >> 17) * (y + yl) + (low >> 17);
    Squares limit = (Squares)numbers[LIMIT], limit_low = (Squares)numbers[LIMIT_LOW];
    return CAST(Bytes, high > limit || (high == limit && (low & 0x1FFFF) > limit_low) ? (Squares)0 : (Squares)255);
#else
    /* A sum at the cap is over the limit by itself, and two such squares still fit. */
    Squares cap = (Squares)(Square)numbers[CAP];
    x = LESSER(x, cap), y = LESSER(y, cap);
    return CAST(Bytes, (Squares)(x * x + y * y) > (Squares)(Square)numbers[LIMIT] ? (Squares)0 : (Squares)255);
#endif
#endif
}

/* Each of `items` work-items takes an equal share of the samples that are `reach` from the ends:
 * at least one vector's worth. */
KERNEL find_steps(global const Sample *source, uint skip, uint count, uint width, uint items,
                  constant Number *given, global uchar *out) {
    global const Sample *samples = source + skip;
    ulong item = get_global_id(0), reach = OFFSET(TAPS - 1), inner = count - 2 * reach;
    if (item >= items) return;
    size_t start = reach + (items == inner ? item : item * inner / items);
    size_t end = reach + (items == inner ? item + 1 : (item + 1) * inner / items);
    Number numbers[LIMIT_LOW + 1];
#pragma unroll
    for (int index = 0; index <= LIMIT_LOW; index++) numbers[index] = given[index];
#ifndef KNOWN_WEIGHTS
    const Number *weights = numbers;
#endif

    for (size_t next = start; next < end; next += LANES) {
        size_t at = min(next, end - LANES);
        PREFETCH_ALL(Samples, samples + at + reach + 2048);
        PREFETCH(out + at + 2048);
        Sums sx = 0, sy = 0;
#pragma unroll
        for (int tap = 0; tap < TAPS; tap++) {
            Sums value = CAST(Sums, LOAD(Samples, samples + at + OFFSET(tap)));
            sx += value * (Sum)weights[tap];
            sy += value * (Sum)weights[TAPS + tap];
        }
        STORE(Bytes, out + at, verdict(sx, sy, numbers));
    }

    for (size_t at = item; at < reach; at += items) out[at] = out[count - 1 - at] = 255;
    for (size_t row = start - (uint)start % width; IS_IMAGE && row < end; row += width) {
        if (row >= start) out[row] = 255;
        if (row + width <= end) out[row + width - 1] = 255;
    }
}
