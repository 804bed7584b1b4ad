"""`--profile` and `--timeline`: the spans of time that a run is made of, as totals and as a trace."""

from __future__ import annotations

import json
import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby
from typing import IO, NamedTuple, TypeAlias

# A file, and a line of it.
Line: TypeAlias = tuple[str, int]

HOST = "host"
_GROUPS = ("kernel", "transfer", "compilation", HOST)


def function_at(name: str, lines: Iterable[Line]) -> str:
    """As in "array-map a.scm:3,7 b.scm:12", unless the name says where it is already."""
    places = "".join(
        f" {os.path.basename(file)}:{','.join(str(line) for _, line in same_file)}"
        for file, same_file in groupby(sorted(lines), key=lambda place: place[0])
    )
    return name if places in name else name + places


class Activity(NamedTuple):
    """A row of the profile. `group` is one of `_GROUPS`."""

    group: str
    name: str


@dataclass
class _Total:
    calls: int = 0
    seconds: float = 0.0
    nbytes: int = 0


class Timeline:
    """A file in the Trace Event format. It is written as the run goes, so a long one takes no memory."""

    def __init__(self, file: IO[str]) -> None:
        self._file = file
        self._tracks: dict[str, int] = {}
        # Where each one's last span ended, in nanoseconds.
        self._ends: defaultdict[str, int] = defaultdict(int)
        self._separator = '{"traceEvents": ['
        self._write(ph="M", name="process_name", args={"name": "schemecu"})

    def add(self, activity: Activity, track: str, start: float, end: float, nbytes: int) -> None:
        if track not in self._tracks:
            self._tracks[track] = len(self._tracks) + 1
            self._write(ph="M", name="thread_name", tid=self._tracks[track], args={"name": track})
        # Perfetto reports spans that overlap or start before 0, as a device's clock can make them.
        first = max(round(1e9 * start), self._ends[track])
        last = self._ends[track] = max(round(1e9 * end), first)
        self._write(
            ph="X",
            cat=activity.group,
            name=activity.name,
            tid=self._tracks[track],
            ts=first / 1e3,
            dur=(last - first) / 1e3,
            args={"bytes": nbytes} if nbytes else {},
        )

    def close(self) -> None:
        with self._file:
            self._file.write("\n]}\n")

    def _write(self, **event: object) -> None:
        self._file.write(f"{self._separator}\n{json.dumps({'pid': 1, **event})}")
        self._separator = ","


class Profile:
    """Times are those of `time.perf_counter`. `calling_line` says where the program is."""

    def __init__(self, timeline: Timeline | None, calling_line: Callable[[], Line]) -> None:
        self.calling_line = calling_line
        self.device_name = "a program that used no device"
        # What adds the spans that are not known until the device has done its work.
        self.collect: Callable[[bool], None] = lambda waits: None
        self._timeline = timeline
        self._totals: defaultdict[Activity, _Total] = defaultdict(_Total)
        self._start = self._since = time.perf_counter()
        self._doing = [Activity(HOST, "running Scheme")]

    def add(self, activity: Activity, track: str, start: float, end: float, nbytes: int = 0) -> None:
        """A span of the device's work."""
        self._totals[activity].calls += 1
        self._add_time(activity, track, start, end, nbytes)

    @contextmanager
    def host(self, activity: Activity) -> Iterator[None]:
        """The time until it ends goes to this activity, and not to the one that it interrupts."""
        self._account()
        self._doing.append(activity)
        try:
            yield
        finally:
            self._account()
            self._totals[self._doing.pop()].calls += 1

    def rename(self, name: str) -> None:
        """Of what the host is doing."""
        self._doing[-1] = self._doing[-1]._replace(name=name)

    def finish(self, waits: bool) -> str:
        """Ends the timeline, and gives the table. Unless it `waits`, work that may be running is left out."""
        self._account()
        self.collect(waits)
        if self._timeline:
            self._timeline.close()
        lines = [f"profile of {self.device_name}", f"{'':12}{'ms':>11}{'calls':>9}{'bytes':>15}"]
        rows = sorted(self._totals.items(), key=lambda row: (_GROUPS.index(row[0].group), -row[1].seconds))
        for (group, name), total in rows:
            lines.append(
                f"{group:12}{1e3 * total.seconds:11.3f}{total.calls or '':>9}{total.nbytes or '':>15}  {name}"
            )
        lines.append(f"{'total':12}{1e3 * (self._since - self._start):11.3f}")
        return "\n".join(lines)

    def _account(self) -> None:
        start, self._since = self._since, time.perf_counter()
        self._add_time(self._doing[-1], HOST, start, self._since, 0)

    def _add_time(self, activity: Activity, track: str, start: float, end: float, nbytes: int) -> None:
        total = self._totals[activity]
        total.seconds += end - start
        total.nbytes += nbytes
        if self._timeline:
            self._timeline.add(activity, track, start - self._start, end - self._start, nbytes)


# The profile of this run, if it has one.
active: Profile | None = None
