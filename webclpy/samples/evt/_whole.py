"""Decodes a stream into one set of columns: all of it, or a range of time."""

from collections.abc import Iterable
from typing import TypeVar

import numpy as np

from ._events import Events, Triggers, concatenate, select_rows, unpack_triggers
from ._survey import Survey

T = TypeVar("T", Events, Triggers)

_SLICE_RUN_EVENTS = 1 << 21


def everything(surveys: Iterable[Survey]) -> Events:
    """Counts first, so that the columns are allocated once and at their exact size."""
    surveyed: list[Survey] = []
    for survey in surveys:
        if surveyed:
            surveyed[-1].leave_device()
        surveyed.append(survey)

    events = Events.allocate(sum(survey.events[-1] for survey in surveyed))
    triggers, done = [], 0
    while surveyed:
        survey = surveyed.pop(0)  # so that its piece of the file is let go
        for first, last in survey.runs(len(events)):
            marks = survey.decode_into(events, done + survey.events[first], first, last)
            triggers += [unpack_triggers(marks)] if len(marks) else []
        done += survey.events[-1]
    if triggers:
        events.triggers = concatenate(Triggers, triggers)
    return events


def between(surveys: Iterable[Survey], start: float, stop: float) -> Events:
    """Decodes only the blocks whose times can be in the range. Those may be anywhere."""
    events, triggers = [], []
    for survey in surveys:
        earliest, latest = survey.time_bounds()
        wanted = (latest > start) & (earliest < stop)
        edges = np.flatnonzero(np.diff(wanted, prepend=False, append=False)).tolist()
        for first, end in zip(edges[::2], edges[1::2], strict=True):
            for run in survey.runs(_SLICE_RUN_EVENTS, first, end):
                part = survey.decode(*run)
                events.append(_within(part, start, stop))
                triggers.append(_within(part.triggers, start, stop))
    result = concatenate(Events, events)
    result.triggers = concatenate(Triggers, triggers)
    return result


def _within(rows: T, start: float, stop: float) -> T:
    inside = (rows.t >= start) & (rows.t < stop)
    return rows if inside.all() else select_rows(rows, inside)
