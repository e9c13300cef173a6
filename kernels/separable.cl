/* A symmetric filter down the columns and then along the rows, such as a Gaussian.
 *
 * `weights` go outwards from the centre, for y and then for x. Each is for a pair of samples, so
 * the centre, which pairs with itself, has half of its own. */

#if IS_FIXED
/* 8-bit samples keep seven more bits in 16-bit Sums, and weights count in 65536ths. */
#define FROM_SOURCE(samples) (Sums)(sums_at(samples) << 7)
#define START(radius) (Sums)(Sum)((radius + 1) / 2) /* what the products lose, on average */
#define ADD_PAIR(sum, a, b, weight) sum += HIGH_PRODUCT((Sums)(a + b), weight)
#define FINISH(sum) CAST(Samples, (Sums)(sum + (Sums)64) >> 7)
#else
#define FROM_SOURCE(samples) sums_at(samples)
#define START(radius) (Sums)0
#define ADD_PAIR(sum, a, b, weight) sum += IS_REAL ? a * (weight) + b * (weight) : (a + b) * (weight) /* a + b can overflow */
#define FINISH(sum) to_samples(sum)
#endif

KERNEL filter(PARAMETERS, global const Sum *weights, global Sample *out) {
    global Sum *line = LINE(0);
    for (size_t row = FIRST_ROW, end = END_ROW; row < end; row++) {
        ALONG(at, length) {
            Sums sum = START(radius_y);
            for (size_t tap = 0, centre = row + radius_y; tap <= radius_y; tap++) {
                Sums above = FROM_SOURCE(SOURCE_ROW(centre - tap) + at), below = FROM_SOURCE(SOURCE_ROW(centre + tap) + at);
                ADD_PAIR(sum, above, below, weights[tap]);
            }
            STORE(Sums, line + at, sum);
        }
        MIRROR_ENDS(line);
        ALONG(at, length) {
            if (row + 1 < end) PREFETCH_NEXT(row + 1 + 2 * radius_y, at);
            Sums sum = START(radius_x);
            for (size_t tap = 0; tap <= radius_x; tap++) {
                Sums left = LOAD(Sums, line + at - tap * channels), right = LOAD(Sums, line + at + tap * channels);
                ADD_PAIR(sum, left, right, weights[radius_y + 1 + tap]);
            }
            STORE(Samples, out + row * length + at, FINISH(sum));
        }
        SYNC();
    }
}
