"""Gambit's `define-type` and `define-structure`, which make the records of `define-record-type`.

An extender is a macro that passes its type's class and fields on, so that a subtype knows their slots.
"""

from __future__ import annotations

from typing import Any, NamedTuple

from schemecu.scheme.expander.builtin import KEYWORDS, Use, macro, primitive
from schemecu.scheme.expander.record_forms import definition, quoted, slot_names
from schemecu.scheme.expander.syntax import IDENTIFIERS, Identifier, Located, strip
from schemecu.values.atoms import ABSENT, NIL, TRUE, Symbol, boolean, is_keyword, symbol
from schemecu.values.data import Pair, from_list, to_list

_USAGE = "NAME [OPTION: VALUE] ... FIELD ..."
_OPTIONS = (
    *("id:", "constructor:", "constant-constructor:", "copier:", "predicate:"),
    *("extender:", "implementer:", "type-exhibitor:", "prefix:"),
)
_FLAGS = ("opaque:", "macros:")
# Each sets a trait of one field, or of all the fields that follow.
_ATTRIBUTES = {
    "read-write:": ("setter", True),
    "read-only:": ("setter", False),
    "functional-setter:": ("updater", True),
    "no-functional-setter:": ("updater", False),
    "equality-test:": ("compared", True),
    "equality-skip:": ("compared", False),
    "printable:": ("printed", True),
    "unprintable:": ("printed", False),
}


class _Field(NamedTuple):
    """`procedures` has the names of its getter, setter and functional setter, each if it has one."""

    name: Any
    is_compared: bool
    is_printed: bool
    initial: Any = ABSENT
    procedures: tuple[Any, ...] = ()
    slot: Any = None

    def as_form(self) -> Any:
        flags = boolean(self.is_compared), boolean(self.is_printed)
        return to_list([self.name, self.slot, *flags, *([] if self.initial is ABSENT else [self.initial])])

    @staticmethod
    def of_form(form: Any) -> _Field:
        name, slot, is_compared, is_printed, *initial = from_list("define-type", form)
        flags = is_compared is TRUE, is_printed is TRUE
        return _Field(strip(name), *flags, initial[0] if initial else ABSENT, slot=strip(slot))


def _keyword(form: Any) -> str | None:
    return form.name if isinstance(form, IDENTIFIERS) and is_keyword(strip(form)) else None


def _form(keyword: str, *operands: Any) -> Any:
    return to_list([KEYWORDS[keyword], *operands])


class _Type:
    def __init__(self, use: Use, operands: list[Located]) -> None:
        self.use = use
        self.name = use.identifier(operands[0])
        self.options: dict[str, Located] = {}
        specs: list[tuple[Located, dict[str, bool]]] = []
        traits = dict.fromkeys(("setter", "updater", "compared", "printed"), True)
        rest = iter(operands[1:])
        for each in rest:
            word = _keyword(each[0])
            if word is None:
                specs.append((each, dict(traits)))
            elif word in _OPTIONS or word in _FLAGS:
                self.options[word] = each if word in _FLAGS else self._value(each, rest)
            else:
                self._set_trait(each, traits)
        self.fields = [self._field(*each) for each in specs]

    def _value(self, keyword: Located, rest: Any) -> Located:
        value: Located | None = next(rest, None)
        if value is None:
            raise self.use.malformed("expected a value after", keyword)
        return value

    def _set_trait(self, attribute: Located, traits: dict[str, bool]) -> None:
        if (word := _keyword(attribute[0])) not in _ATTRIBUTES:
            raise self.use.malformed("unknown attribute", attribute)
        trait, traits[trait] = _ATTRIBUTES[word]

    def named(self, spelling: str) -> Symbol:
        prefix = self.use.identifier(self.options["prefix:"]).name if "prefix:" in self.options else ""
        return symbol(prefix + spelling.replace("@", self.name.name, 1))

    def option(self, word: str, default: str | None = None) -> Identifier | None:
        if word not in self.options:
            return self.named(default) if default else None
        return None if self.options[word][0] is None else self.use.identifier(self.options[word])

    def _field(self, spec: Located, traits: dict[str, bool]) -> _Field:
        first, *parts = self.use.parts(spec, "a field", 1) if isinstance(spec[0], Pair) else [spec]
        name, initial = strip(self.use.identifier(first)), ABSENT
        given: list[Identifier | None] = []
        while parts and len(given) < 3 and not _keyword(parts[0][0]):
            given.append(None if parts[0][0] is None else self.use.identifier(parts[0]))
            del parts[0]
        rest = iter(parts)
        for each in rest:
            if _keyword(each[0]) == "init:":
                initial = self._value(each, rest)[0]
            else:
                self._set_trait(each, traits)
        endings = {"": True, "-set!": traits["setter"], "-set": traits["updater"]}
        given = given or [self.named(f"@-{name.name}{end}") if has else None for end, has in endings.items()]
        return _Field(name, traits["compared"], traits["printed"], initial, (*given, None, None)[:3])

    def constructor(self, record_class: Symbol, fields: list[_Field]) -> list[Any]:
        spec = self.options.get("constructor:")
        given = [field for field in fields if field.initial is ABSENT]
        if spec and isinstance(spec[0], Pair):
            first, *chosen = self.use.parts(spec, "(CONSTRUCTOR FIELD ...)")
            name: Identifier | None = self.use.identifier(first)
            by_name = {field.name: field for field in fields}
            given = []
            for each in chosen:
                if (field := by_name.pop(strip(self.use.identifier(each)), None)) is None:
                    problem = "the constructor repeats a field, or names one that is not declared:"
                    raise self.use.malformed(problem, each)
                given.append(field)
        else:
            name = self.option("constructor:", "make-@")
        if name is None:
            return []
        is_whole = len(given) == len(fields)
        whole = name if is_whole else Symbol(name.name)
        slots = quoted([field.slot for field in (given if is_whole else fields)])
        forms = [definition(whole, "record-constructor", record_class, quoted(name), slots, quoted(NIL))]
        if not is_whole:
            parameters = {field.slot: Symbol(field.name.name) for field in given}
            values = [parameters.get(field.slot, field.initial) for field in fields]
            call = to_list([whole, *[None if each is ABSENT else each for each in values]])
            forms.append(_form("define", to_list([name, *parameters.values()]), call))
        if constant := self.option(
            "constant-constructor:", "make-constant-@" if self.option("id:") else None
        ):
            forms.append(_form("define", constant, name))
        return forms


