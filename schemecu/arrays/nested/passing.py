"""What passes from one level of a recursion to another: the arguments of many calls, and their results."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

from schemecu.arrays.nested import columns, storage, thread_code, windows
from schemecu.arrays.nested.columns import Column
from schemecu.arrays.nested.kinds import ArrayKind, Kind, join_kinds
from schemecu.arrays.nested.tasks import Lanes, Request
from schemecu.arrays.nested.values import Bundle, Leaf, Lifted, Parts, TreeNode, taken_apart
from schemecu.offload.types import StructType, type_of_host
from schemecu.values.records import RecordType
from schemecu.values.scalars import S64

# Each part of a value is a column of its own, so one that grows with the recursion has to be stopped early.
_MOST_BUNDLES = 24


def _is_linked(value: Lifted, outer: tuple[object, ...] = ()) -> bool:
    """Whether some record in it holds another of its own type."""
    if type(value) is not Bundle:
        return False
    is_record = isinstance(value.tag, RecordType)
    return (is_record and value.tag in outer) or any(
        _is_linked(each, (*outer, value.tag)) for each in value.fields
    )


def taken(values: Sequence[Lifted], lanes: Lanes) -> Parts:
    """Some values that are to pass, taken apart."""
    parts = taken_apart(values)
    bundles = sum(type(node) is TreeNode and node.kind is Bundle for node in parts.nodes)
    if bundles > _MOST_BUNDLES or any(map(_is_linked, values)):
        raise lanes.refusal(
            "the recursion builds linked data, and the device has no heap",
            "keep the nodes in an array of records, and link them by their indices",
        )
    return parts


def _family(kind: Kind) -> Hashable:
    """Kinds of one family can share a column without changing what any operation means."""
    if isinstance(kind, ArrayKind):
        return kind.rank, _family(kind.element)
    if isinstance(kind, StructType):
        return kind.record_type, *map(_family, kind.fields)
    return S64 if kind.is_integer and kind.tag != "u64" else kind


def sort_of(leaf: Leaf) -> Hashable:
    """Leaves of one sort can be joined."""
    if type(leaf) is Column:
        return _family(leaf.kind)
    assert not isinstance(leaf, Column)
    type_ = type_of_host(leaf.value)
    return (id(leaf.value),) if type_ is None else _family(type_)


def _is_same_for_all(first: Leaf, second: Leaf) -> bool:
    if isinstance(first, Column) or isinstance(second, Column):
        return first is second and isinstance(first, Column) and first.count is None
    # A #f that stands for "none yet" has to stay a constant, so that a test of it is decided.
    return first is second or (first.value is None and second.value is None)


def joined(leaves: Sequence[Leaf], requests: Sequence[Request]) -> Leaf:
    """One argument of several calls, in the lanes of them all."""
    first = leaves[0]
    if all(_is_same_for_all(first, leaf) for leaf in leaves):
        leaves = leaves[:1]
    if len(leaves) == 1:
        return (type(first) is Column and not first.is_stored and windows.as_windows(first)) or first
    if not isinstance(first, Column) and type_of_host(first.value) is None:
        return first
    parts = [
        thread_code.as_column(request.lanes, leaf) for request, leaf in zip(requests, leaves, strict=True)
    ]
    counts = [request.lanes.count for request in requests]
    if not all(part.is_stored and part.count is not None for part in parts) and (
        runs := windows.joined(parts, counts)
    ):
        return runs
    if all(part.shared and part.is_selection and part.operands[0] is parts[0].operands[0] for part in parts):
        indices = columns.concatenate(S64, [part.operands[1] for part in parts], counts)
        return columns.select(parts[0].operands[0], indices, repeats=True)
    kind: Any = parts[0].kind
    for part in parts:
        kind = join_kinds(kind, part.kind)
    return columns.concatenate(kind, parts, counts)


def _is_copies(column: Column) -> bool:
    """Whether storing it would copy a few arrays for many lanes, as where each picks one of two tables."""
    if column.is_stored or column.pending or column.keep or column.is_rows or not column.count:
        return False
    is_view = isinstance(column.kind, ArrayKind) and column.cost <= columns.CHEAP
    return is_view and storage.size_if_repeated(column) is not None


def settled(leaf: Leaf) -> Leaf:
    """Stores what passes between levels, so that each has the same kernels and keeps nothing of the last."""
    if type(leaf) is not Column:
        return leaf
    if not leaf.shared and _is_copies(leaf):
        leaf = columns.select(leaf, Column(columns.LANE, S64, leaf.count), repeats=True)
    for column in leaf.operands if leaf.shared else (leaf,):
        if not _is_copies(column):
            storage.store(column)
    return leaf
