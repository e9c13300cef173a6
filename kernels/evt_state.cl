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

/* What the words so far leave to the next vector, the same in every lane. */
typedef struct {
    Shorts row, base, advance, ticks;
} Carry;

/* A vector of words, decoded. A lane has its word's first event, and the clock's lowest TICK_BITS. */
typedef struct {
    Lanes lanes;
    uint with_events, with_several; /* sets of lanes */
} Decoded;
