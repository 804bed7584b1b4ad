/* Ratios whose terms have 64 bits, without the cost of a primitive's Python frames. It is part of runtime.c. */
#include "numbers.h"

/* Its denominator is positive. */
typedef struct { long numerator, denominator; } Fraction;

static bool is_ratio(Value value) { return object_in(value)->type == host.ratio; }

static bool unbox_fraction(Value value, Fraction *fraction) {
  if (!is_ratio(value)) return fraction->denominator = 1, unbox_integer(value, &fraction->numerator);
  return unbox_integer(object_value(SLOT(value.bits, RATIO_NUMERATOR)), &fraction->numerator) &&
         unbox_integer(object_value(SLOT(value.bits, RATIO_DENOMINATOR)), &fraction->denominator);
}

/* NULL if the terms are too large, or the quotient is an error. */
static Object *new_ratio(__int128 numerator, __int128 denominator) {
  if (denominator < 0) numerator = -numerator, denominator = -denominator;
  if (!denominator || denominator > LONG_MAX || numerator > LONG_MAX || numerator < -LONG_MAX) return NULL;
  long common = greatest_common_divisor(numerator, denominator);
  if (common == denominator) return box_integer((long)numerator / common);
  Object *ratio = new_instance(host.ratio);
  SLOT(ratio, RATIO_NUMERATOR) = box_integer((long)numerator / common);
  SLOT(ratio, RATIO_DENOMINATOR) = box_integer((long)denominator / common);
  return ratio;
}

/* `order` has the sign of the first operand less the second. NULL unless the primitive is a comparison. */
static Object *compared(Object *primitive, int order) {
  return primitive == host.less       ? retain(boolean(order < 0))
         : primitive == host.greater  ? retain(boolean(order > 0))
         : primitive == host.equal    ? retain(boolean(order == 0))
         : primitive == host.at_most  ? retain(boolean(order <= 0))
         : primitive == host.at_least ? retain(boolean(order >= 0))
                                      : NULL;
}

static Object *of_fractions(Object *primitive, Fraction a, Fraction b) {
  __int128 left = (__int128)a.numerator * b.denominator, right = (__int128)b.numerator * a.denominator;
  __int128 denominator = (__int128)a.denominator * b.denominator;
  if (primitive == host.add) return new_ratio(left + right, denominator);
  if (primitive == host.subtract) return new_ratio(left - right, denominator);
  if (primitive == host.multiply) return new_ratio((__int128)a.numerator * b.numerator, denominator);
  if (primitive == host.divide) return new_ratio(left, right);
  return compared(primitive, (left > right) - (left < right));
}

/* One is a flonum and the other a rounded ratio. Rounding keeps their order, unless it makes them equal. */
static Object *of_reals(Object *primitive, double a, double b) {
  if (!(a < b || a > b)) return NULL;
  if (primitive == host.add) return new_float(a + b);
  if (primitive == host.subtract) return new_float(a - b);
  if (primitive == host.multiply) return new_float(a * b);
  if (primitive == host.maximum) return new_float(a > b ? a : b);
  if (primitive == host.minimum) return new_float(a < b ? a : b);
  return compared(primitive, a < b ? -1 : 1);
}

/* A new result, or NULL if the primitive must be called. */
static Object *compute_rationally(Object *primitive, int count, const Value *arguments) {
  Fraction a, b;
  double x, y;
  if (count == 1 && primitive == host.absolute && unbox_fraction(arguments[0], &a))
    return new_ratio(a.numerator, a.numerator < 0 ? -a.denominator : a.denominator);
  if (count != 2) return NULL;
  Value first = arguments[0], second = arguments[1];
  if (unbox_fraction(first, &a) && unbox_fraction(second, &b)) return of_fractions(primitive, a, b);
  bool is_mixed = is_ratio(first) ? unbox_float(second, &y) : is_ratio(second) && unbox_float(first, &x);
  is_mixed = is_mixed && is_plain(first) && is_plain(second);
  return is_mixed && unbox_real(first, &x) && unbox_real(second, &y) ? of_reals(primitive, x, y) : NULL;
}
