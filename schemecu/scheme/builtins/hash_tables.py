"""The storage of SRFI 69 and 125's tables: a Python dict, keyed by a stand-in for each Scheme key.

Two stand-ins are equal when the keys are the same to one of the standard predicates. For any other
predicate, the library first finds the key that the table already holds, and the dict goes by `eqv?`.
"""

from __future__ import annotations

from schemecu.scheme.builtins.chars import char_text, folded_char
from schemecu.scheme.builtins.checks import checked
from schemecu.scheme.builtins.equivalence import is_equal
from schemecu.scheme.builtins.strings import text_between
from schemecu.scheme.runtime.support import arity
from schemecu.values.atoms import ABSENT, NIL, TRUE, UNSPECIFIED, Symbol, boolean
from schemecu.values.data import Aggregate, Pair, String, Vector, cons, text_of, to_list
from schemecu.values.errors import wrong_type
from schemecu.values.numbers import NUMBER_TYPES, Complex
from schemecu.values.numeric_vectors import NumericVector
from schemecu.values.primitives import Primitives, primitive_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

primitives = Primitives()

_DEFAULT_BOUND = 1 << 60
# A key with more parts than this, as a circular one has, is hashed by its start alone.
_MOST_PARTS = 4096


def _eqv_key(value: Any) -> object:
    kind = type(value)
    if kind is float:
        return float, value.hex()
    return (_eqv_key(value.real), _eqv_key(value.imag)) if kind is Complex else value


class _LargeKey:
    def __init__(self, value: object, start: tuple[object, ...]) -> None:
        self.value = value
        self.hash = hash(start)

    def __hash__(self) -> int:
        return self.hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _LargeKey) and is_equal(self.value, other.value)


def _equal_key(value: Any) -> object:
    """A compound's stand-in is a flat tuple, since Python compares nested ones by recursion in C."""
    kind = type(value)
    if kind is int or kind is Symbol:
        return value
    if kind is String:
        return value.text
    if isinstance(value, NumericVector):
        return kind, value.readable().tobytes()
    if not isinstance(value, (Pair, Vector, Aggregate)):
        return _eqv_key(value)
    parts: list[object] = []
    pending: list[Any] = [value]
    # The parts of a table do not tell it from every other.
    has_aggregate = False
    while pending:
        part = pending.pop()
        if type(part) is int or part is NIL:
            parts.append(part)
        elif len(parts) > _MOST_PARTS:
            return _LargeKey(value, tuple(parts))
        elif isinstance(part, Pair):
            parts.append(Pair)
            pending += (part.cdr, part.car)
        elif isinstance(part, Vector):
            parts += (Vector, len(part.items))
            pending += part.items
        elif isinstance(part, Aggregate):
            parts.append(type(part))
            pending += part.parts()
            has_aggregate = True
        else:
            parts.append(_equal_key(part))
    return _LargeKey(value, tuple(parts)) if has_aggregate else tuple(parts)


def _number_key(value: Any) -> object:
    if type(value) not in NUMBER_TYPES:
        raise wrong_type("hash table", "a number as the key", value)
    if type(value) is Complex:
        return (
            _number_key(value.real) if value.imag == 0 else (_number_key(value.real), _number_key(value.imag))
        )
    try:
        return value.as_integer_ratio()
    except (OverflowError, ValueError):
        return value


_KEYS: dict[str | None, Callable[[Any], object]] = {
    "eq?": _eqv_key,
    "eqv?": _eqv_key,
    "equal?": _equal_key,
    "=": _number_key,
    "char=?": lambda value: char_text("hash table", value),
    "char-ci=?": lambda value: folded_char(char_text("hash table", value)),
    "symbol=?": lambda value: checked("hash table", Symbol, "a symbol", value),
    "string=?": lambda value: text_of("hash table", value),
    "string-ci=?": lambda value: text_of("hash table", value).casefold(),
}


class HashTable:
    """`entries` holds a pair of key and value. `buckets`, for a predicate of the user's, has keys by hash."""

    __slots__ = ("buckets", "entries", "hash", "is_mutable", "key_of", "same")

    def __init__(self, same: object, hash_procedure: object) -> None:
        self.same = same
        self.hash = hash_procedure
        # Only reported: much code changes a copy without having asked for a mutable one.
        self.is_mutable = True
        self.key_of = _KEYS.get(primitive_name(same), _eqv_key)
        self.entries: dict[object, Pair] = {}
        self.buckets: dict[object, object] | None = None if primitive_name(same) in _KEYS else {}

    def __repr__(self) -> str:
        return f"#<hash-table of {len(self.entries)}>"


def _table(who: str, value: object) -> HashTable:
    return checked(who, HashTable, "a hash table", value)


@primitives.define("hash-table?")
def hash_table_p(value: object) -> object:
    return TRUE if isinstance(value, HashTable) else None


