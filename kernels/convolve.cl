/* Any rectangle of weights. The lines are a ring of the source rows that it covers. */

#if IS_COMPENSATED
/* Without doubles, a weight is two floats, and what each step rounds away is added up apart. */
INLINE void add_product(float *sum, float *lost, float value, global const float *weight) {
    float product = value * weight[0], total = *sum + product, taken = total - *sum;
    *lost += (*sum - (total - taken)) + (product - taken) + fma(value, weight[0], -product) + value * weight[1];
    *sum = total;
}
#define ADD_PRODUCT(value) add_product(&sum, &lost, value, weight), weight += 2
#define TOTAL (isfinite(lost) ? sum + lost : sum)
#else
#define ADD_PRODUCT(value) sum += value * *weight++
#define TOTAL sum
#endif

KERNEL filter(PARAMETERS, uint columns, global const Sum *weights, global Sample *out) {
    size_t first = FIRST_ROW, end = END_ROW, reach = radius_x * channels;
    for (size_t source = first; source < end + lines - 1; source++) {
        global Sum *newest = LINE(source % lines);
        ALONG(at, length) STORE(Sums, newest + at, sums_at(SOURCE_ROW(source) + at));
        MIRROR_ENDS(newest);
        if (source < first + lines - 1) continue;

        size_t row = source + 1 - lines, oldest = row % lines;
        ALONG(at, length) {
            if (row + 1 < end) PREFETCH_NEXT(source + 1, at);
            Sums sum = 0, lost = 0;
            global const Sum *weight = weights;
            for (size_t y = 0, line = oldest; y < lines; y++, line = line + 1 < lines ? line + 1 : 0) {
                global const Sum *from = LINE(line) - reach + at;
                for (size_t x = 0; x < columns; x++) ADD_PRODUCT(LOAD(Sums, from + x * channels));
            }
            STORE(Samples, out + row * length + at, to_samples(TOTAL));
        }
        SYNC();
    }
}
