"""Einstein's notation, as steps that each multiply two operands and sum over some axes.

    "ij,jk,kl"   ->   ij,jk->ik   ik,kl->il

A label is a letter, or a negative number for an axis under the dots, counted back from their last.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from string import ascii_letters
from typing import TypeAlias

from schemecu.caches import MOST_ENTRIES
from schemecu.values.errors import SchemeError

Labels: TypeAlias = tuple[str | int, ...]

_DOTS = "..."


@dataclass(frozen=True)
class EinsumStep:
    """The product has the axes `kept`, and then those that are `summed`."""

    who: str
    operands: tuple[Labels, ...]
    kept: Labels
    summed: Labels

    @property
    def joint(self) -> Labels:
        return self.kept + self.summed


def _error(who: str, text: str, problem: str, hint: str | None = None) -> SchemeError:
    return SchemeError(f'{who}: in "{text}", {problem}', hint=hint)


def _labels(who: str, text: str, term: str, under_dots: int) -> Labels:
    before, dots, after = term.partition(_DOTS)
    for character in before + after:
        if character not in ascii_letters:
            hint = 'write a letter for each axis, as in "ij,jk->ik", and ... once for any others'
            raise _error(who, text, f'"{character}" is not a letter', hint)
    return (*before, *(range(-under_dots, 0) if dots else ()), *after)


def _operand(who: str, text: str, term: str, rank: int) -> Labels:
    labels = _labels(who, text, term, rank - len(term.replace(_DOTS, "", 1)))
    if len(labels) != rank:
        raise _error(who, text, f'"{term}" has {len(labels)} letters, and its array has rank {rank}')
    return labels


def _result(who: str, text: str, term: str | None, operands: list[Labels]) -> Labels:
    """By default it has the dots, and the letters that stand once, in the alphabet's order."""
    given = [label for operand in operands for label in operand]
    under_dots = len({label for label in given if isinstance(label, int)})
    if term is None:
        term = _DOTS + "".join(sorted(x for x in given if isinstance(x, str) and given.count(x) == 1))
    labels = _labels(who, text, term, under_dots)
    for label in labels:
        if label not in given:
            raise _error(who, text, f"the result has the letter {label}, and no array does")
        if labels.count(label) > 1:
            raise _error(who, text, f"the result has the letter {label} twice")
    if under_dots and _DOTS not in term:
        raise _error(who, text, "the result lacks the axes under the dots", "give the result ... too")
    return labels


@lru_cache(MOST_ENTRIES)
def steps_of(who: str, text: str, ranks: tuple[int, ...]) -> tuple[EinsumStep, ...]:
    """From left to right. Each but the first takes the result of the one before it, and one more operand."""
    inputs, arrow, output = "".join(text.split()).partition("->")
    terms = inputs.split(",")
    if len(terms) != len(ranks):
        raise _error(who, text, f"there are letters for {len(terms)} arrays, and {len(ranks)} are given")
    operands = [_operand(who, text, term, rank) for term, rank in zip(terms, ranks, strict=True)]
    result = _result(who, text, output if arrow else None, operands)
    steps: list[EinsumStep] = []
    while not steps or len(operands) > 1:
        taken, later = operands[:2], operands[2:]
        present = dict.fromkeys(label for operand in taken for label in operand)
        kept = tuple(x for x in present if any(x in each for each in (result, *later))) if later else result
        steps.append(EinsumStep(who, tuple(taken), kept, tuple(x for x in present if x not in kept)))
        operands = [kept, *later]
    return tuple(steps)
