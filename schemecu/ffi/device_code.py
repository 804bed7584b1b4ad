"""A `c-lambda` over numbers, as CUDA-C for the device.

Of the file's `c-declare` forms it takes the macros, and the declarations that its code leads to. Those go
into a namespace of their own, marked `__device__`. Headers are left out: the device has C's math built in.
"""

from __future__ import annotations

import re
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

from schemecu.ffi import results
from schemecu.ffi.c_types import Bool, CType, Integer, Real
from schemecu.ffi.forms import Declare, Form, Lambda
from schemecu.toolchain.declarations import Declaration, split, tokenize
from schemecu.toolchain.source import line_directive, located
from schemecu.traversal import reachable
from schemecu.values.errors import SchemeError
from schemecu.values.scalars import BOOL, F32, F64, ScalarType

_INCLUDE = re.compile(r"\s*#\s*(include|pragma)")
_MACRO = re.compile(r"\s*#\s*define\s+(\w+)")
# The CPU device would find these in the host's library.
_STATEFUL = re.compile(r"s?rand(om)?|[a-z]rand48|time|clock(64)?|getchar")
_PRINTING = re.compile(r"v?f?printf|f?puts|f?putc|putchar")
_INTEGER_TYPE = re.compile(r"\b(char|short|int|long|unsigned|\w+_t)\b")
_MEASURING = ("sizeof", "alignof", "_Alignof", "__alignof__", "typeof", "__typeof__")
_NARROWER = re.compile(r"'.*|[<>=!]=|[<>!?|&]|true|false")
_TYPE_WORDS = frozenset(["typedef", "using", "struct", "union", "enum", "class"])


@dataclass(frozen=True)
class DeviceCode:
    """`text` defines `function`, and two tests of its arguments.

    For an integer result, `function_fits` says whether that does. If the call `may_narrow`, `function_takes`
    says whether the parameters of the C function that it names can hold the arguments.
    """

    name: str
    parameters: tuple[ScalarType, ...]
    result: ScalarType
    function: str
    text: str
    may_narrow: bool


def _scalar(type_: CType, notation: str) -> ScalarType:
    if isinstance(type_, Integer):
        return type_.scalar
    if isinstance(type_, Real):
        return F32 if type_.spelling in ("float", "___F32") else F64
    if isinstance(type_, Bool):
        return BOOL
    raise SchemeError(
        f"a c-lambda with the type {notation}", hint="it may take and give numbers and booleans"
    )


def _names(declaration: Declaration) -> set[str]:
    """What it declares, or a few words more."""
    outline = declaration.outline
    if declaration.is_function:
        return {outline[outline.index("(") - 1]}
    names = {word for word, after in pairwise(outline) if after in "=[,;{"}
    return {
        word for word in names | (declaration.words if "enum" in outline else set()) if word.isidentifier()
    }


def _is_variable(declaration: Declaration) -> bool:
    outline = declaration.outline
    is_type = "typedef" in outline or (outline[0] in _TYPE_WORDS and outline[-2:] == ["{", ";"])
    return not declaration.is_function and not is_type and outline[0] != "using"


def _refuse_differences(words: Sequence[str], in_function: bool = True) -> None:
    """A call on the device must be a function of its arguments alone, and the host's function."""
    statics = (words[at + 1 : at + 3] for at, word in enumerate(words) if word == "static")
    if in_function and any("const" not in each for each in statics):
        raise SchemeError("a c-lambda whose C has a static variable", hint="make it const, or an argument")
    for word, after in pairwise(words):
        if after == "(" and _STATEFUL.fullmatch(word):
            raise SchemeError(f"a c-lambda that calls {word}", hint="for random numbers use random-at")
        if after == "(" and _PRINTING.fullmatch(word):
            raise SchemeError(f"a c-lambda that calls {word}", hint="return the value, and display it")
        if (word, after) == ("long", "double"):
            raise SchemeError(
                "a c-lambda whose C has a long double", hint="a GPU has nothing wider than double"
            )


def _refuse_other_meanings(text: str) -> None:
    """The device compiles C as C++. There `'a'` is a char, a test is a bool, and `auto` is no int."""
    tokens, directives = tokenize(text)
    macros = {
        macro[1]: [token.text for token in tokenize(each.text[macro.end() :])[0]]
        for each in directives
        if (macro := _MACRO.match(each.text))
    }
    measuring = set(_MEASURING)
    while more := {name for name, words in macros.items() if measuring.intersection(words)} - measuring:
        measuring |= more
    texts = [[token.text for token in tokens]]
    texts += [macros[name] for name in _reached(texts[0], macros) if name in macros]
    for words in texts:
        _refuse_differences(words, in_function=False)
        if "auto" in words:
            raise SchemeError("a c-lambda whose C has auto", hint="name the variable's type")
        for at, word in enumerate(words):
            operand = _reached(_operand(words[at + 1 :]), macros) if word in measuring else ()
            if any(map(_NARROWER.fullmatch, operand)):
                message = f"a c-lambda that gives {word} an expression of another type in C++"
                raise SchemeError(message, hint="give it the name of a type or of a variable")


def _operand(words: Sequence[str]) -> Sequence[str]:
    """The first word, or all to the end of the parentheses that it opens."""
    depths = accumulate((word == "(") - (word == ")") for word in words)
    return words[: next((at + 1 for at, depth in enumerate(depths) if depth <= 0), len(words))]


