"""The procedures of `numeric_vectors` for complex and half types. Most programs need not wait for these."""

from schemecu.scheme.builtins.numeric_vectors import define_procedures
from schemecu.values.primitives import Primitives
from schemecu.values.scalars import ELEMENT_TYPES

primitives = Primitives()

define_procedures(primitives, [each for each in ELEMENT_TYPES if each.is_packed])
