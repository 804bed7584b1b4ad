"""The expander's main loop: expressions, bodies and top-level forms."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from schemecu.scheme import core
from schemecu.scheme.expander import (
    binding_forms,
    conditionals,
    quotation,
    record_forms,
    sources,
    structure_forms,
)
from schemecu.scheme.expander.builtin import KEYWORDS, Builtin, Use, named, sequence, unspecified
from schemecu.scheme.expander.syntax import (
    IDENTIFIERS,
    Keyword,
    Located,
    Macro,
    NoExpression,
    Scope,
    TopScope,
    elements,
    is_keyword_here,
    is_unbound,
    position_of,
    resolve,
    split,
    strip,
    syntax_error,
)
from schemecu.scheme.expander.transformers import Workshop, define_syntax
from schemecu.scheme.runtime.gathering import Collection
from schemecu.toolchain.cache import Inputs
from schemecu.values.atoms import NIL
from schemecu.values.data import Pair, cons
from schemecu.values.position import Position

if TYPE_CHECKING:
    from schemecu.scheme.libraries.world import World

# Importing these fills the table of keywords.
FORM_MODULES = (binding_forms, conditionals, quotation, record_forms, sources, structure_forms)

# Macro uses, and elements that `syntax-rules` matches, since the last use at a new place in the source.
_MOST_STEPS = 100_000
_MOST_WORK = 15_000_000
_DEEPEST = 100_000


class Item:
    """A definition or expression of a body. It is expanded once all the body's names are known."""

    def __init__(
        self, variable: core.Variable | None, make: Callable[[], core.Node], position: Position
    ) -> None:
        self.variable = variable
        self.position = position
        self._make = make
        self._value: core.Node | None = None

    def expanded(self) -> core.Node:
        if self._value is None:
            self._value = self._make()
        return self._value

    @property
    def at_top_level(self) -> core.Node:
        if self.variable is None:
            return self.expanded()
        assert isinstance(self.variable, core.Global)
        return core.Definition(self.position, self.variable, self.expanded())


def expand_now(items: list[Item]) -> None:
    """Before names change their meaning, for the forms above in the same `begin` or included file."""
    for item in items:
        item.expanded()


