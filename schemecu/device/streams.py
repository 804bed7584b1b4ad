"""Streams, and keeping the uses of one piece of memory in program order across them."""

from __future__ import annotations

from dataclasses import dataclass

from schemecu.device.protocol import Device, Queue


class Stream:
    """`busy` is false once it is known to be empty; `drains` counts the times it was seen so."""

    __slots__ = ("__weakref__", "busy", "drains", "queue")

    def __init__(self, queue: Queue) -> None:
        self.queue = queue
        self.busy = True
        self.drains = 0

    def __repr__(self) -> str:
        return "#<cuda-stream>"


class History:
    """The stream that last wrote some memory, and the others that have read it since."""

    __slots__ = ("readers", "writer")

    def __init__(self) -> None:
        self.writer: Stream | None = None
        self.readers: tuple[Stream, ...] = ()

    def conflicts(self, stream: Stream) -> list[Stream]:
        """The other streams that may still be using the memory."""
        return [each for each in (self.writer, *self.readers) if each and each is not stream and each.busy]

    def forget_idle_readers(self) -> None:
        self.readers = tuple(each for each in self.readers if each.busy)

    def read_on(self, stream: Stream, device: Device) -> None:
        writer = self.writer
        if writer is stream or stream in self.readers:
            return
        if writer and writer.busy:
            device.follow(stream.queue, device.mark(writer.queue))
        self.readers += (stream,)

    def write_on(self, stream: Stream, device: Device) -> None:
        if self.writer is stream and not self.readers:
            return
        for other in self.conflicts(stream):
            device.follow(stream.queue, device.mark(other.queue))
        self.writer, self.readers = stream, ()


@dataclass(slots=True)
class Transfer:
    """A copy that may still be using pinned host memory. Without a mark, it ends when its stream does."""

    stream: Stream
    drains: int
    mark: object | None
