/* The sink that tells what a summary cannot: which of a block's events are in the range, and their times. */

struct Sink {
    long events, triggers;
    long first_time, peak_time; /* of the events */
    long earliest, latest;      /* of the triggers too */
};

INLINE void widen(Sink *sink, long earliest, long latest) { sink->earliest = min(sink->earliest, earliest), sink->latest = max(sink->latest, latest); }

INLINE void take_events(Sink *sink, Columns events, uint count, long time) {
    if (!count) return;
    ushort least = USHRT_MAX, most = 0;
    for (uint index = 0; index < count; index++) least = LESSER(least, events.ticks[index]), most = GREATER(most, events.ticks[index]);
    if (!sink->events) sink->first_time = time + events.ticks[0];
    sink->peak_time = max(sink->peak_time, time + most);
    widen(sink, time + least, time + most);
    sink->events += count;
}

INLINE void take_trigger(Sink *sink, uint events_before, uint word, long time) { widen(sink, time, time), sink->triggers++; }

INLINE bool is_full(const Sink *sink) { return false; }

KERNEL measure(STREAM_PARAMETERS, global const uint *blocks, uint count, global long *measures) {
    if (get_global_id(0) >= count) return;
    Sink sink = {0, 0, LONG_MIN, LONG_MIN, LONG_MAX, LONG_MIN};
    walk(STREAM, blocks[get_global_id(0)], true, &sink);
    ((global Sink *)measures)[get_global_id(0)] = sink;
}
