/* Arithmetic with the results of schemecu/scheme/builtins. Each function gives false where the result would be
   a bignum, a ratio, a complex number or an error. */
#pragma once

#include <limits.h>

#include "values.h"

/* The library's own functions, which the compiler must not fold or replace: Python calls the same ones. */
#define LIBRARY(name, ...) double library_##name(__VA_ARGS__) __asm__(#name) __attribute__((const))
LIBRARY(sin, double); LIBRARY(cos, double); LIBRARY(tan, double);
LIBRARY(asin, double); LIBRARY(acos, double); LIBRARY(atan, double);
LIBRARY(exp, double); LIBRARY(log, double);
LIBRARY(atan2, double, double); LIBRARY(pow, double, double);

#define is_finite __builtin_isfinite

INLINE bool fits_float(long integer) { return integer + (1ul << 53) <= 1ul << 54; }
INLINE bool is_fixnum(long integer) { return integer + (1ul << FIXNUM_WIDTH - 1) < 1ul << FIXNUM_WIDTH; }

INLINE long wrap_fixnum(unsigned long bits) { return (long)(bits << 64 - FIXNUM_WIDTH) >> 64 - FIXNUM_WIDTH; }

#define ARITHMETIC(name, operator, builtin)                                                        \
  INLINE bool name##_integers(long a, long b, long *result) { return !builtin(a, b, result); }     \
  INLINE bool name(Number a, Number b, Number *result) {                                           \
    if (a.is_float | b.is_float) return *result = float_number(real_of(a) operator real_of(b)), true; \
    *result = integer_number(0);                                                                   \
    return !builtin(a.integer, b.integer, &result->integer);                                       \
  }
ARITHMETIC(add, +, __builtin_add_overflow)
ARITHMETIC(subtract, -, __builtin_sub_overflow)
ARITHMETIC(multiply, *, __builtin_mul_overflow)

/* Comparisons are exact, so an integer that meets a float must be one. */
INLINE bool is_exactly_real(Number a) { return a.is_float || fits_float(a.integer); }
INLINE bool are_comparable(Number a, Number b) {
  return !(a.is_float | b.is_float) || (is_exactly_real(a) && is_exactly_real(b));
}
#define COMPARE(a, operator, b) \
  ((a).is_float | (b).is_float ? real_of(a) operator real_of(b) : (a).integer operator (b).integer)

