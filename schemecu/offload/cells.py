"""Variables that `set!` names."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING, NamedTuple

from schemecu.offload import ir, staged
from schemecu.offload.emitter import FALSE, exactness_of
from schemecu.offload.ir import Const, Scalar, Value, Var, is_boolean
from schemecu.offload.refusals import ChangingArray
from schemecu.offload.staged import Choice, leaves, options_of
from schemecu.offload.types import FLONUM
from schemecu.values.scalars import BOOL, S64

if TYPE_CHECKING:
    from schemecu.offload.builder import Builder


class _Token(NamedTuple):
    number: int


def _is_token(value: Value) -> bool:
    return isinstance(value, staged.Datum) and isinstance(value.value, _Token)


def _is_lasting(value: Value) -> bool:
    """Whether it is alike in all passes."""
    if isinstance(value, staged.Struct):
        return all(map(_is_lasting, value.fields))
    lasting = Scalar | ir.Buffer | staged.Datum | staged.Primitive | staged.RecordProcedure
    return isinstance(value, lasting) or (isinstance(value, staged.Closure) and value.captured)


class Cell(Value):
    """A variable that `set!` names. It has variables for each kind of value that it ever holds.

    A value that lasts for one pass only, as an array does, is kept aside, and a numbered token stands for it.
    """

    def __init__(self, emitter: Builder, name: str, initial: Value, place: Hashable) -> None:
        self._emitter = emitter
        self._place = place
        self.name = name
        self.loops = emitter.scope.loops
        self._aside: dict[Value, Value] = {}
        self._is_set_in_loop = False
        initial = self._with_tokens(initial)
        self._kinds = emitter.lessons.cells.setdefault(place, [])
        self._admit(initial)
        self._stores = [
            (Var(BOOL, f"{name}-is-{i}"), self._new_store(kind)) for i, kind in enumerate(self._kinds)
        ]
        cells = [leaf for _, store in self._stores for leaf in leaves(store)]
        self._exactness = {
            cell: Var(S64, ir.EXACTNESS)
            for cell in cells
            if place in emitter.lessons.widened and emitter.tracks(cell)
        }
        for _, store in self._stores:
            emitter.has_flonum_variable |= any(leaf.type is FLONUM for leaf in leaves(store))
            if not any(emitter.alike(store, value) for _, value in options_of(initial)):
                self._assign(store, staged.map_leaves(store, lambda leaf: Const(leaf.type, 0)))
        self.write(initial)

    def describe(self) -> str:
        return f"the variable {self.name}"

    def read(self) -> Value:
        def copy(cell: Scalar) -> Scalar:
            value = self._emitter.emit("copy", cell.type, cell, effect="reads")
            if cell in self._exactness:
                value.exactness = copy(self._exactness[cell])
            return value

        def held(store: Value) -> Value:
            # A #f that stands for "none yet" stays a constant, as it does in a loop's variable.
            if is_boolean(store) and len(self._stores) > 1 and self._place not in self._emitter.lessons.flags:
                return FALSE
            return self._aside[store] if _is_token(store) else staged.map_leaves(store, copy)

        stores = [each for each in self._stores if self._may_hold(each[1])] or self._stores[:1]
        if len(stores) == 1:
            return held(stores[0][1])
        return Choice(tuple((copy(flag), held(store)) for flag, store in stores))

    def _may_hold(self, store: Value) -> bool:
        scope = self._emitter.scope
        if not _is_token(store) and (not self._aside or self._is_set_in_loop or scope.loops > self.loops):
            return True
        return any(self._emitter.alike(store, each) for each in scope.latest.get(self, ()))

    def _with_tokens(self, value: Value) -> Value:
        def kept(option: Value) -> Value:
            if _is_lasting(option):
                return option
            builder, rules = self._emitter, self._emitter.unit.rules
            if builder.scope.loops > self.loops or not rules.assigns_anything:
                message = (
                    f"{self.name} is assigned with set!, so on the device it cannot hold {option.describe()}"
                )
                hint = "bind that with let, or pass it as an argument of a loop"
                if not (option.is_code or rules.has_lists):
                    raise builder.refusal(message, hint)
                raise builder.unit.beyond_thread(
                    builder, "assign", builder.refusal(message, hint, ChangingArray)
                )
            token = staged.Datum(_Token(len(self._aside)))
            self._aside[token] = option
            return token

        if isinstance(value, Choice):
            return Choice(tuple((flag, kept(option)) for flag, option in value.options))
        return kept(value)

    def write(self, value: Value) -> None:
        value = self._with_tokens(value)
        self._refuse_if_reused(value)
        self._is_set_in_loop |= self._emitter.scope.loops > self.loops
        self._emitter.scope.latest[self] = tuple(option for _, option in options_of(value))
        self._emitter.lessons.changed |= self._admit(value)
        for flag, store in self._stores:
            chosen, option = next(
                (each for each in options_of(value) if self._emitter.alike(store, each[1])), (FALSE, None)
            )
            if option is not None:
                self._assign(store, option)
            if len(self._stores) > 1:
                self._assign(flag, chosen)

    def _assign(self, store: Value, value: Value) -> None:
        emitter = self._emitter
        for cell, leaf in zip(leaves(store), leaves(value), strict=True):
            assert isinstance(cell, Var)
            emitter.scope.body.append(ir.Assign(emitter.position, cell, emitter.widen(leaf, cell.type)))
            emitter.note_exactness(self._place, cell, leaf)
            if cell in self._exactness:
                emitter.scope.body.append(
                    ir.Assign(emitter.position, self._exactness[cell], exactness_of(leaf))
                )

    def _new_store(self, kind: Value) -> Value:
        names = iter(staged.leaf_names(self.name, kind))
        return staged.map_leaves(kind, lambda leaf: Var(leaf.type, next(names)))

    def _admit(self, value: Value) -> bool:
        """Makes room for a value in the passes to come, and says whether there was none."""
        grown, flags = False, self._emitter.lessons.flags
        for _, option in options_of(value):
            if is_boolean(option) and option != FALSE and self._place not in flags:
                flags.add(self._place)
                grown = True
            index = next((i for i, kind in enumerate(self._kinds) if self._emitter.alike(kind, option)), None)
            if index is None:
                self._kinds.append(option)
                grown = True
                continue
            old = [leaf.type for leaf in leaves(self._kinds[index])]
            signed = self._emitter.lessons.signed.setdefault((self._place, index), set())
            new = self._emitter.widened(old, option, signed)
            self._kinds[index] = staged.with_leaves(option, [Var(type_) for type_ in new])
            grown |= new != old
        return grown

    def _refuse_if_reused(self, value: Value) -> None:
        for _, option in options_of(value):
            for part in option.fields if isinstance(option, staged.Struct) else ():
                self._refuse_if_reused(part)
            if isinstance(option, ir.Buffer) and min(option.loops, self._emitter.scope.loops) > self.loops:
                raise self._emitter.refusal(
                    f"{self.name} would keep {option.describe()}, whose memory the next turn takes over",
                    hint="make both vectors before the loop, and swap them",
                )
