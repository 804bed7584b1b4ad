"""The primitives that have C of their own. It gives the host's result, or else misses."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from schemecu.native.loading import ELEMENT_TYPES
from schemecu.native.target.steps import EVERYTHING, FIXED, NUMBERS
from schemecu.native.types import BOOLEAN, CHARACTER, FLOAT, INTEGER, NUMBER, OBJECT, VALUE


@dataclass(frozen=True)
class Operation:
    """In `guard` and `value`, `{0}` is an operand, `{all}` all of them, and `{r}` a variable for the result.
    With a `view`, the second operand must be an index into the first, unless `{object}` is used in its stead.
    With an `op`, the IR's operation of that name gives the value, and a guard tests that. A lone
    operand is compared with zero.

    Each letter of `parameters` says what an operand is converted to, which may miss:

        i  an integer      f  a flonum      n  either        r  any real number, as a flonum
        c  a character     o  an object     v  any value     w  the `view` of an object
        d  an integer divisor, which `{all}` follows with its likeliest value

    With a capital, this form is chosen only if the operand is known to be so. With no `value`, the guard
    sets the result. With no `result`, it works by effect. One that `falls_back` calls the primitive when it
    misses. One that `may_widen` does so in the versions that are compiled after it has missed.
    """

    parameters: str
    result: int
    value: str = ""
    guard: str = ""
    view: str = ""
    op: str = ""
    is_new: bool = False
    falls_back: bool = False
    may_widen: bool = True
    # Whether it may give back an operand, and so must keep that flonum's identity.
    selects: bool = False
    # The part of the heap that it reads or, with no result, writes; if it does, and that is known.
    part: str = ""
    # The tag of the numeric vector whose element is its `value`.
    element: str = ""

    @property
    def touches(self) -> str:
        return self.part or (EVERYTHING if set(self.parameters) & set("ovw") or not self.parameters else "")


# By name and number of operands, in order of preference.
OPERATIONS: defaultdict[tuple[str, int], list[Operation]] = defaultdict(list)
# What replaces an operation that has missed.
WIDER: dict[tuple[str, int], Operation] = {}


def _define(
    names: str, parameters: str, result: int, value: str = "", guard: str = "", **options: Any
) -> None:
    for name in names.split():
        OPERATIONS[name, len(parameters)].append(Operation(parameters, result, value, guard, **options))


def _test(names: str, parameters: str, value: str, guard: str = "", **options: Any) -> None:
    _define(names, parameters, BOOLEAN, value, guard, **options)


# Numbers

for _sign, _word, _op in (("+", "add", "add"), ("-", "subtract", "sub"), ("*", "multiply", "mul")):
    _define(_sign, "II", INTEGER, op=_op)
    _define(_sign, "Fr", FLOAT, op=_op)
    _define(_sign, "rF", FLOAT, op=_op)
    _define(_sign, "nn", NUMBER, guard=f"{_word}({{all}}, &{{r}})")
    _define(f"fl{_sign}", "ff", FLOAT, op=_op)
    _define(f"fx{_sign}", "ii", INTEGER, guard="is_fixnum({r})", op=_op)
    _define(f"fxwrap{_sign}", "ii", INTEGER, f"wrap_fixnum((unsigned long){{0}} {_sign} {{1}})")
_define("/", "II", INTEGER, guard="divide_integers({all}, &{r})")
_define("/", "rF", FLOAT, "divide_floats({all})")
_define("/", "Fn", FLOAT, "divide_floats({0}, real_of({1}))", "{1}.is_float || {1}.integer")
_define("/", "nn", NUMBER, guard="divide({all}, &{r})")
_define("/", "F", FLOAT, "divide_floats(1, {0})")
_define("fl/", "ff", FLOAT, "divide_floats({all})")
_define("inexact-quotient", "nn", FLOAT, guard="inexact_quotient({all}, &{r})")

for _name, _typed, _function, _of_float, _of_integer in (
    ("-", "-", "negate", "-{0}", "-{0}"),
    ("abs magnitude", "abs", "absolute", "__builtin_fabs({0})", "__builtin_labs({0})"),
):
    _define(_name, "I", INTEGER, _of_integer, "{0} != LONG_MIN")
    _define(_name, "F", FLOAT, _of_float)
    _define(_name, "n", NUMBER, guard=f"{_function}({{0}}, &{{r}})")
    _define(f"fl{_typed}", "f", FLOAT, _of_float)
    _define(f"fx{_typed}", "i", INTEGER, _of_integer, "is_fixnum({0}) && is_fixnum(-{0})")
_define("square", "I", INTEGER, guard="multiply_integers({0}, {0}, &{r})")
_define("square", "F", FLOAT, "{0} * {0}")
_define("square", "n", NUMBER, guard="multiply({0}, {0}, &{r})")
_define("flsquare", "f", FLOAT, "{0} * {0}")

for _name, _op in (("=", "eq"), ("<", "lt"), (">", "gt"), ("<=", "le"), (">=", "ge")):
    _sign = "==" if _name == "=" else _name
    for _names, _parameters in ((_name, "II"), (_name, "FF"), (f"fx{_name}", "ii"), (f"fl{_name}", "ff")):
        _define(_names, _parameters, BOOLEAN, op=_op)
    _test(_name, "nn", f"COMPARE({{0}}, {_sign}, {{1}})", "are_comparable({all})")
    _both = f"COMPARE({{0}}, {_sign}, {{1}}) && COMPARE({{1}}, {_sign}, {{2}})"
    _test(_name, "nnn", _both, "are_comparable({0}, {1}) && are_comparable({1}, {2})")
    _test(f"char{_name}?", "cc", f"{{0}} {_sign} {{1}}", may_widen=False)
    _test(f"char{_name}?", "ccc", f"{{0}} {_sign} {{1}} && {{1}} {_sign} {{2}}", may_widen=False)
for _name, _sign, _op in (("zero?", "==", "eq"), ("positive?", ">", "gt"), ("negative?", "<", "lt")):
    _define(_name, "I", BOOLEAN, op=_op)
    _test(_name, "n", f"{{0}}.is_float ? {{0}}.real {_sign} 0 : {{0}}.integer {_sign} 0")
    _define(f"fx{_name}", "i", BOOLEAN, op=_op)
    _test(f"fl{_name}", "f", f"{{0}} {_sign} 0")
for _name in ("max", "min"):
    _define(_name, "II", INTEGER, op=_name)
    _define(f"fx{_name}", "ii", INTEGER, op=_name)
    _define(f"fl{_name}", "ff", FLOAT, f"{_name}imum_floats({{1}}, {{0}})", "{0} == {0}", selects=True)
    for _parameters in ("Nn", "nN"):
        _define(
            _name, _parameters, FLOAT, f"{_name}imum({{all}}).real", "are_comparable({all})", selects=True
        )
    _define(_name, "nn", NUMBER, f"{_name}imum({{all}})", "are_comparable({all})", selects=True)

for _names, _function in (
    ("quotient truncate-quotient", "truncate_quotient"),
    ("remainder truncate-remainder fxremainder", "truncate_remainder"),
    ("modulo floor-remainder fxmodulo", "floor_remainder"),
    ("floor-quotient", "floor_quotient"),
):
    _define(_names, "id", INTEGER, f"DIVIDED({_function}, {{all}})", "can_divide({0}, {1})")
_define("fxquotient", "id", INTEGER, "DIVIDED(truncate_quotient, {all})", "is_fixnum({0}) && {1} > 0")
for _name, _rounding in (("floor/", "floor"), ("truncate/", "truncate")):
    _parts = ", ".join([f"integer_value({_rounding}_{part}({{all}}))" for part in ("quotient", "remainder")])
    _define(_name, "ii", OBJECT, f"new_values(2, VALUES({_parts}))", "can_divide({all})", is_new=True)
# By the name of the operation that takes a product, or a product and a term, once that has overflowed.
OF_PRODUCTS = {
    "modulo": Operation("iiii", INTEGER, "wide_remainder({all}, true)", "{3} > 0"),
    "remainder": Operation("iiii", INTEGER, "wide_remainder({all}, false)", "{3} > 0"),
    "bitwise-and": Operation("iiii", INTEGER, "((unsigned long){0} * {1} + {2}) & {3}", "{3} >= 0"),
}
_define("gcd", "ii", INTEGER, "greatest_common_divisor({all})", "{0} != LONG_MIN && {1} != LONG_MIN")
_test("even? fxeven?", "i", "!({0} & 1)")
_test("odd? fxodd?", "i", "{0} & 1")
for _name, _op in (("and", "and"), ("ior", "or"), ("xor", "xor")):
    _define(f"bitwise-{_name} fx{_name}", "ii", INTEGER, op=_op)
_define("bitwise-not fxnot", "i", INTEGER, "~{0}")
_define("bit-count", "i", INTEGER, "__builtin_popcountl({0} < 0 ? ~{0} : {0})")
_define("integer-length", "i", INTEGER, "63 - __builtin_clrsbl({0})")
_test("bit-set?", "ii", "{1} >> {0} & 1", "(unsigned long){0} < 64")
_define("arithmetic-shift", "ii", INTEGER, guard="shift({all}, &{r})")
_SHIFT = "(unsigned long){1} < FIXNUM_WIDTH"
_define(
    "fxarithmetic-shift-left", "ii", INTEGER, guard=f"{_SHIFT} && shift({{all}}, &{{r}}) && is_fixnum({{r}})"
)
_define("fxarithmetic-shift-right", "ii", INTEGER, "{0} >> {1}", _SHIFT)

_define("inexact", "r", FLOAT, "{0}", selects=True)
_define("fixnum->flonum", "i", FLOAT, "(double){0}")
_define("exact", "n", INTEGER, guard="exact({0}, &{r})")
for _name, _function in (("floor", "floor"), ("ceiling", "ceil"), ("truncate", "trunc"), ("round", "rint")):
    _define(_name, "I", INTEGER, "{0}")
    _define(_name, "F", FLOAT, f"__builtin_{_function}({{0}})")
    _define(_name, "n", NUMBER, f"ROUNDED(__builtin_{_function}, {{0}})")
    _define(f"fl{_name}", "f", FLOAT, f"__builtin_{_function}({{0}})")
_define("sqrt", "F", FLOAT, "__builtin_sqrt({0})", "!({0} < 0)")
_define("sqrt", "n", NUMBER, guard="square_root({0}, &{r})")
_define("flsqrt", "f", FLOAT, "__builtin_sqrt({0})", "{0} >= 0")
_ROOT = "integer_value(integer_root({0})), integer_value({0} - integer_root({0}) * integer_root({0}))"
_IS_SHORT = "!((unsigned long){0} >> 52)"
_define("exact-integer-sqrt", "i", OBJECT, f"new_values(2, VALUES({_ROOT}))", _IS_SHORT, is_new=True)
_define("expt", "II", INTEGER, guard="integer_power({all}, &{r})")
_define("expt", "Fn", FLOAT, guard="float_power({all}, &{r})")
_define("expt", "nn", NUMBER, guard="power({all}, &{r})")
for _functions, _domain in (
    (("sin", "cos", "tan"), "is_finite({0})"),
    (("asin", "acos"), "__builtin_fabs({0}) <= 1"),
    (("atan", "exp"), ""),
    (("log",), "{0} > 0"),
):
    for _name in _functions:
        _define(_name, "r", FLOAT, f"library_{_name}({{0}})", _domain)
        _define(f"fl{_name}", "f", FLOAT, f"library_{_name}({{0}})", _domain)
_define("atan", "rr", FLOAT, "library_atan2({all})", "{0} == {0} && {1} == {1}")

_test("exact?", "n", "!{0}.is_float")
_test("inexact?", "n", "{0}.is_float")
_test("nan?", "n", "{0}.is_float && {0}.real != {0}.real")
_test("finite?", "n", "!{0}.is_float || is_finite({0}.real)")
_test("infinite?", "n", "{0}.is_float && __builtin_isinf({0}.real)")
_test("integer?", "n", "is_integer({0})", falls_back=True)
_test("fixnum?", "n", "!{0}.is_float && is_fixnum({0}.integer)", falls_back=True)
_test("flonum?", "n", "{0}.is_float", falls_back=True)
_test("exact-integer?", "v", "{0}.tag == INTEGER || object_in({0})->type == &PyLong_Type")
_test("number? real?", "v", "", "is_number({0}, &{r})", falls_back=True)

# Characters and strings

_define("char->integer", "c", INTEGER, "{0}", may_widen=False)
_define("integer->char", "i", CHARACTER, "{0}", "(unsigned long){0} < 0xD800")
_UPPER, _LOWER = "{0} - 'A' + 0ul < 26", "{0} - 'a' + 0ul < 26"
_define("char-upcase", "c", CHARACTER, f"{_LOWER} ? {{0}} - 32 : {{0}}", "{0} < 128")
_define("char-downcase", "c", CHARACTER, f"{_UPPER} ? {{0}} + 32 : {{0}}", "{0} < 128")
for _name, _value in (
    ("upper-case", _UPPER),
    ("lower-case", _LOWER),
    ("alphabetic", f"{_UPPER} || {_LOWER}"),
    ("numeric", "{0} - '0' + 0ul < 10"),
):
    _test(f"char-{_name}?", "c", _value, "{0} < 128", falls_back=True)
_test("char-whitespace?", "c", "{0} <= ' '", "{0} == '\\n' || {0} - ' ' + 0ul < 96", falls_back=True)
_define(
    "string-length", "o", INTEGER, "SIZE(SLOT({0}, STRING_CHARS))", "{0}->type == host.string", part="lengths"
)
_ANY_CODE = "({r} = IS_WITHIN({0}, {1}) ? ELEMENT(u8, {0}, {1}) : string_code({object}, {1})) >= 0"
_define(
    "string-ref", "wi", CHARACTER, guard=_ANY_CODE, view="ascii_view({})", part="strings", may_widen=False
)
_define("string-set!", "oic", 0, guard="string_set({all})", part="strings", falls_back=True)

# Vectors

_LIST_ITEM = "ELEMENT(Object *, {0}, {1})"
_define("vector-ref", "wi", OBJECT, _LIST_ITEM, view="vector_view({})", part="vectors")
_define("vector-set!", "wiv", 0, f"store(&{_LIST_ITEM}, {{2}})", view="vector_view({})", part="vectors")
_define("vector-length", "o", INTEGER, guard="any_vector_length({0}, &{r})", part="lengths", may_widen=False)
for _parameters, _fill in (("i", "integer_value(0)"), ("iv", "{1}")):
    _value = f"filled_vector({{0}}, {_fill})"
    _define("make-vector", _parameters, OBJECT, _value, "{0} + 0ul < 256", is_new=True, falls_back=True)
WIDER["vector-ref", 2] = Operation("oi", VALUE, guard="any_vector_ref({all}, &{r})", may_widen=False)
WIDER["vector-set!", 3] = Operation("oiv", 0, guard="any_vector_set({all})", may_widen=False)
OPERATIONS["element-at", 2].append(replace(WIDER["vector-ref", 2], may_widen=True))
_define("set-element-at!", "voiv", 0, guard="set_element_at({1}, {2}, {3})", part=NUMBERS)

for _type in ELEMENT_TYPES:
    _tag, _is_bytes = _type.tag, _type.tag == "u8"
    _element = f"ELEMENT({_tag}, {{0}}, {{1}})"
    _view = f"numeric_view({{}}, {_tag.upper()}, {_type.size}, NUMERIC_"
    _names = f"{_tag}vector-ref" + " bytevector-u8-ref" * _is_bytes
    _guard = f"(long){_element} >= 0" if _tag == "u64" else ""
    _kind = INTEGER if _type.is_integer else FLOAT
    _traits = {"part": NUMBERS, "element": _tag}
    _define(_names, "wi", _kind, _element, _guard, view=f"{_view}READ)", may_widen=_tag == "u64", **_traits)
    _fits = "{2} >= 0" if _tag == "u64" else f"({_tag}){{2}} == {{2}}"
    _parameters, _guard = ("wii", _fits) if _type.is_integer else ("wir", "")
    _names = _names.replace("-ref", "-set!")
    _define(_names, _parameters, 0, f"{_element} = {{2}}", _guard, view=f"{_view}WRITE)", **_traits)
    _names = f"{_tag}vector-length" + " bytevector-length" * _is_bytes
    _define(
        _names,
        "o",
        INTEGER,
        guard=f"numeric_length({{0}}, {_tag.upper()}, &{{r}})",
        part="lengths",
        may_widen=False,
    )
    _test(
        f"{_tag}vector?" + " bytevector?" * _is_bytes,
        "o",
        f"{{0}}->type == host.numeric[{_tag.upper()}]",
        part=FIXED,
    )

# Pairs, and values of any type

for _name in ("pair", "symbol", "string", "vector"):
    _test(f"{_name}?", "o", f"{{0}}->type == host.{_name}", part=FIXED)
_test("plain-symbol?", "o", "{0}->type == host.symbol && SLOT({0}, SYMBOL_KEYWORD) == Py_None")
_test("char?", "o", "{0}->type == host.character", part=FIXED)
_test("null?", "o", "{0} == host.nil", part=FIXED)
_test("not", "o", "{0} == Py_None", part=FIXED)
_test("boolean?", "o", "{0} == Py_None || {0} == host.true_value", part=FIXED)
_test("procedure?", "o", "true", "code_of({0})", falls_back=True)
_test("identical?", "CC", "{0} == {1}")
_test("identical?", "oo", "{0} == {1}", part=FIXED)
_test("instance?", "oo", "{0}->type == {1}", part=FIXED)
_test("eq? eqv? equal?", "II", "{0} == {1}")
_test("eq? eqv?", "vv", "", "is_eqv({all}, &{r})", falls_back=True)
_test("equal?", "vv", "", "is_equal({all}, &{r})", falls_back=True)
_define("stack-copies", "", OBJECT, "SLOT(host.registers, REGISTERS_COPIES)")

_define("cons", "vv", OBJECT, "cons({all})", is_new=True)
for _part in ("car", "cdr"):
    _value = f"store(&{_part.upper()}({{0}}), {{1}})"
    _define(f"set-{_part}!", "ov", 0, _value, "{0}->type == host.pair", part="pairs", may_widen=False)
for _letters in [each for length in range(1, 5) for each in product("ad", repeat=length)]:
    _path = int("".join(["1", *_letters]).replace("a", "0").replace("d", "1"), 2)
    _define(
        f"c{''.join(_letters)}r",
        "o",
        OBJECT,
        guard=f"follow({{0}}, {_path}, &{{r}})",
        part="pairs",
        may_widen=False,
    )
_IS_LISTED = "list_tail({all}, &{r}) && {r}"
_define("list-ref", "oi", OBJECT, "CAR({r})", f"{_IS_LISTED}->type == host.pair", falls_back=True)
_define("list-tail", "oi", OBJECT, guard=f"{_IS_LISTED} != &_Py_EllipsisObject", falls_back=True)
_define("length", "o", INTEGER, guard="({r} = list_length({0})) >= 0")
_define("reverse", "o", OBJECT, guard="({r} = reversed({0}))", is_new=True, falls_back=True)
_define("append append-two", "ov", OBJECT, guard="({r} = appended({all}))", is_new=True, falls_back=True)
for _name, _how in (("list->vector", "false"), ("reversed-list->vector", "true")):
    _define(
        _name, "o", OBJECT, guard=f"({{r}} = list_to_vector({{0}}, {_how}))", is_new=True, falls_back=True
    )
for _names, _how in (
    ("memq memv", "false, false"),
    ("member-equal", "false, true"),
    ("assq assv", "true, false"),
    ("assoc-equal", "true, true"),
):
    _define(_names, "vo", OBJECT, guard=f"({{r}} = search({{all}}, {_how}))", falls_back=True)

_CONSTRUCTORS = {"vector": "new_vector", "values": "new_values"}


def constructor(name: str, count: int) -> Operation | None:
    """Of a compound with any number of parts."""
    if name not in _CONSTRUCTORS or (name, count) == ("values", 1):
        return None
    return Operation("v" * count, OBJECT, f"{_CONSTRUCTORS[name]}({count}, VALUES({{all}}))", is_new=True)


def internal(name: str, count: int, *details: Any) -> Operation | None:
    """One that the compiler made for a shared variable, a rest parameter or multiple values."""
    if name == "box":
        return Operation("v" * count, OBJECT, f"new_box({count}, VALUES({{all}}))", is_new=True)
    if name == "unbox":
        return Operation("o", OBJECT, "BOXED({0})", "SIZE({0})", part="boxes", may_widen=False)
    if name == "set-box!":
        return Operation("ov", 0, "set_box({all})", part="boxes")
    if name == "item":
        return Operation("o", OBJECT, f"ITEM({{0}}, {details[0]})")
    if name == "item-count?":
        return Operation("o", BOOLEAN, f"SIZE({{0}}) {details[0]}")
    if name == "items->list":
        return Operation("o", OBJECT, f"items_to_list({{0}}, {details[0]})", is_new=True)
    if name == "unpack" and details[0] == 1:
        guard = "object_in({0})->type != host.values"
        return Operation("v", OBJECT, "tuple_of(1, VALUES({0}))", guard, is_new=True, may_widen=False)
    if name == "unpack":
        guard = f"{{0}}->type == host.values && SIZE({{r}} = SLOT({{0}}, FIRST_SLOT)) == {details[0]}"
        return Operation("o", OBJECT, guard=guard, may_widen=False)
    return None


def of_record(name: str, slots: tuple[str, ...], detail: Any, count: int) -> Operation:
    """Its last operand is the record's class. `detail` is a slot, or those that a constructor fills."""
    if name == "record":
        given = [detail.index(slot) for slot in slots]
        fields = [
            f"{{{index}}}" if index < count - 1 else "object_value(host.unspecified)" for index in given
        ]
        value = f"new_record({{{count - 1}}}, {len(slots)}, VALUES({', '.join(fields)}))"
        return Operation("v" * (count - 1) + "o", OBJECT, value, is_new=True)
    field = f"SLOT({{0}}, FIRST_SLOT + {8 * slots.index(detail)})"
    if name == "field":
        return Operation("oo", OBJECT, field, "{0}->type == {1}", part=detail, may_widen=False)
    return Operation("ovo", 0, f"store(&{field}, {{1}})", "{0}->type == {2}", part=detail, may_widen=False)


def of_role(role: tuple[str, tuple[str, ...], tuple[str, ...]], count: int) -> Operation | None:
    """The same for a call with `count` arguments that was not inlined. See `sampling.role_of`."""
    kind, slots, taken = role
    if kind == "constructor" and count == len(taken):
        return of_record("record", slots, (*taken, *[slot for slot in slots if slot not in taken]), count + 1)
    if (kind, count) in (("accessor", 1), ("modifier", 2)):
        return of_record("field" if count == 1 else "set-field!", slots, taken[0], count + 1)
    if (kind, count) == ("predicate", 1):
        # A type may have subtypes, which are left to Python.
        guard = "{0}->type == {1} || !PyType_IsSubtype({0}->type, {1})"
        return Operation("oo", BOOLEAN, "{0}->type == {1}", guard)
    return None