def _reached(words: Iterable[str], macros: Mapping[str, list[str]]) -> set[str]:
    """With the words of the macros among them."""
    return reachable(words, lambda word: macros.get(word, ()))


def _needed(declarations: list[Declaration], words: set[str]) -> list[Declaration]:
    defined = {name for each in declarations if each.outline[-1] == "{" for name in _names(each)}
    # A function that is only declared may be one that the device has.
    left = [each for each in declarations if not each.is_function or _names(each) & defined]
    needed: list[Declaration] = []
    while found := [each for each in left if each not in needed and _names(each) & words]:
        needed += found
        words = words.union(*(each.words for each in found))
    for each in needed:
        if _is_variable(each) and not {"const", "constexpr"}.intersection(each.outline):
            message = f"a c-lambda that uses the C variable {min(_names(each))}"
            raise SchemeError(message, hint="make the variable const, or pass its value as an argument")
        texts = [token.text for token in each.tokens]
        _refuse_differences(texts[texts.index("{") :] if "{" in texts else ())
    return needed


def _declarations(forms: Sequence[Form]) -> str:
    """The text of the `c-declare` forms, less those that a later one replaces, as it may at the REPL."""
    texts: list[str] = []
    defined: set[str] = set()
    for form in reversed([each for each in forms if isinstance(each, Declare)]):
        declarations = split(tokenize(form.code.text)[0], ())
        names = {
            name for x in declarations if {"{", "="} & set(x.outline) for name in _names(x) - _TYPE_WORDS
        }
        if defined.isdisjoint(names):
            defined |= names
            texts.insert(0, located(form.code.text, form.code.origin, f"<C code at {form.position}>"))
    return "".join(texts)


def _declared(text: str, code: str) -> Iterator[str]:
    """The directives and the declarations that some code needs, each on its own line still."""
    tokens, directives = tokenize(text)
    kept = [each for each in directives if not _INCLUDE.match(each.text)]
    words = set(re.findall(r"\w+", code))
    macros = {macro[1]: re.findall(r"\w+", x.text) for x in kept if (macro := _MACRO.match(x.text))}
    declarations = [each for each in split(tokens, ()) if each.outline]
    while True:
        needed = _needed(declarations, words)
        more = words.union(*(each.words for each in needed), *(macros.get(word, ()) for word in words))
        if more == words:
            break
        words = more
    pieces = [(each.start, each.end, "") for each in kept]
    for each in needed:
        start = each.tokens[0].start
        is_plain = (each.is_function or _is_variable(each)) and "__device__" not in each.words
        pieces.append((start, each.tokens[-1].end, "__device__ " * is_plain))
    done = 0
    for start, end, mark in sorted(pieces):
        if start >= done:
            yield "\n" * text.count("\n", done, start) + mark + text[start:end]
            done = end


def _macros(text: str) -> list[str]:
    return re.findall(f"(?m)^{_MACRO.pattern}", text)


def device_code(form: Lambda, forms: Sequence[Form]) -> DeviceCode:
    """Raises an error, whose message says what the form is, if the device cannot have it."""
    signature, code = form.signature, form.code.text
    result, *parameters = map(_scalar, (signature.result, *signature.parameters), signature.notations)
    _refuse_differences(
        [form.name, "("] if form.calls_by_name else [token.text for token in tokenize(code)[0]]
    )
    if "___AT_END" in code:
        raise SchemeError("a c-lambda with ___AT_END", hint="the device has nothing to clean up")
    declared = "".join(_declared(_declarations(forms), code))
    _refuse_other_meanings(f"{declared}\n{code}")
    formals = ", ".join(f"{each.c_name} ___arg{place}" for place, each in enumerate(parameters, 1))
    actuals = ", ".join(f"___arg{place}" for place in range(1, len(parameters) + 1))
    returned = f"scm::Integer<{result.c_name}>" if result.is_integer else result.c_name
    member = ".value" if result.is_integer else ""
    variable = result.c_name if results.reads_result(code) else returned
    body = located(code, form.code.origin, f"<C code at {form.position}>")
    if form.calls_by_name:
        body = f"{line_directive(form.position.file, form.position.line)}return {form.name}({actuals});"
    has_integers = _INTEGER_TYPE.search(f"{declared} {formals} {result.c_name}")
    is_function = form.calls_by_name and form.name not in _macros(declared)
    may_narrow = bool(is_function and parameters and has_integers)
    lines = [
        declared,
        "#define ___return(...) return (__VA_ARGS__)",
        f"SCM_INLINE {returned} ___body({formals}) {{ {variable} ___result = 0; {{",
        body,
        "} return ___result; }",
        f"SCM_DEFINE_TAKES({form.name})" * may_narrow,
        *(f"#undef {name}" for name in ["___return", *_macros(declared), *_macros(code)]),
        f"SCM_INLINE {result.c_name} call({formals}) {{ return ___body({actuals}){member}; }}",
        f"SCM_INLINE bool call_fits({formals}) {{ return ___body({actuals}).is_whole; }}" * result.is_integer,
        f"SCM_INLINE bool call_takes({formals}) {{ return ___takes(0, {actuals}); }}" * may_narrow,
    ]
    text = "\n".join(lines)
    space = f"c_library::C{zlib.crc32(text.encode(errors='replace')):08x}"
    text = f"namespace {space} {{\n{text}\n}}\n{line_directive('schemecu', 1)}"
    return DeviceCode(form.name, tuple(parameters), result, f"{space}::call", text, may_narrow)
