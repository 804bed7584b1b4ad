"""A kernel whose body is a string of CUDA-C: the signature is written around it."""

from __future__ import annotations

from schemecu.caches import Cache
from schemecu.device import current
from schemecu.device.protocol import Function
from schemecu.device.runtime import Runtime
from schemecu.launch.c_names import c_name, may_be_macro, renaming_hint
from schemecu.launch.signature import Declaration, Parameter
from schemecu.launch.sources import folder_of
from schemecu.toolchain.diagnostics import CompileError
from schemecu.toolchain.source import Source, line_directive, located
from schemecu.values.data import String
from schemecu.values.errors import SchemeError
from schemecu.values.position import Position

_unchanging: Cache[tuple[Runtime, Source], Function] = Cache()


class CudaBody:
    def __init__(self, text: String, position: Position) -> None:
        self._text = text
        self._position = position
        self._source = ""

    def bind(self, declaration: Declaration) -> Function:
        name, parameters = declaration.name, declaration.parameters
        prelude, options = declaration.prelude, declaration.options
        # The suffix keeps a kernel named `max` or `main` apart from C's own.
        entry = f"{c_name(name).strip('_')}_kernel"
        entry = f"k{entry}" if entry[0].isdigit() else entry
        # A parameter hides a macro of its name, as it would any other outer definition.
        names, context = [c_name(each.name) for each in parameters], " ".join((prelude, *options))
        hiding = "".join(f"#undef {each}\n" for each in names if may_be_macro(each, context))
        headers = dict.fromkeys(each.type.cuda_header for each in parameters if each.type)
        includes = "".join(f"#include <{each}>\n" for each in headers if each)
        self._source = (
            f"{includes}{prelude}{hiding}{line_directive(self._position.file, self._position.line)}"
            f'extern "C" __global__ void {entry}({self._declarations(name, parameters)}) {{\n'
            f"{located(self._text.text, self._text.origin, f'<{name}>')}}}\n"
        )
        source = Source(f"kernel {name}", self._source, (entry,), options, folder_of(self._position))
        try:
            function = _load(current.runtime(), source)
        except CompileError as error:
            error.hint = error.hint or renaming_hint([each.name for each in parameters], self._text.text)
            raise
        function.name, function.lines = name, frozenset([(self._position.file, self._position.line)])
        return function

    def source(self) -> str:
        return self._source

    def _declarations(self, kernel: str, parameters: tuple[Parameter, ...]) -> str:
        declared: dict[str, Parameter] = {}
        for parameter in parameters:
            other = declared.setdefault(c_name(parameter.name), parameter)
            if other is not parameter:
                raise SchemeError(
                    f"{kernel}: parameters {other.name} and {parameter.name} are both "
                    f"{c_name(other.name)} in C",
                    hint="rename one",
                    position=self._position,
                )
        return ", ".join(parameter.in_c(name) for name, parameter in declared.items())


def _load(runtime: Runtime, source: Source) -> Function:
    """A `cuda-lambda` in a loop is defined again and again.

    With no header to change and no variable of its own, it is the same kernel each time.
    """
    if function := _unchanging.get((runtime, source)):
        return function
    module = runtime.load(source)
    function = module.functions[source.entries[0]]
    if not module.variables() and not any("include" in each for each in (source.text, *source.options)):
        _unchanging[runtime, source] = function
    return function
