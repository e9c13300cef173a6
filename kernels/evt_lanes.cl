/* Operations across a vector of Shorts, which fills a register. On a GPU it is one number. */

#undef LANES
#if !ON_CPU
#define LANES 1
#elif REGISTER_BYTES == 64
#define LANES 32
#else
#define LANES 16
#endif

typedef VECTOR_OF(ushort) Shorts;
typedef VECTOR_OF(short) Flags; /* what comparing them gives */
typedef VECTOR_OF(uchar) Bytes;
typedef VECTOR_OF(uint) Uints;
typedef VECTOR_OF(long) Longs;

/* A decoded event is a lane of each. A column has a coordinate, and above that the polarity or the camera. */
typedef struct {
    Shorts xs, ys, ticks;
} Lanes;
enum { COORDINATE = 0x7FF, FLAG_AT = 11 };
#define MOVED(x, by, T) ((x) & (T)(1 << FLAG_AT) | (T)((x) + (by)) & (T)COORDINATE)

/* Room for the lanes of many vectors. */
typedef struct {
    ushort *xs, *ys, *ticks;
} Columns;

#if ON_CPU
#define LANE(vector, lane) (vector)[lane]
#define SET_OF(flags) SET_OF_SHORTS(CAST(Flags, flags))
#define LAST(lane, x) LANES - 1
#define LAST_OF(vector) __builtin_shufflevector(vector, vector, EACH(LANES, LAST, ))

/* The steps of a scan: so many lanes back within each eight, and then to the last of the eight or
 * sixteen before. Where there is no such lane they give 0. */
#define EARLIER(lane, by) (by < 8 ? lane % 8 >= by ? lane - by : LANES + lane : lane & by ? (lane & -by) - 1 : LANES + lane)
#define STEP(vector, by) __builtin_shufflevector(vector, (Shorts)0, EACH(LANES, EARLIER, by))

/* Each lane with all before it, and with those of earlier vectors, which are `carried`. */
INLINE Shorts running_sum(Shorts v, Shorts *carried) {
    v += STEP(v, 1), v += STEP(v, 2), v += STEP(v, 4), v += STEP(v, 8), v += STEP(v, 16);
    Shorts sums = v + *carried;
    *carried += LAST_OF(v);
    return sums;
}

/* The low 12 bits of the latest lane that sets them, with rubbish above. Once the lane's number is
 * there, the latest is the greatest. */
INLINE Shorts latest(Shorts values, Flags sets, Shorts *carried) {
    Shorts v = sets ? values & (Shorts)0xFFF | (Shorts)(EACH(LANES, ITS_NUMBER, 7)) << (Shorts)12 | (Shorts)0x8000 : (Shorts)0;
    v = GREATER(v, STEP(v, 1)), v = GREATER(v, STEP(v, 2)), v = GREATER(v, STEP(v, 4));
    v = v == (Shorts)0 ? STEP(v, 8) : v;
    if (LANES > 16) v = v == (Shorts)0 ? STEP(v, 16) : v;
    v = GREATER(v, *carried);
    *carried = LAST_OF(v) & (Shorts)0xFFF;
    return v;
}

/* A function of numbers below 16, whose values are bytes and whose value for 0 is 0. */
#define OF_NIBBLES(function, nibbles) AS(Shorts, look_up(function(NIBBLES, Register), AS(Register, nibbles)))
#define ONE_BITS(n, T) ((n & (T)1) + (n >> (T)1 & (T)1) + (n >> (T)2 & (T)1) + (n >> (T)3))
#define POWER_OF_TWO(n, T) (n < (T)8 ? (T)1 << (n & (T)7) : (T)0)

INLINE Shorts count_bits(Shorts bits) {
    Shorts bytes = OF_NIBBLES(ONE_BITS, bits & (Shorts)0x0F0F) + OF_NIBBLES(ONE_BITS, bits >> (Shorts)4 & (Shorts)0x0F0F);
    return bytes * (Shorts)0x0101 >> (Shorts)8;
}

INLINE Shorts bit_at(Shorts places) { return OF_NIBBLES(POWER_OF_TWO, (places | places << (Shorts)8) ^ (Shorts)0x0800); }

