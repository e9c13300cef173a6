/* The sink that tells what a summary cannot: which of a block's events are in the range, and their times. */

struct Sink {
    long events, triggers, first_time, peak_time;
};

INLINE void take_events(Sink *sink, Columns events, uint count, long time) {
    if (!count) return;
    ushort peak = 0;
    for (uint index = 0; index < count; index++) peak = GREATER(peak, events.ticks[index]);
    if (!sink->events) sink->first_time = time + events.ticks[0];
    sink->peak_time = max(sink->peak_time, time + peak);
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
