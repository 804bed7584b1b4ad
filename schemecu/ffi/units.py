"""Decides which C forms are compiled together, and when.

All the forms of a file or library are one unit, compiled when one of its functions is first called. At
the REPL forms gather until a call; a function that comes later gets a new unit, which repeats the
declarations.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Protocol

from schemecu.ffi import callbacks
from schemecu.ffi.compatible_forms import compatible_part, is_cuda, load_as_cpp, plain_c_part, without_repeats
from schemecu.ffi.forms import Declare, Define, Form, Initialize, Lambda, parse_form
from schemecu.ffi.loading import UndefinedSymbol, Unit, mentions
from schemecu.ffi.notation import TypeNames
from schemecu.ffi.safe_points import notice
from schemecu.ffi.sites import Site
from schemecu.toolchain.diagnostics import CompileError
from schemecu.values.atoms import UNSPECIFIED
from schemecu.values.errors import SchemeError
from schemecu.values.position import Position


class Gathered(Protocol):
    """What `gather` has collected from a file or, if it is not `complete`, from a top level so far."""

    entries: list[tuple[Any, Position]]
    complete: bool
    look_ahead: Callable[[], None] | None
    state: Any


_files: list[CFile] = []
# For the device: the form of each c-lambda's procedure, and what gives the other forms of its file.
c_lambdas: dict[Callable[..., Any], tuple[Lambda, Callable[[], list[Form]]]] = {}


def c_file_of(gathered: Gathered) -> CFile:
    if gathered.state is None:
        gathered.state = CFile(gathered)
        _files.append(gathered.state)
    found: CFile = gathered.state
    return found


def _copy(error: SchemeError) -> SchemeError:
    """An error to raise again, without the frames that it went through before."""
    return SchemeError(
        error.message, *error.irritants, kind=error.kind, hint=error.hint, position=error.position
    )


class CFile:
    """The C forms of a file or a top level."""

    def __init__(self, gathered: Gathered) -> None:
        self._gathered = gathered
        self._types = TypeNames()
        self._parsed: dict[int, Form | SchemeError] = {}
        self._procedures: dict[int, Callable[..., Any]] = {}
        self._units: list[Unit] = []
        # What the REPL leaves out of later units. A c-lambda among them is tried again when it is called.
        self._set_aside: set[Form] = set()
        self._building = False

    def evaluate(self, index: int, procedure: Any = None) -> object:
        """The value of the form at `index`. A `c-define` comes with its procedure."""
        if made := self._procedures.get(index):
            return made
        self._parse()
        form = self._parsed[index]
        if isinstance(form, SchemeError):
            raise _copy(form)
        if isinstance(form, Lambda):
            made = self._procedures[index] = self._procedure_for(form)
            return made
        if isinstance(form, Define):
            form.callback.procedure = procedure
            callbacks.c_functions[procedure] = form.signature, lambda: self.address_of(form)
        elif isinstance(form, Initialize) and self._gathered.complete and self._can_start_now():
            self.address_of(form)
        return UNSPECIFIED

    def address_of(self, form: Form) -> int:
        """The address of a form's C function, in a unit that is ready to be called."""
        loaded = (unit for unit in reversed(self._units) if form in unit.addresses)
        unit = next(loaded, None) or self._load(form)
        unit.initialise()
        return unit.addresses[form]

    def _parse(self) -> None:
        entries = self._gathered.entries
        fresh = range(len(self._parsed), len(entries))
        # In a file, a type can be used above its definition.
        types_first = sorted(fresh, key=lambda index: entries[index][0].car.name != "c-define-type")
        for index in types_first if self._gathered.complete else fresh:
            try:
                self._parsed[index] = parse_form(*entries[index], self._types)
            except SchemeError as error:
                error.position = entries[index][1]
                self._parsed[index] = _copy(error)

    def _forms(self) -> list[Form]:
        self._parse()
        return [form for _, form in sorted(self._parsed.items()) if isinstance(form, Form)]

    def _can_start_now(self) -> bool:
        """Whether initialisers can run before the first call: they may call back, or need the GPU."""
        forms = self._forms()
        is_defined = all(form.callback.procedure for form in forms if isinstance(form, Define))
        return is_defined and not any(map(is_cuda, forms))

    def _procedure_for(self, form: Lambda) -> Callable[..., Any]:
        site = Site(form.name, form.signature, lambda: self.address_of(form), form.position)
        if not form.cuda:
            c_lambdas[made := site.procedure()] = form, self._forms
            return made
        from schemecu.ffi.cuda_host import cuda_procedure

        return cuda_procedure(site)

    def _load(self, wanted: Form) -> Unit:
        if self._gathered.look_ahead:
            self._gathered.look_ahead()
        self._set_aside.discard(wanted)
        loaded = {form for unit in self._units for form in unit.forms}
        forms = [form for form in self._forms() if form not in self._set_aside]
        forms = [form for form in forms if not isinstance(form, Lambda) or form not in loaded]
        self._building = True
        try:
            if self._gathered.complete:
                unit = self._load_from_file(forms, wanted)
            else:
                unit = self._load_from_repl(without_repeats(forms, wanted), wanted)
        finally:
            self._building = False
        if any(isinstance(form, Declare) and form in loaded for form in unit.forms):
            notice("note: this starts a new C unit, in which the C variables declared earlier start afresh")
        self._units.append(unit)
        return unit

    def _load_from_file(self, forms: list[Form], wanted: Form) -> Unit:
        if not any(map(is_cuda, forms)):
            return Unit(forms, False, _find_exporter)
        if not _device_is_cuda() or (self._units and not is_cuda(wanted)):
            return Unit(plain_c_part(forms, wanted), False, _find_exporter)
        unit = load_as_cpp(forms, lambda part: Unit(part, True, _find_exporter))
        if wanted in unit.forms:
            return unit
        self._units.append(unit)
        return Unit(plain_c_part(forms, wanted), False, _find_exporter)

    def _load_from_repl(self, forms: list[Form], wanted: Form) -> Unit:
        """Sets aside what is at fault. The error is raised unless it is only that of another c-lambda."""
        cuda = any(map(is_cuda, forms)) and _device_is_cuda()
        forms = [form for form in forms if cuda or not is_cuda(form)]
        while True:
            try:
                return Unit(forms, cuda, _find_exporter)
            except UndefinedSymbol as error:
                failures: dict[Form, CompileError] = {
                    form: error for form in error.users if isinstance(form, Lambda)
                }
                kept = [form for form in forms if form not in failures]
                unexplained: CompileError = error
            except CompileError as error:
                kept, failures = compatible_part(forms, cuda)
                unexplained = error
            self._set_aside.update(form for form in forms if form not in kept)
            for form, failure in failures.items():
                if not isinstance(form, Lambda):
                    advice = "the form has been dropped, so enter it again once it is mended"
                    failure.hint = f"{failure.hint}; {advice}" if failure.hint else advice
                    raise failure
            if wanted in failures or len(kept) == len(forms):
                raise failures.get(wanted, unexplained)
            forms = kept

    def exporter_of(self, symbol: str) -> Unit | None:
        if self._building or not self._gathered.complete:
            return next((unit for unit in reversed(self._units) if unit.exports(symbol)), None)
        defining = [
            form for form in self._forms() if isinstance(form, Declare | Define) and mentions(form, symbol)
        ]
        if defining and not self._units:
            self._load(defining[0])
        if self._units and self._units[0].exports(symbol):
            self._units[0].initialise()
            return self._units[0]
        return None


def _find_exporter(symbol: str) -> Unit | None:
    return next(filter(None, (file.exporter_of(symbol) for file in _files)), None)


def _device_is_cuda() -> bool:
    from schemecu.device.current import runtime

    return runtime().device.kind == "cuda"
