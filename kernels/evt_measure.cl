/* The sink that tells what a summary cannot: which of a block's events are in the range, and their times. */

struct Sink {
    long events, triggers, first_time, peak_time;
};

INLINE void take_events(Sink *sink, const Tile *tile, uint count) {
    if (count && !sink->events) sink->first_time = TIME_AT(tile, 0);
    for (uint index = 0; index < count; index++) sink->peak_time = GREATER(sink->peak_time, TIME_AT(tile, index));
    sink->events += count;
}

INLINE void take_trigger(Sink *sink, uint events_before, uint word, long time) { sink->triggers++; }

INLINE bool is_full(const Sink *sink) { return false; }

KERNEL measure(STREAM_PARAMETERS, global const uint *blocks, uint count, global long4 *measures) {
    if (get_global_id(0) >= count) return;
    Sink sink = {0, 0, LONG_MIN, LONG_MIN};
    walk(STREAM, blocks[get_global_id(0)], true, &sink);
    measures[get_global_id(0)] = (long4)(sink.events, sink.triggers, sink.first_time, sink.peak_time);
}
