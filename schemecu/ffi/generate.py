"""Writes the C of a unit.

The declarations and `c-define`s come first, in their order, then the initialisers and the `c-lambda`s.
The user's text keeps its own file and lines. What is generated for a form is put in a file that does not
exist, named by `generated_file`, so that an error there can be moved to the form.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from schemecu.ffi import narrowing, results
from schemecu.ffi.c_types import LentVector, Void
from schemecu.ffi.callbacks import FunctionPointer
from schemecu.ffi.foreign import ByValue, ForeignType
from schemecu.ffi.forms import Declare, Define, Form, Initialize, Lambda, crossings
from schemecu.ffi.signatures import Signature
from schemecu.toolchain.source import line_directive, located
from schemecu.values.data import String

# A form, or a function type with the direction in which its values go (true for C).
Entry = Form | tuple[FunctionPointer, bool]


def generated_file(index: int) -> str:
    return f"schemecu-form-{index}"


@dataclass
class UnitText:
    """Each C name in `entries` has its address at the same place in the unit's table."""

    forms: Sequence[Form]
    cuda: bool
    entries: dict[Entry, str] = field(default_factory=dict)
    _parts: list[str] = field(default_factory=list)
    _releases: set[str] = field(default_factory=set)
    _here: str = ""

    def __post_init__(self) -> None:
        self._add(f'#include "{"cuda_glue.h" if self.cuda else "glue.h"}"')
        defines = [form for form in self.forms if isinstance(form, Define)]
        # Gambit's compiler lets C call one of these above its definition.
        for form in self._each(Define):
            if isinstance(form, Define) and not self.cuda and _needs_no_declarations(form):
                self._add(f"{form.scope} {form.signature.declaration(form.c_name)};")
        for form in self._each(Declare, Define):
            if isinstance(form, Define):
                self._releasers(form)
                declaration = f"{form.scope} {form.signature.declaration(form.c_name)}"
                self._calling_scheme(declaration, form.signature, f"___first_key + {defines.index(form)}")
                self.entries[form] = form.c_name
            elif isinstance(form, Declare):
                self._users(form, form.code)
        # A C `return` would lose the result.
        self._add("#undef ___AT_END", '#pragma GCC diagnostic error "-Wreturn-type"')
        for form in self._each(Initialize, Lambda, Define):
            self._releasers(form)
            self._function_types(form)
            if isinstance(form, Initialize):
                self._open(form, "___catching")
                self._users(form, form.code)
                self._add("}")
            elif isinstance(form, Lambda):
                self._lambda(form)

    def text(self, instance: int) -> str:
        table = "".join(f"  (void *){name},\n" for name in self.entries.values())
        return (
            f"{''.join(self._parts)}{line_directive('schemecu-table', 1)}"
            f"static void *const ___entries[] = {{\n{table}  0\n}};\n"
            "___EXPORT const ___unit ___this_unit = "
            f"{{&___scheme, &___first_key, ___entries, {len(self.entries)}, {instance}}};\n"
        )

    def _each(self, *kinds: type[Form]) -> Iterator[Form]:
        for index, form in enumerate(self.forms):
            if isinstance(form, kinds):
                self._here = line_directive(generated_file(index), 1)
                self._parts.append(self._here)
                yield form

    def _add(self, *lines: str) -> None:
        self._parts += [f"{line}\n" for line in lines]

    def _users(self, form: Form, code: String) -> None:
        # The empty line ends a last line that has a backslash.
        self._parts += [located(code.text, code.origin, f"<C code at {form.position}>"), "\n", self._here]

    def _open(self, entry: Entry, guard: str) -> None:
        """Starts a function that Scheme calls. In C++ it is called through the template `guard`."""
        name = f"___code_{len(self.entries)}"
        self.entries[entry] = f"(___code *){guard}<{name}>" if self.cuda else name
        self._add(f"static void {name}(___value *___values) {{")

    def _releasers(self, form: Form) -> None:
        for each, to_c in crossings(form):
            if (
                isinstance(each, ForeignType)
                and each.release
                and not to_c
                and each.release not in self._releases
            ):
                self._releases.add(each.release)
                self._add(
                    f"static void {each.release_code}(___value *___values) {{",
                    f"  ___values[0].___integer = ___STATUS_OF({each.release}(___values[1].___address));",
                    "}",
                )

    def _function_types(self, form: Form) -> None:
        for each, to_c in crossings(form):
            if not isinstance(each, FunctionPointer) or (each, to_c) in self.entries:
                continue
            signature = each.signature
            if to_c:
                name = self.entries[each, to_c] = f"___callback_{len(self.entries)}"
                self._calling_scheme(
                    f"static {signature.declaration(name)}", signature, "___scheme->___thunk_key()"
                )
            else:
                self._open((each, to_c), "___catching")
                function = each.read(f"___values[{len(signature.parameters) + 1}]")
                call = f"({function})({', '.join(self._arguments(signature))})"
                self._add(*results.returning(signature.result, call))
                self._close(signature)

    def _calling_scheme(self, declaration: str, signature: Signature, key: str) -> None:
        count, result = len(signature.parameters), signature.result
        has_result = not isinstance(result, Void)
        give_up = "return ___zero;" if has_result else "return;"
        self._add(
            f"{declaration} {{",
            f"  static {result.spelling} ___zero;" if has_result else "",
            f"  if (!___scheme->___may_call_back()) {give_up}",
            f"  ___value ___values[{count + 1}] = {{}};",
            *(
                f"  {each.write(f'___values[{place}]', f'___arg{place}')}"
                for place, each in enumerate(signature.parameters, 1)
            ),
            f"  if (!___scheme->___call_back({key}, ___values, {count})) {give_up}",
            f"  return {result.read('___values[0]')};" if has_result else "",
            "}",
        )

    def _arguments(self, signature: Signature) -> list[str]:
        """Declares `___arg1` and the rest, and gives their names."""
        for place, each in enumerate(signature.parameters, 1):
            slot, name = f"___values[{place}]", f"___arg{place}"
            if isinstance(each, ForeignType | FunctionPointer):
                self._add(f"  void *{name}_voidstar = {slot}.___address;")
            if isinstance(each, ByValue):
                # As in Gambit, this is the foreign object's own copy, so its fields can be set.
                self._add(f"#define {name} {each.read(slot)}")
            else:
                self._add(f"  {each.spelling} {name} = {each.read(slot)};")
        return [f"___arg{place}" for place in range(1, len(signature.parameters) + 1)]

    def _lambda(self, form: Lambda) -> None:
        signature = form.signature
        # A write to a const vector would reach neither the device's copy nor the arrays made of it.
        lends_const = any(isinstance(each, LentVector) and not each.writable for each in signature.parameters)
        if lends_const:
            self._add("#pragma GCC diagnostic push", "___KEEP_CONST")
        self._open(form, "___checking_cuda" if form.cuda else "___catching")
        self._arguments(signature)
        if form.cuda:
            slot = f"___values[{len(signature.parameters) + 1}]"
            self._add(f"  cudaStream_t ___stream = (cudaStream_t){slot}.___address;")
        if form.calls_by_name:
            before, call = narrowing.checked_call(len(self.entries), form.name, signature.parameters)
            self._add(*before, *results.returning(signature.result, call), "#pragma GCC diagnostic pop")
        else:
            self._body(form)
        self._close(signature)
        if lends_const:
            self._add("#pragma GCC diagnostic pop")

    def _body(self, form: Lambda) -> None:
        before, after = results.around_body(form.signature.result, form.code.text)
        self._add(*before)
        self._users(form, form.code)
        self._add(*after)

    def _close(self, signature: Signature) -> None:
        by_value = [
            f"___arg{place}"
            for place, each in enumerate(signature.parameters, 1)
            if isinstance(each, ByValue)
        ]
        macros = ["___return", "___result", "___result_voidstar", "___AT_END", *by_value]
        self._add("}", *(f"#undef {name}" for name in macros))


def _needs_no_declarations(form: Define) -> bool:
    is_foreign = any(isinstance(each, ForeignType) for each, _ in crossings(form))
    return form.scope in ("", "static") and not is_foreign