#define EXTREME(name, operator)                                                                  \
  INLINE double name##_floats(double a, double b) { return a operator b || a != a ? a : b; }     \
  INLINE Number name(Number a, Number b) {                                                       \
    if (a.is_float | b.is_float) return float_number(name##_floats(real_of(a), real_of(b)));     \
    return a.integer operator b.integer ? a : b;                                                 \
  }
EXTREME(maximum, >=)
EXTREME(minimum, <=)

INLINE bool negate(Number a, Number *result) {
  *result = (Number){a.is_float, -(unsigned long)a.integer, -a.real};
  return a.is_float || a.integer != LONG_MIN;
}

INLINE bool absolute(Number a, Number *result) {
  *result = (Number){a.is_float, a.integer < 0 ? -(unsigned long)a.integer : a.integer, __builtin_fabs(a.real)};
  return a.is_float || a.integer != LONG_MIN;
}

/* Processors divide 32 bits in a fraction of the time. A constant divisor needs no division at all. */
INLINE bool is_short_division(long a, long b) { return !__builtin_constant_p(b) && !((unsigned long)(a | b) >> 32); }
INLINE bool can_divide(long a, long b) { return b > 0 || (b && a != LONG_MIN); }
INLINE long truncate_quotient(long a, long b) { return is_short_division(a, b) ? (uint32_t)a / (uint32_t)b : a / b; }
INLINE long truncate_remainder(long a, long b) { return is_short_division(a, b) ? (uint32_t)a % (uint32_t)b : a % b; }

INLINE long floor_remainder(long a, long b) {
  if (__builtin_constant_p(b) && b > 0 && !(b & (b - 1))) return a & (b - 1);
  if (__builtin_constant_p(b) && b > 0 && likely(a >= 0)) return (unsigned long)a % b;
  long rest = truncate_remainder(a, b);
  return rest && (rest ^ b) < 0 ? rest + b : rest;
}

/* A global that had the value `usual` when the code was compiled probably has it still. */
#define DIVIDED(function, a, b, usual) (likely((b) == (usual)) ? function(a, usual) : function(a, b))

INLINE long floor_quotient(long a, long b) { return a / b - (a % b && (a ^ b) < 0); }

/* What is left of a * b + c, which may take 128 bits, after a division by a positive number. */
INLINE long wide_remainder(long a, long b, long c, long divisor, bool floors) {
  __int128 total = (__int128)a * b + c;
  if (!(divisor & (divisor - 1)) && (floors || total >= 0)) return total & (divisor - 1);
  long rest = total == (long)total ? (long)total % divisor : total % divisor;
  return floors && rest < 0 ? rest + divisor : rest;
}

/* The sign of the NaN is Python's. */
INLINE double divide_floats(double a, double b) {
  return unlikely(b == 0) && (a == 0 || a != a) ? __builtin_nan("") : a / b;
}

INLINE bool divide_integers(long a, long b, long *result) {
  return can_divide(a, b) && !truncate_remainder(a, b) && (*result = truncate_quotient(a, b), true);
}

INLINE bool divide(Number a, Number b, Number *result) {
  *result = integer_number(0);
  if (!(a.is_float | b.is_float)) return divide_integers(a.integer, b.integer, &result->integer);
  *result = float_number(divide_floats(real_of(a), real_of(b)));
  return b.is_float || b.integer;
}

/* The flonum nearest to a quotient, without the ratio. An exact zero has no sign. */
INLINE bool inexact_quotient(Number a, Number b, double *result) {
  if (a.is_float | b.is_float) return *result = divide_floats(real_of(a), real_of(b)), b.is_float || b.integer;
  *result = a.integer ? (double)a.integer / b.integer : 0;
  return b.integer && fits_float(a.integer) && fits_float(b.integer);
}

INLINE bool exact(Number a, long *result) {
  if (!a.is_float) return *result = a.integer, true;
  return __builtin_fabs(a.real) < 0x1p63 && (*result = a.real) == a.real;
}

#define ROUNDED(function, a) ((Number){(a).is_float, (a).integer, function((a).real)})

/* It leaves ratios, complex numbers and whatever else is unusual to Python. */
INLINE bool is_number(Value value, bool *result) {
  Object *type = object_in(value)->type;
  *result = value.tag != OBJECT || type == &PyLong_Type || type == &PyFloat_Type;
  return *result || type == host.pair || type == host.symbol || type == host.nil->type || type == host.string;
}

INLINE bool is_integer(Number a) { return !a.is_float || (is_finite(a.real) && __builtin_floor(a.real) == a.real); }

INLINE bool square_root(Number a, Number *result) {
  double root = __builtin_sqrt(real_of(a));
  if (a.is_float) return *result = float_number(root), !(a.real < 0);
  if ((unsigned long)a.integer >> 52) return false;
  return *result = (long)root == root ? integer_number(root) : float_number(root), true;
}

/* Below 2^52, the rounded root never reaches the next integer. */
INLINE long integer_root(long square) { return __builtin_sqrt(square); }

INLINE bool integer_power(long base, long power, long *result) {
  if (base == -1) return *result = power & 1 ? -1 : 1, true;
  if ((unsigned long)power > 64) return false;
  for (*result = 1; power; power--)
    if (__builtin_mul_overflow(*result, base, result)) return false;
  return true;
}

/* Whether `pow` surely gives the rounded product as the square. At these sizes it errs by less than 1/64 of the
   last place before it rounds, so only a square as near as that to a tie may go the other way. */
INLINE bool is_square_clear(double base) {
  unsigned long digits = (unsigned long)float_value(base).bits << 11 | 1ul << 63;
  unsigned long square = (unsigned __int128)digits * digits >> 64;
  unsigned long dropped = square << !(square >> 63) & 2047;
  return dropped - (1024 - 34) > 2 * 34 && __builtin_fabs(base) > 0x1p-40 && __builtin_fabs(base) < 0x1p40;
}

/* The compiler keeps a loop's numbers in registers only if it knows that the call is rare. */
static COLD __attribute__((const)) double unclear_square(double base) { return library_pow(__builtin_fabs(base), 2); }

/* As in Python, the sign of a negative base is dealt with apart. */
INLINE bool float_power(double base, Number power, double *result) {
  if (real_of(power) == 2) {
    if (likely(is_square_clear(base))) return *result = base * base, true;
    return is_finite(*result = unclear_square(base));
  }
  /* It is exact, so the compiler can fold it, and make a product of a division by it. */
  if (base == 2 && !power.is_float && power.integer + 1022ul <= 2045)
    return *result = real_in(integer_value((power.integer + 1023) << 52)), true;
  if (power.is_float ? !(base > 0 && is_finite(power.real)) : (int32_t)power.integer != power.integer) return false;
  double size = library_pow(__builtin_fabs(base), real_of(power));
  *result = !power.is_float && power.integer & 1 ? __builtin_copysign(size, base) : size;
  return is_finite(base) && is_finite(size);
}

INLINE bool power(Number base, Number exponent, Number *result) {
  *result = (Number){base.is_float | exponent.is_float};
  if (!result->is_float) return integer_power(base.integer, exponent.integer, &result->integer);
  return float_power(real_of(base), exponent, &result->real);
}

INLINE bool shift(long a, long count, long *result) {
  if (count < 0) return *result = a >> (count < -63 ? 63 : -count), true;
  return count < 64 && (*result = (unsigned long)a << count) >> count == a;
}

INLINE long greatest_common_divisor(long first, long second) {
  unsigned long a = __builtin_labs(first), b = __builtin_labs(second);
  for (unsigned long rest; b; a = b, b = rest) rest = a % b;
  return a;
}
