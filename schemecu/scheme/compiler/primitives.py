"""Chooses the inlined form of a call of a built-in or record procedure."""

from __future__ import annotations

from typing import Any, TypeGuard

from schemecu.scheme.compiler import ir
from schemecu.scheme.compiler.inlines import (
    FOLDED,
    IDENTICAL,
    INLINES,
    SAME_INTEGER,
    Inline,
    inline,
    operand_list,
)
from schemecu.scheme.runtime.global_names import EVALUATOR_HOME, variable_name
from schemecu.values.atoms import NIL, TRUE, Char, Constant, Symbol
from schemecu.values.data import Pair

_BUILTINS = f"{EVALUATOR_HOME}builtins"
_LISTS = f"{_BUILTINS}.lists"
# They take any positive number of arguments and call nothing, so applying one need not be a tail call.
_VARIADIC = {
    *[variable_name(name, f"{_BUILTINS}.arithmetic") for name in ("+", "*", "-", "min", "max")],
    variable_name("append", _LISTS),
    variable_name("string-append", f"{_BUILTINS}.strings"),
}
INEXACT_QUOTIENT = variable_name("inexact-quotient", f"{_BUILTINS}.arithmetic")
_MOST_ELEMENTS = 12
_WIDEST_SHIFT = 64
_SEARCHES = ("memq", "memv", "member")
_COMPARISONS = ("eq?", "eqv?", "equal?")


def _is_unique(value: object) -> bool:
    return value is None or isinstance(value, (Symbol, Char, Constant))


def _comparison(operands: list[ir.Node], real: str) -> ir.Node | None:
    for constant, other in (operands[::-1], operands):
        if isinstance(constant, ir.Const) and _is_unique(constant.value):
            return ir.Prim(IDENTICAL, [other, constant], real)
        if isinstance(constant, ir.Const) and type(constant.value) is int:
            return ir.Prim(SAME_INTEGER, [other, constant], real)
    return None


def _search(item: ir.Node, items: Any) -> ir.Node | None:
    """`(memq x '(a b c))` tests each element in line."""
    tails: list[Pair] = []
    while isinstance(items, Pair) and _is_unique(items.car) and len(tails) < _MOST_ELEMENTS:
        tails.append(items)
        items = items.cdr
    if items is not NIL or not isinstance(item, ir.Ref):
        return None
    result: ir.Node = ir.Const(None)
    real = variable_name("eq?", f"{_BUILTINS}.equivalence")
    for tail in reversed(tails):
        result = ir.If(
            ir.Prim(IDENTICAL, [ir.Ref(item.var), ir.Const(tail.car)], real), ir.Const(tail), result
        )
    return result


def _is_quotient(node: ir.Node) -> TypeGuard[ir.Prim]:
    return type(node) is ir.Prim and node.inline is INLINES["/", 2]


def _small_index(node: ir.Node) -> int | None:
    is_small = isinstance(node, ir.Const) and type(node.value) is int and 0 <= node.value < _MOST_ELEMENTS
    return node.value if is_small else None  # type: ignore[attr-defined]


def _shift(amount: ir.Node) -> Inline | None:
    if not isinstance(amount, ir.Const) or type(amount.value) is not int or abs(amount.value) > _WIDEST_SHIFT:
        return None
    operator = "<<" if amount.value > 0 else ">>"
    return Inline(f"a {operator} {abs(amount.value)} if is_int(a) else slow", ir.INTEGER)


def _list(operands: list[ir.Node]) -> ir.Node:
    result: ir.Node = ir.Const(NIL)
    for operand in reversed(operands):
        result = ir.Prim(INLINES["cons", 2], [operand, result], variable_name("cons", _LISTS))
    return result


def _quiet_call(name: str, operands: list[ir.Node], places: ir.Places) -> ir.Node:
    """Of a Python function that calls no Scheme code."""
    operator = ir.GlobalRef(name)
    operator.callee = ir.Callee()
    return ir.Call([operator, *operands], places)


def inline_builtin(name: str, real: str, operands: list[ir.Node], places: ir.Places) -> ir.Node | None:
    count = len(operands)
    if name in _COMPARISONS and count == 2 and (special := _comparison(operands, real)):
        return special
    if name == "inexact" and count == 1 and _is_quotient(quotient := operands[0]):
        return ir.Prim(INLINES["inexact-quotient", 2], quotient.kids, INEXACT_QUOTIENT, quotient.places)
    if (name, count) in INLINES:
        return ir.Prim(INLINES[name, count], operands, real, places)
    if name == "not" and count == 1:
        return ir.If(operands[0], ir.Const(None), ir.Const(TRUE))
    if name == "values" and count == 1:
        return operands[0]
    if name == "list-ref" and count == 2 and (index := _small_index(operands[1])) is not None:
        return ir.Prim(inline(f"a{'.cdr' * index}.car"), operands, real, places)
    if name == "list-tail" and count == 2 and (index := _small_index(operands[1])):
        return ir.Prim(inline(f"a{'.cdr' * index}"), operands, real, places)
    if name == "arithmetic-shift" and count == 2 and (shift := _shift(operands[1])):
        return ir.Prim(shift, operands, real, places)
    if name in _SEARCHES and count == 2 and isinstance(operands[1], ir.Const):
        return _search(operands[0], operands[1].value)
    if count > _MOST_ELEMENTS:
        return None
    if name in FOLDED and count > 2:
        result = operands[0]
        for operand in operands[1:]:
            result = ir.Prim(INLINES[name, 2], [result, operand], real, places)
        return result
    if name == "append" and count >= 2:
        result = operands[-1]
        for operand in reversed(operands[:-1]):
            result = _quiet_call(variable_name("append-two", _LISTS), [operand, result], places)
        return result
    if name == "apply" and count == 2 and isinstance(operands[0], ir.GlobalRef):
        return _quiet_call("spread", operands, places) if operands[0].name in _VARIADIC else None
    if name == "list":
        return _list(operands)
    if name == "vector":
        return ir.Prim(inline(f"Vector([{operand_list(count)}])"), operands, real)
    if name == "values":
        return ir.Prim(inline(f"MultipleValues(({operand_list(count)}))"), operands, real)
    return None


def inline_record(fact: Any, real: str, operands: list[ir.Node], places: ir.Places) -> ir.Node | None:
    """A slot's name belongs to one record type, so Python refuses a record of any other."""
    role, record_class, *slots = fact
    count = len(operands)
    if role == "record-accessor" and count == 1:
        return ir.Prim(inline(f"a.{slots[0]}", "field", record_class, slots[0]), operands, real, places)
    if role == "record-modifier" and count == 2:
        modifier = inline(f"a.{slots[0]}; a.{slots[0]} = b", "set-field!", record_class, slots[0])
        return ir.Prim(modifier, operands, real, places)
    if role == "record-predicate" and count == 1:
        predicate = inline("type(a) is b", "instance?", test=True)
        return ir.Prim(predicate, [*operands, ir.GlobalRef(record_class)], "is_instance")
    if role == "record-constructor" and count == len(slots[0]):
        lines = [f"r = _{count}()", *[f"r.{slot} = _{index}" for index, slot in enumerate(slots[0])]]
        lines += [f"r.{slot} = UNSPECIFIED" for slot in slots[1]]
        constructor = inline("; ".join(lines), "record", record_class, (*slots[0], *slots[1]))
        return ir.Prim(constructor, [*operands, ir.GlobalRef(record_class)])
    return None