def _macro(name: Identifier, *template: Any) -> Any:
    """One that puts its operands after `template`."""
    operands = Symbol("operands")
    rule = to_list([to_list([name], operands), to_list(template, operands)])
    return _form("define-syntax", name, _form("syntax-rules", NIL, rule))


def _expansion(
    use: Use, operands: list[Located], parent: Any, is_opaque: bool, inherited: list[_Field]
) -> Any:
    type_ = _Type(use, operands)
    slots = slot_names(use, type_.name, len(type_.fields))
    type_.fields = [field._replace(slot=slot) for field, slot in zip(type_.fields, slots, strict=True)]
    fields = inherited + type_.fields
    if len({field.name for field in type_.fields}) < len(type_.fields):
        raise use.malformed("a field is declared twice in")
    is_opaque |= "opaque:" in type_.options
    record_class, record_type = Symbol(type_.name.name), Symbol(type_.name.name)
    layout = [
        type_.name,
        [field.name for field in fields],
        [field.slot for field in fields],
        None if is_opaque else [field.slot for field in fields if field.is_compared],
        [field.slot for field in fields if not field.is_printed],
    ]
    forms = [
        definition(record_class, "make-record-class", *map(quoted, layout), parent),
        definition(record_type, "record-class-type", record_class),
        *type_.constructor(record_class, fields),
    ]

    def define_copier(name: Identifier, *index: int) -> None:
        record, values = Symbol("record"), [Symbol("value") for _ in index]
        call = [primitive("builtins.structures", "copy-record"), quoted(name), record_type, record, *index]
        forms.append(_form("define", to_list([name, record, *values]), to_list(call + values)))

    extender = type_.option("extender:")
    if predicate := type_.option("predicate:", "@?"):
        operation = "record-family-predicate" if extender else "record-predicate"
        forms.append(definition(predicate, operation, record_class, quoted(predicate)))
    for index, field in enumerate(type_.fields, len(inherited)):
        for name, operation in zip(field.procedures, ("record-accessor", "record-modifier"), strict=False):
            if name:
                forms.append(definition(name, operation, record_class, quoted(name), quoted(field.slot)))
        if field.procedures[2]:
            define_copier(field.procedures[2], index)
    if copier := type_.option("copier:", "@-copy"):
        define_copier(copier)
    if exhibitor := type_.option("type-exhibitor:"):
        forms.append(_form("define", to_list([exhibitor]), record_type))
    if implementer := type_.option("implementer:"):
        forms.append(_macro(implementer, KEYWORDS["begin"]))
    if extender:
        described = to_list([record_class, boolean(is_opaque), *[field.as_form() for field in fields]])
        forms.append(_macro(extender, KEYWORDS["define-subtype"], described))
    return _form("begin", *forms)


@macro("define-type", _USAGE, 1)
@macro("define-structure", _USAGE, 1)
def _define_type(use: Use) -> Any:
    return _expansion(use, use.operands, None, False, [])


@macro("define-subtype", _USAGE, 2)
def _define_subtype(use: Use) -> Any:
    parent, is_opaque, *fields = from_list("define-type", use.operands[0][0])
    return _expansion(use, use.operands[1:], parent, is_opaque is TRUE, [*map(_Field.of_form, fields)])
