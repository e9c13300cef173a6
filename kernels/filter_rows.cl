/* What the box, Gaussian and convolution filters share.
 *
 * A work-group takes a band of rows. For each, it fills a line of Sums in its own scratch memory,
 * mirrors the line's ends, and filters along it. A row is `length` samples with its channels
 * interleaved, and is at least LANES long. */

typedef VECTOR_OF(Sample) Samples;
typedef VECTOR_OF(Sum) Sums;
typedef VECTOR_OF(Real) Reals;
typedef VECTOR_OF(int) Ints;
typedef VECTOR_OF(uint) Uints;

/* IS_FIXED says that Sums are ushorts. This is one instruction for them. */
#define HIGH_PRODUCT(sums, factor) CAST(Sums, CAST(Uints, sums) * CAST(Uints, (Sums)(factor)) >> 16)

/* `mirror` is the reflected index of each row from -radius_y on, and then that of each sample in
 * a line's two margins. A line starts `margin` Sums into its `line_size`. */
#define PARAMETERS \
    global const Sample *image, uint skip, uint height, uint length, uint channels, uint radius_y, uint radius_x, \
    global const uint *mirror, uint margin, uint line_size, uint lines, global Sum *scratch
#define SOURCE_ROW(index) (image + skip + (size_t)mirror[index] * length)
#define LINE(index) (scratch + (get_group_id(0) * lines + (index)) * line_size + margin)

#define FIRST_ROW ((uint)((ulong)get_group_id(0) * height / get_num_groups(0)))
#define END_ROW ((uint)((ulong)(get_group_id(0) + 1) * height / get_num_groups(0)))

#if ON_CPU
#define ITEM 0
#define ITEMS 1
#define SYNC()
#else
#define ITEM get_local_id(0)
#define ITEMS get_local_size(0)
#define SYNC() barrier(CLK_GLOBAL_MEM_FENCE)
#endif

/* The group goes along `count` samples. The last vector overlaps the one before it. */
#define ALONG(at, count) \
    for (size_t step = ITEM * LANES, at; at = min(step, (size_t)(count) - LANES), step < (count); step += ITEMS * LANES)

/* While a row is filtered along its line, the next one's source and destination can be fetched. */
#define PREFETCH_NEXT(source_index, at) do { \
    PREFETCH_ALL(Samples, SOURCE_ROW(source_index) + at); \
    PREFETCH_ALL(Samples, out + (row + 1) * length + at); \
} while (0)

#define MIRROR_ENDS(line) mirror_ends(line, length, radius_x * channels, mirror + height + 2 * radius_y)

INLINE void mirror_ends(global Sum *line, uint length, uint reach, global const uint *sources) {
    SYNC();
    for (size_t index = ITEM; index < reach; index += ITEMS) {
        (line - reach)[index] = line[sources[index]];
        line[length + index] = line[sources[reach + index]];
    }
    SYNC();
}

INLINE Sums sums_at(global const Sample *samples) { return CAST(Sums, LOAD(Samples, samples)); }

/* Integers are rounded to the nearest that their type holds. */
INLINE Samples to_samples(Reals values) {
#if IS_REAL
    return CAST(Samples, values);
#else
    values = GREATER(values, (Reals)LEAST);
    values = LESSER(values, (Reals)MOST);
    return CAST(Samples, CAST(Ints, values + (Real)(0.5f - LEAST)) + LEAST);
#endif
}
