/* What the event formats share: the decoder's state between blocks, and between vectors of words. */

/* What a run of words does to the decoder; NONE where it does not set a field. The summary of
 * all words before a block is that block's starting state. Mirrored in _survey.py. */
typedef struct {
    uint events, triggers;             /* after the run's first TIME_HIGH */
    uint early_events, early_triggers; /* before it: these count only if an earlier run had one */
    uint first_high, high, rollovers;
    uint least_high, most_high;        /* in the run's last block alone */
    uint low, row;
    uint base, advance;                /* of vectors: the last base, and how far x has moved since */
    uint types;                        /* a bit for each type of word in the last block */
    uint is_cut;                       /* whether a range of time may take only part of the last block */
    uint unused;
} Summary;

/* Sixteen words, decoded. Each has an event for every bit of its mask: at its place, moved along x
 * by the bit's position, and at its time. The format says what the bits of places and times mean. */
typedef struct {
    uint16 masks, places, times;
} Lanes;

/* What the words so far leave to the next sixteen, the same in every lane. */
typedef struct {
    uint16 places, times, advance;
} Carry;

enum { COORDINATE = 0x7FF };

/* For one place or sixteen, whose x starts at the bit X_AT. It wraps. */
#define MOVED(place, by) ((place) & ~(COORDINATE << X_AT) | (place) + ((by) << X_AT) & COORDINATE << X_AT)

/* A lane has one field or two, each as wide as a Word. */
#if ON_CPU
typedef Word Fields __attribute__((ext_vector_type(64 / sizeof(Word))));
INLINE uint16 greater_fields(uint16 a, uint16 b, uint distance) {
    return __builtin_astype(GREATER(__builtin_astype(a, Fields), __builtin_astype(b, Fields)), uint16);
}
#else
INLINE uint16 greater_fields(uint16 a, uint16 b, uint distance) {
    if (sizeof(Word) == 4) return max(a, b);
    return max(a & 0xFFFF, b & 0xFFFF) | max(a & 0xFFFF0000, b & 0xFFFF0000);
}
#endif

/* For each field, the payload of the latest lane that sets it, with rubbish in the type's bits.
 * Once the lane's number stands in for the type, the latest is the greatest. */
INLINE uint16 latest(uint16 payloads, uint16 is_set, uint16 *carried) {
    uint each_field = sizeof(Word) == 2 ? 0x10001 : 1, payload_bits = PAYLOAD(~0) * each_field;
    uint16 fields = (payloads & payload_bits | (LANE_NUMBERS << TYPE_SHIFT) * each_field) & is_set;
    SCAN_LANES(fields, greater_fields);
    fields = greater_fields(fields, *carried & ~is_set.s0000000000000000 & payload_bits, 16);
    *carried = fields.sffffffffffffffff;
    return fields;
}