@primitives.define("hash-table-equivalence-function")
def equivalence_function(table: object) -> object:
    return _table("hash-table-equivalence-function", table).same


@primitives.define("hash-table-hash-function")
def hash_function(table: object) -> object:
    return _table("hash-table-hash-function", table).hash


@primitives.define("hash-table-size")
def size(table: object) -> int:
    return len(_table("hash-table-size", table).entries)


@primitives.define("hash-table-mutable?")
def mutable_p(table: object) -> object:
    return boolean(_table("hash-table-mutable?", table).is_mutable)


@primitives.define("hash-table-clear!")
def clear(value: object) -> object:
    table = _table("hash-table-clear!", value)
    table.entries.clear()
    if table.buckets:
        table.buckets.clear()
    return UNSPECIFIED


@primitives.define("hash-table-keys")
def keys(table: object) -> object:
    return to_list([entry.car for entry in _table("hash-table-keys", table).entries.values()])


@primitives.define("hash-table-values")
def values(table: object) -> object:
    return to_list([entry.cdr for entry in _table("hash-table-values", table).entries.values()])


@primitives.define("hash-table->alist")
def to_alist(table: object) -> object:
    return to_list(
        [cons(entry.car, entry.cdr) for entry in _table("hash-table->alist", table).entries.values()]
    )


@primitives.define("hash-table-copy")
def copy(value: object, _mutable: object = TRUE) -> HashTable:
    table = _table("hash-table-copy", value)
    made = HashTable(table.same, table.hash)
    made.entries = {key: cons(entry.car, entry.cdr) for key, entry in table.entries.items()}
    made.buckets = None if table.buckets is None else dict(table.buckets)
    return made


def _bounded(who: str, key: object, bound: object) -> int:
    if type(bound) is not int or bound < 0:
        raise wrong_type(who, "a positive exact integer as the bound", bound)
    return hash(key) % (bound or _DEFAULT_BOUND)


def _define_hash(name: str, key_of: Callable[[Any], object]) -> None:
    primitives.define(name)(lambda value, bound=0: _bounded(name, key_of(value), bound))


def _define_string_hash(name: str, key_of: Callable[[str], str]) -> None:
    @primitives.define(name)
    def hash_of(string: object, bound: object = 0, start: object = ABSENT, end: object = ABSENT) -> int:
        return _bounded(name, key_of(text_between(name, string, start, end)), bound)


_define_hash("hash", _equal_key)
_define_hash("hash-by-identity", _eqv_key)
_define_string_hash("string-hash", str)
_define_string_hash("string-ci-hash", str.casefold)

# The rest is for the libraries' own use.


@primitives.define("new-table")
def new_table(same: object, hash_procedure: object) -> HashTable:
    """With #f for the hash procedure, takes the one that suits the predicate."""
    suited = {"eq?": "hash-by-identity", "string=?": "string-hash", "string-ci=?": "string-ci-hash"}
    return HashTable(same, hash_procedure or primitives[suited.get(primitive_name(same) or "", "hash")])


@primitives.define("has-buckets?")
def has_buckets_p(who: Symbol, table: Any) -> object:
    if type(table) is not HashTable:
        _table(who.name, table)
    return None if table.buckets is None else TRUE


@primitives.define("bucket-ref")
def bucket_ref(table: Any, code: object) -> object:
    return table.buckets.get(
        checked("hash table", int, "an exact integer from the hash procedure", code), NIL
    )


@primitives.define("bucket-set!")
def bucket_set(table: Any, code: int, held_keys: object) -> object:
    table.buckets[code] = held_keys
    if held_keys is NIL:
        del table.buckets[code]
    return UNSPECIFIED


@primitives.define("entry-ref")
def entry_ref(table: HashTable, key: object) -> Pair | None:
    return table.entries.get(table.key_of(key))


@primitives.define("entry-set!")
def entry_set(table: HashTable, key: object, value: object) -> object:
    entry = Pair()
    entry.car = key
    table.entries.setdefault(table.key_of(key), entry).cdr = value
    return UNSPECIFIED


@primitives.define("entry-delete!")
def entry_delete(table: HashTable, key: object) -> object:
    table.entries.pop(table.key_of(key), None)
    return UNSPECIFIED


@primitives.define("newest-entry")
def newest_entry(table: HashTable) -> Pair | None:
    """`reversed` would step over every deleted entry each time. `popitem` does so once."""
    if not table.entries:
        return None
    return table.entries.setdefault(*table.entries.popitem())


@primitives.define("as-immutable")
def as_immutable(table: HashTable) -> HashTable:
    table.is_mutable = False
    return table


@primitives.define("needs-bound?")
def needs_bound_p(hash_procedure: Any) -> object:
    return TRUE if hasattr(hash_procedure, "__code__") and arity(hash_procedure)[0] == 2 else None
