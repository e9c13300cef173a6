/* Decodes an event stream in parallel blocks: summarize each, scan the summaries for each block's
 * starting state and place in the output, then walk each block (evt_walk.cl). _programs.py lists the
 * files of each program.
 *
 * Summaries are passed as uints, which spares the binding a build to measure the struct. */

#define EMPTY_SUMMARY {0, 0, 0, 0, NONE, NONE, 0, NONE, 0, NONE, NONE, NONE, 0}

/* Adds up what needs no order: the counts, the types, and the range of TIME_HIGH. */
CALLED Summary tally(Span span) {
    Shorts events = 0, types = 0;
    Words above_least = ~(Word)0, below_most = ~(Word)0;
    Word least_high = (Word)TIME_HIGH << TYPE_SHIFT, most_high = least_high | PAYLOAD(~0), least = ~0, most = ~0;
    for (size_t index = span.start; index < span.end; index += LANES) {
        Words words = words_at(span, index);
        PREFETCH(span.bytes + index * WORD_BYTES + 4096); /* the processor's own stops at each page */
        events += events_in(span, index);
        types |= bit_at(types_of(words));
        above_least = LESSER(above_least, words ^ least_high); /* other types come out larger */
        below_most = LESSER(below_most, words ^ most_high);
    }
    Summary summary = EMPTY_SUMMARY;
    FOLD(summary.events, ADD, events);
    FOLD(summary.types, OR, types);
    FOLD(least, LESSER, above_least);
    FOLD(most, LESSER, below_most);
    summary.least_high = PAYLOAD(least), summary.most_high = PAYLOAD(~most);
    for (size_t index = span.start; summary.types >> TRIGGER & 1 && index < span.end; index += LANES)
        summary.triggers += popcount(SET_OF(TYPE(words_at(span, index)) == (Words)TRIGGER));
    return summary;
}

INLINE uint count_rollovers(Span span) {
    uint rollovers = 0, high = 0;
    for (uint index = span.start; index < span.end; index++) {
        uint word = word_at(span, index);
        if (TYPE(word) != TIME_HIGH) continue;
        rollovers += is_rollover(high, PAYLOAD(word));
        high = PAYLOAD(word);
    }
    return rollovers;
}

CALLED Summary summary_of(Span span) {
    Summary summary = tally(span);
    summarize_state(span, &summary);

    uint first_high = summary.types >> TIME_HIGH & 1 ? find_first(span, 1 << TIME_HIGH) : NONE;
    Summary early = first_high == NONE ? summary : tally((Span){span.bytes, span.start, first_high});
    summary.events -= summary.early_events = early.events;
    summary.triggers -= summary.early_triggers = early.triggers;
    if (first_high != NONE) {
        summary.first_high = PAYLOAD(word_at(span, first_high));
        summary.high = PAYLOAD(word_at(span, find_last(span, 1 << TIME_HIGH)));
        if (is_rollover(summary.most_high, summary.least_high)) summary.rollovers = count_rollovers(span);
    }
    return summary;
}

/* Block b's summary goes to summaries[b + 1], after the state that the stream starts in. */
KERNEL summarize(global const uchar *bytes, uint skip, uint word_count, uint block_words, global uint *summaries) {
    uint block = get_global_id(0);
    Span span = block_span(bytes + skip, word_count, block_words, block);
    if (span.start < span.end) ((global Summary *)summaries)[block + 1] = summary_of(span);
}

/* The summary of one run of words followed by another. */
INLINE Summary join(Summary first, Summary then) {
    Summary both = then;
    if (first.high == NONE) {
        both.early_events += first.early_events;
        both.early_triggers += first.early_triggers;
    } else {
        both.events += first.events + then.early_events;
        both.triggers += first.triggers + then.early_triggers;
        both.early_events = first.early_events;
        both.early_triggers = first.early_triggers;
        both.first_high = first.first_high;
        both.rollovers += first.rollovers + (then.high != NONE && is_rollover(first.high, then.first_high));
        if (then.high == NONE) both.high = first.high;
    }
    if (then.low == NONE) both.low = first.low;
    if (then.row == NONE) both.row = first.row;
    if (then.base == NONE) {
        both.base = first.base;
        both.advance += first.advance;
    }
    return both;
}

/* Joins each summary to all before it. One work-group does it, each item for a run of them. */
kernel void scan(global uint *uints, uint count) {
    global Summary *summaries = (global Summary *)uints;
    local Summary totals[ON_CPU ? 1 : MOST_GROUP_SIZE];
    uint item = get_local_id(0), share = (count - 1) / get_local_size(0) + 1;
    uint start = item * share, end = min(start + share, count);

    Summary total = EMPTY_SUMMARY;
    for (uint index = start; index < end; index++) summaries[index] = total = join(total, summaries[index]);
    totals[item] = total;
    barrier(CLK_LOCAL_MEM_FENCE);

    Summary before = EMPTY_SUMMARY;
    for (uint other = 0; other < item; other++) before = join(before, totals[other]);
    for (uint index = start; item && index < end; index++) summaries[index] = join(before, summaries[index]);
}

#if ON_CPU
/* Both steps in one work-item, for a packet so small that a launch costs more than it does. */
KERNEL survey(global const uchar *bytes, uint skip, uint word_count, uint block_words, global uint *uints) {
    global Summary *states = (global Summary *)uints;
    for (uint block = 0; block * block_words < word_count; block++)
        states[block + 1] = join(states[block], summary_of(block_span(bytes + skip, word_count, block_words, block)));
}
#endif
