"""Decodes a stream into one set of columns."""

from collections.abc import Iterable

import numpy as np

from .._device import Device
from ._events import Events, allocate, unpack_triggers
from ._survey import Survey


def everything(surveys: Iterable[Survey], device: Device, on_device: bool = False) -> Events:
    """Counts first, so that the columns are allocated once and at their exact size."""
    surveyed, room = list[Survey](), device.largest_buffer  # for words that stay on the device
    for survey in surveys:
        if survey.events[-1] or survey.triggers[-1]:
            room -= survey.words * survey.layout.word_bytes
            if room < 0:
                survey.leave_device()
            surveyed.append(survey)

    events = allocate(device, sum(survey.events[-1] for survey in surveyed), on_device)
    marks, done = [], 0
    while surveyed:
        survey = surveyed.pop(0)  # so that its piece of the file is let go
        for first, last in survey.runs(len(events)):
            marks.append(survey.decode_into(events, done + survey.events[first], first, last))
        done += survey.events[-1]
    if any(map(len, marks)):
        events.triggers = unpack_triggers(np.concatenate(marks))
    return events
