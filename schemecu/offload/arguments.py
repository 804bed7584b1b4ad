"""What a unit's kernel takes: as C declares it, as the launcher sees it, and as Python computes it."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from schemecu.device import current
from schemecu.device.overlaps import overlap
from schemecu.launch.plain_vectors import RATIO, Converted
from schemecu.launch.signature import Parameter
from schemecu.offload import ir
from schemecu.offload.failures import MOST_OUTPUTS, STATUS_PARAMETER, failures_of
from schemecu.offload.ir import Buffer, Value, Var
from schemecu.offload.output import output_of
from schemecu.offload.plain_vectors import PlainBuffer
from schemecu.offload.render.expressions import Expression
from schemecu.offload.render.functions import Rendering
from schemecu.offload.render.names import Names
from schemecu.offload.types import FLONUM
from schemecu.values.errors import SchemeError
from schemecu.values.numeric_vectors import NumericVector
from schemecu.values.scalars import F64

if TYPE_CHECKING:
    from schemecu.offload.unit import Unit


@dataclass(frozen=True)
class Argument:
    """`spelling` is a Python expression over the inputs i0, i1 and so on."""

    value: Var | Buffer
    parameter: Parameter
    spelling: str

    @property
    def is_given(self) -> bool:
        """Whether it is a numeric vector that is one of the inputs, and not one made for the launch."""
        return isinstance(self.value, Buffer) and self.spelling[0] == "i"


def _original(vector: NumericVector, written: Sequence[NumericVector]) -> NumericVector:
    """A copy, if the launch writes the vector under any name."""
    if not any(overlap(vector, each) for each in written):
        return vector
    runtime = current.runtime()
    if runtime.recording:
        raise SchemeError(
            "cuda-graph: a launch reads an inner array after writing its vector, which takes a copy",
            hint="a graph replays no copies; read the array before the write, or write to another vector",
        )
    return runtime.memory.snapshot(vector)


def _refuse_failed(vector: NumericVector) -> None:
    """To the launcher an `inout` vector is a written one, and a write ends a failure."""
    if not current.runtime().recording:
        vector.refuse_if_failed()


class Arguments:
    """The inputs that some renderings of a unit use, and then the status if any of them can fail.

    With `all_declared`, a vector that was declared with a mode is passed even if it is not used.
    """

    def __init__(self, unit: Unit, renderings: Sequence[Rendering], all_declared: bool = False) -> None:
        self._unit = unit
        usages = [usage for rendering in renderings for usage in rendering.usages.values()]
        self._used = {each for usage in usages for each in (*usage.counts, *usage.buffers)}
        self.written = {each for usage in usages for each in usage.written}
        self.read = {each for usage in usages for each in usage.read}
        self.can_fail = any(usage.checks for usage in usages)
        self.mismatch = unit.mismatch
        self.sites: list[ir.Site] = []
        self.names = Names()
        for name in unit.functions:
            self.names.fresh(name)
        self.spelled: dict[Value, Expression] = {}
        self.listed: list[Argument] = []
        # Python statements to run before and after a launch.
        self.before: list[str] = []
        self.after: list[str] = []
        self._globals: dict[str, Any] = {"Converted": Converted, "original": _original, "overlap": overlap}
        for index, given in enumerate(unit.inputs):
            if isinstance(given.value, Var):
                self._add_scalar(given.value)
            elif (
                given.value in self._used
                or (all_declared and given.mode)
                or (isinstance(given.value, PlainBuffer) and given.value.tags in self._used)
            ):
                self._add_vector(index, given.value, given.mode)
        if unit.prints:
            self._globals["output"] = output_of(current.runtime())
            self.before.append("output.begin_launch()")
            self.after.insert(0, "output.end_launch()")
        self._add_originals()
        self._keep_apart()
        for length in unit.spelled:
            self._add_scalar(length)

    def _add(self, value: Var | Buffer, mode: str, spelling: str) -> None:
        type_ = value.element if isinstance(value, Buffer) else value.type
        self.spelled[value] = Expression(self.names.fresh(value.name), type_.c_name)
        is_updated = mode == "inout" and value in self.read
        parameter = Parameter(value.name, mode, F64 if type_ is FLONUM else type_, is_updated=is_updated)
        self.listed.append(Argument(value, parameter, spelling))

    def _add_scalar(self, variable: Var) -> None:
        if variable not in self._used or variable in self.spelled:
            return
        self._add(variable, "scalar", self._unit.spelled[variable])
        if variable in self._unit.loaded:
            storage, vector = self._unit.loaded[variable]
            self.listed[-1] = Argument(variable, Parameter(variable.name, "in", storage), vector)

    def _add_vector(self, index: int, buffer: Buffer, mode: str | None) -> None:
        if mode == "out" and buffer in self.read:
            # The body may read an element before writing it, so it gets the contents.
            mode = "inout"
        mode = mode or ("inout" if buffer in self.written else "in")
        if not isinstance(buffer, PlainBuffer):
            self._add(buffer, mode, f"i{index}")
            if self.listed[-1].parameter.is_updated:
                self._globals["refuse_failed"] = _refuse_failed
                self.before.append(f"if i{index}.residency.failure: refuse_failed(i{index})")
            return
        self._globals[buffer.element.tag] = buffer.element
        self.before.append(f"plain{index} = Converted(i{index}, {buffer.element.tag})")
        if RATIO in buffer.kinds:
            self.before.append(f"plain{index}.round_ratios()")
        self._add(buffer, mode, f"plain{index}.numbers")
        if buffer.tags in self._used:
            self._add(buffer.tags, mode, f"plain{index}.tags")
        if mode != "in":
            self.after.append(f"plain{index}.copy_back()")

    def _keep_apart(self) -> None:
        spellings = {each.value: each.spelling for each in self.listed if each.is_given}
        for number, ((first, second), refusal) in enumerate(self._unit.apart.items()):
            if first in spellings and second in spellings:
                self._globals[f"alias{number}"] = refusal
                test = f"overlap({spellings[first]}, {spellings[second]})"
                self.before.append(f"if {test}: raise alias{number}.with_traceback(None)")

    def _spell_written(self) -> str:
        return f"({''.join(f'{each.spelling}, ' for each in self.listed if each.value in self.written)})"

    def _add_originals(self) -> None:
        for index, given in enumerate(self._unit.inputs):
            original = self._unit.originals.get(given.value) if isinstance(given.value, Buffer) else None
            if original in self._used:
                self._add(original, "in", f"original(i{index}, {self._spell_written()})")

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return (*(each.parameter for each in self.listed), *[STATUS_PARAMETER] * self.can_fail)

    @property
    def spellings(self) -> list[str]:
        return [each.spelling for each in self.listed] + ["status"] * self.can_fail

    @property
    def inputs(self) -> list[str]:
        return [f"i{index}" for index in range(len(self._unit.inputs))]

    def globals(self) -> dict[str, Any]:
        """What the spellings and statements need. The code must have been rendered, to number its checks."""
        if not self.can_fail:
            return dict(self._globals)
        return self._globals | {"status": failures_of(current.runtime()).status(self.sites)}

    @property
    def outputs(self) -> list[str]:
        """The C names of the vectors that a launch could write."""
        outputs = [each.value for each in self.listed if each.parameter.mode in ("out", "inout")]
        return [self.spelled[each].text for each in outputs[:MOST_OUTPUTS]]

    def identifiers(self, prefix: str = "") -> list[str]:
        return [prefix + self.spelled[each.value].text for each in self.listed] + [
            f"{prefix}status"
        ] * self.can_fail

    def values(self, prefix: str) -> list[str]:
        """C expressions for the inputs, in a kernel that declares them with `as_launched`."""
        loaded = self._unit.loaded
        loads = [f"({self.spelled[each.value].type})*" * (each.value in loaded) for each in self.listed]
        loads += [""] * self.can_fail
        return [load + name for load, name in zip(loads, self.identifiers(prefix), strict=True)]

    def declarations(
        self, unaliased: Collection[Value], prefix: str = "", as_launched: bool = False
    ) -> list[str]:
        types = []
        for each in self.listed:
            type_ = self.spelled[each.value].type
            if isinstance(each.value, Buffer):
                constant = "" if each.value in self.written else "const "
                types.append(f"{constant}{type_} *{'__restrict__ ' * (each.value in unaliased)}")
            elif as_launched and each.value in self._unit.loaded:
                types.append(f"const {self._unit.loaded[each.value][0].c_name} *__restrict__ ")
            else:
                types.append(f"{type_} ")
        types += ["scm::Status "] * self.can_fail
        return [type_ + name for type_, name in zip(types, self.identifiers(prefix), strict=True)]