class Expander:
    """Expands the forms of one library or top level. `inputs` has the files that the result depends on."""

    def __init__(self, top: TopScope, world: World) -> None:
        self.top = top
        self.world = world
        self.inputs = Inputs()
        self.workshop = Workshop(self)
        self.collections: dict[str, Collection] = {}
        # The top-level variables that some `set!` names.
        self.assigned: set[str] = set()
        # How many procedures surround the form being expanded.
        self.procedure_depth = 0
        self._steps = self._work = self._depth = 0
        # The lines and columns of the top-level form's macro uses.
        self._places: set[tuple[int, int]] = set()

    def start_form(self) -> None:
        self._steps = self._work = self._depth = self.procedure_depth = self.top.searched = 0
        self._places = set()

    def _count_use(self, macro: Macro, position: Position) -> None:
        if (place := (position.line, position.column)) not in self._places:
            self._places.add(place)
            self._steps = self._work = self.top.searched = 0
        self._steps += 1
        self.spend(0, macro, position)

    def spend(self, work: int, keyword: Keyword, position: Position) -> None:
        self._work += work
        if self._work + self.top.searched // 2 > _MOST_WORK or self._steps > _MOST_STEPS:
            raise syntax_error(
                f"the expansion of {keyword.name} does not end",
                position,
                hint="check that each recursive use of the macro comes nearer to a rule that does not recur",
            )

    def _keyword(self, head: Any, scope: Scope) -> Keyword | None:
        binding = resolve(head, scope) if isinstance(head, IDENTIFIERS) else head
        return binding if isinstance(binding, Keyword) else None

    def expand_head(
        self, form: Any, scope: Scope, position: Position
    ) -> tuple[Builtin | None, Any, Position]:
        """Expands macro uses until the form is a special form, whose keyword is given, or none."""
        while isinstance(form, Pair):
            position = position_of(form, position)
            keyword = self._keyword(form.car, scope)
            if keyword is None:
                keyword = self._keyword(form.cdr.car, scope) if isinstance(form.cdr, Pair) else None
                if keyword is None or not keyword.is_infix:
                    break
                form = cons(form.cdr.car, cons(form.car, form.cdr.cdr))
            if not isinstance(keyword, Macro):
                assert isinstance(keyword, Builtin)
                return keyword, form, position
            self._count_use(keyword, position)
            form = keyword.transform(self, form, scope, position)
        return None, form, position

    def expand(self, form: Any, scope: Scope, position: Position) -> core.Node:
        keyword, form, position = self.expand_head(form, scope, position)
        return self._finish(keyword, form, scope, position)

    def _finish(self, keyword: Builtin | None, form: Any, scope: Scope, position: Position) -> core.Node:
        if not isinstance(form, Pair):
            return self._atom(form, scope, position)
        self._depth += 1
        self._work += 100
        if self._depth > _DEEPEST:
            message = f"this form is circular, or its expansion nests more than {_DEEPEST} deep"
            raise syntax_error(message, position, hint="look for a macro whose expansion does not end")
        node: core.Node
        if keyword is not None:
            node = keyword.handler(Use(keyword, self, form, scope, position))
        else:
            node = self._call(form, scope, position)
        self._depth -= 1
        return node

    def _call(self, form: Pair, scope: Scope, position: Position) -> core.Node:
        located, tail = split(form, position)
        try:
            if tail is not NIL:
                raise NoExpression("expected a call with no dot, got", position, form)
            parts = [self.expand(part, scope, at) for part, at in located]
        except NoExpression as error:
            # The operator may be a macro that is missing, whose operands were never meant as expressions.
            if is_unbound(form.car, scope):
                blamed = NoExpression("unbound variable:", located[0][1], form.car, kind="unbound")
                raise blamed from error.__cause__ or error
            raise
        is_safe = scope.is_safe and not (isinstance(form.car, IDENTIFIERS) and form.car.name.startswith("##"))
        return core.Call(position, parts[0], tuple(parts[1:]), is_safe)

    def _atom(self, form: Any, scope: Scope, position: Position) -> core.Node:
        binding = resolve(form, scope) if isinstance(form, IDENTIFIERS) else form
        if isinstance(binding, Keyword):
            binding = self.variable_instead(form) or binding
        if isinstance(binding, core.Global) and binding.key.endswith(":") and is_keyword_here(form, scope):
            return core.Constant(position, strip(form))
        if isinstance(binding, (core.Local, core.Global)):
            return core.Reference(position, binding)
        if isinstance(binding, Keyword):
            hint = "to pass it around, wrap a use of it in a lambda"
            raise NoExpression(f"{binding.name} is syntax, and has no value", position, hint=hint)
        if form is NIL:
            raise NoExpression("() is not an expression", position, hint="write '() for the empty list")
        return core.Constant(position, strip(form))

    def scan(self, forms: list[Located], scope: Scope, items: list[Item]) -> None:
        """Finds the definitions among some forms and binds their names, expanding no more than it must."""
        for form, around in forms:
            keyword, form, position = self.expand_head(form, scope, around)
            if keyword is KEYWORDS["begin"]:
                self.scan(elements(form.cdr, position), scope, items)
            elif keyword is KEYWORDS["define"]:
                items.append(self._define(Use(keyword, self, form, scope, position)))
            elif keyword is not None and keyword.name in ("define-syntax", "define-infix-syntax"):
                use = Use(keyword, self, form, scope, position)
                if scope is self.top and self.is_taken(use.operands[0][0]):
                    expand_now(items)
                define_syntax(use)
            elif not (isinstance(scope, TopScope) and self.declaration(form, position, items)):
                items.append(self._expression(keyword, form, scope, position))

    def is_taken(self, name: Any) -> bool:
        """Whether the forms of the top level so far can have counted on a meaning of this name."""
        return False

    def variable_instead(self, name: Any) -> core.Global | None:
        """The variable meant by a keyword's name that stands where a value is needed."""
        return None

    def declaration(self, form: Any, position: Position, items: list[Item]) -> bool:
        """Takes the form, if it is one that only a program's top level has, such as `import`."""
        return False

    def _expression(self, keyword: Builtin | None, form: Any, scope: Scope, position: Position) -> Item:
        return Item(None, lambda: self._finish(keyword, form, scope, position), position)

    def _define(self, use: Use) -> Item:
        name, make = binding_forms.definition_parts(use)
        if isinstance(use.scope.bindings.get(name), core.Local):
            raise use.malformed("a body may define a name only once:", (name, use.position))
        variable = use.scope.define(name)
        item = Item(variable, lambda: named(make(), name.name), use.position)
        if isinstance(variable, core.Global):
            self.workshop.definitions[variable.key] = item
        return item

    def body(self, forms: list[Located], outer: Scope, position: Position) -> core.Node:
        items: list[Item] = []
        self.scan(forms, Scope(outer), items)
        values = [item.expanded() for item in items]
        count = max([index + 1 for index, item in enumerate(items) if item.variable], default=0)
        rest = sequence(values[count:], position) if values[count:] else unspecified(position)
        if not count:
            return rest
        bindings: list[Any] = [
            (item.variable or core.Local("ignored"), value)
            for item, value in zip(items[:count], values, strict=False)
        ]
        return core.Letrec(position, tuple(bindings), rest)