/* The top four bits of de Bruijn's number 0x09AF differ for each shift of it. */
#define SHIFT_GIVING(lane, x) (0xCD7EA84FB6935210 >> 4 * (lane & 15) & 15)
#define SHIFTS(n, T) (T)(EACH(REGISTER_BYTES, SHIFT_GIVING, ))
INLINE Shorts lowest_bit(Shorts bits) { return OF_NIBBLES(SHIFTS, (bits & -bits) * (Shorts)0x09AF >> (Shorts)12); }

/* Stores these lanes side by side from `count` on, and returns the new count. It needs room for all. */
#define LIST_OF(eighth, x) LANE_LISTS[lanes >> 8 * eighth & 255]
INLINE size_t pack(uint lanes, Lanes from, Columns to, size_t count) {
#if LANES == 32
    ulong4 lists = (ulong4)(EACH(4, LIST_OF, ));
#else
    ulong2 lists = (ulong2)(LIST_OF(0, ), LIST_OF(1, ));
#endif
    Register order = AS(Register, CAST(Shorts, AS(Bytes, lists)) * (Shorts)0x0202 + (Shorts)0x0100);
    Register xs = look_up(AS(Register, from.xs), order), ys = look_up(AS(Register, from.ys), order), ticks = look_up(AS(Register, from.ticks), order);
#define AFTER(lane, start) lane + start
#define PUT_EIGHT(column, at) PUT(uchar16, to.column + count, __builtin_shufflevector(column, column, EACH(16, AFTER, 2 * at)))
#define PUT_ALL(at) PUT_EIGHT(xs, at), PUT_EIGHT(ys, at), PUT_EIGHT(ticks, at), count += popcount(lanes >> at & 255)
    PUT_ALL(0), PUT_ALL(8);
#if LANES == 32
    PUT_ALL(16), PUT_ALL(24);
#endif
    return count;
}

/* Stores an event for each bit of a mask, moved along x by the bit's position. */
INLINE size_t expand(uint mask, ushort x, ushort y, ushort tick, Columns to, size_t count) {
    for (uint bit = 0; bit < MOST_EVENTS_PER_WORD; bit += 8) {
        ushort8 steps = __builtin_convertvector(as_uchar8(LANE_LISTS[mask >> bit & 255]), ushort8) + (ushort8)bit;
        PUT(ushort8, to.xs + count, MOVED((ushort8)x, steps, ushort8));
        PUT(ushort8, to.ys + count, (ushort8)y), PUT(ushort8, to.ticks + count, (ushort8)tick);
        count += popcount(mask >> bit & 255);
    }
    return count;
}

#else
#define LANE(number, lane) (number)
#define SET_OF(flag) ((flag) ? 1U : 0U)
#define GET(type, address) (*(address))
#define PUT(type, address, value) (*(address) = (value))
#define count_bits popcount

INLINE ushort running_sum(ushort value, ushort *carried) { return *carried += value; }
INLINE ushort latest(ushort value, short sets, ushort *carried) { return *carried = sets ? value : *carried; }
INLINE ushort bit_at(ushort place) { return 1 << place; }
INLINE ushort lowest_bit(ushort bits) { return popcount((ushort)(~bits & bits - 1)); }

INLINE size_t pack(uint is_event, Lanes from, Columns to, size_t count) {
    to.xs[count] = from.xs, to.ys[count] = from.ys, to.ticks[count] = from.ticks;
    return count + is_event;
}

INLINE size_t expand(uint mask, ushort x, ushort y, ushort tick, Columns to, size_t count) {
    for (; mask; mask &= mask - 1) count = pack(1, (Lanes){MOVED(x, lowest_of(mask), ushort), y, tick}, to, count);
    return count;
}
#endif

INLINE void copy_lanes(Columns from, size_t start, Columns to, size_t at) {
    PUT(Shorts, to.xs + at, GET(Shorts, from.xs + start));
    PUT(Shorts, to.ys + at, GET(Shorts, from.ys + start));
    PUT(Shorts, to.ticks + at, GET(Shorts, from.ticks + start));
}

#define FOLD(total, combine, vector) for (uint lane_ = 0; lane_ < LANES; lane_++) total = combine(total, LANE(vector, lane_))
#define ADD(a, b) ((a) + (b))
#define OR(a, b) ((a) | (b))
