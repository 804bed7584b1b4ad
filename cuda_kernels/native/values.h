/* Conversions among the representations of a value. One that may fail gives false. */
#pragma once

#include "runtime.h"

INLINE Value integer_value(long integer) { return (Value){INTEGER, integer}; }
INLINE Value object_value(Object *object) { return (Value){OBJECT, (long)object}; }

INLINE Value float_value(double real) {
  Value value = {FLOAT};
  __builtin_memcpy(&value.bits, &real, sizeof real);
  return value;
}

INLINE double real_in(Value value) {
  double real;
  __builtin_memcpy(&real, &value.bits, sizeof real);
  return real;
}

INLINE Number integer_number(long integer) { return (Number){false, integer, 0}; }
INLINE Number float_number(double real) { return (Number){true, 0, real}; }
INLINE Number number_in(Value value) { return (Number){value.tag == FLOAT, value.bits, real_in(value)}; }
INLINE Value number_value(Number n) { return n.is_float ? float_value(n.real) : integer_value(n.integer); }
INLINE double real_of(Number n) { return n.is_float ? n.real : n.integer; }
INLINE Object *boolean(bool truth) { return truth ? host.true_value : Py_None; }
INLINE Object *character_of(long code) { return code < SMALL_CHARS ? host.characters[code] : character(code); }

/* For tests of type or identity. An unboxed number gives an object that is no Scheme value. */
INLINE Object *object_in(Value value) { return value.tag == OBJECT ? (Object *)value.bits : &_Py_EllipsisObject; }

INLINE Value retain_value(Value value) {
  if (value.tag == OBJECT) retain((Object *)value.bits);
  return value;
}

INLINE void release_value(Value value) {
  if (value.tag == OBJECT) release((Object *)value.bits);
}

INLINE void replace_value(Value *place, Value value) {
  Value old = *place;
  *place = value;
  release_value(old);
}

INLINE Object *box_integer(long integer) {
  return (unsigned long)integer < SMALL_INTEGERS ? retain(host.integers[integer]) : new_integer(integer);
}

/* Takes over the value's reference. */
INLINE Object *box(Value value) {
  if (value.tag == OBJECT) return (Object *)value.bits;
  return value.tag == INTEGER ? box_integer(value.bits) : new_float(real_in(value));
}

INLINE bool unbox_integer(Value value, long *integer) {
  if (value.tag == OBJECT) {
    Integer *object = (Integer *)value.bits;
    if (unlikely(object->head.type != &PyLong_Type)) return false;
    long digits = signed_digits(object);
    if (likely(digits + 1ul <= 2)) return *integer = digits * object->digits[0], true;
    bool has_three = digits == 3 || digits == -3;
    if (digits + 3ul > 6 || (has_three && object->digits[2] > 8)) return false;
    unsigned long size = object->digits[0] | (unsigned long)object->digits[1] << DIGIT_BITS;
    if (has_three) size |= (unsigned long)object->digits[2] << 2 * DIGIT_BITS;
    *integer = digits < 0 ? -size : size;
    return (*integer < 0) == (digits < 0);
  }
  *integer = value.bits;
  return value.tag == INTEGER;
}

INLINE bool unbox_float(Value value, double *real) {
  if (value.tag == FLOAT) return *real = real_in(value), true;
  if (object_in(value)->type != &PyFloat_Type) return false;
  return *real = ((Float *)value.bits)->value, true;
}

INLINE bool unbox_number(Value value, Number *number) {
  *number = integer_number(0);
  return (number->is_float = unbox_float(value, &number->real)) || unbox_integer(value, &number->integer);
}

/* As a number is converted where it meets a flonum. */
INLINE bool unbox_real(Value value, double *real) {
  long integer;
  if (likely(unbox_float(value, real))) return true;
  if (likely(unbox_integer(value, &integer))) return *real = integer, true;
  if (object_in(value)->type != host.ratio) return false;
  value = ratio_as_real((Object *)value.bits);
  return *real = real_in(value), value.tag == FLOAT;
}

INLINE bool unbox_character(Value value, long *code) {
  return object_in(value)->type == host.character && unbox_integer(object_value(SLOT(value.bits, CHAR_CODE)), code);
}

/* Whether a value is what it would be if it were unboxed and boxed again. See schemecu/values/precision.py. */
INLINE bool is_plain(Value value) {
  Object *object = object_in(value);
  return object->type != &PyFloat_Type || likely(!SIZE(host.declared)) || !is_declared(object);
}

/* Gives a borrowed value, unboxed as far as `kinds` allows. */
INLINE bool admit(Object *object, int kinds, Object *known, Value *value) {
  long integer;
  double real;
  *value = object_value(object);
  if (known) return object == known || code_of(object) == known;
  if (kinds & MAY_BE_INTEGER && unbox_integer(*value, &integer)) return *value = integer_value(integer), true;
  if (kinds & MAY_BE_FLOAT && unbox_float(*value, &real) && is_plain(*value)) return *value = float_value(real), true;
  return kinds & MAY_BE_OBJECT;
}

/* Stores a borrowed value. A number that nothing else holds is overwritten, which saves making another. */
INLINE void store(Object **place, Value value) {
  Object *old = *place;
  if (value.tag == FLOAT && old->type == &PyFloat_Type && REFERENCES(old) == 1) {
    ((Float *)old)->value = real_in(value);
    return;
  }
  if (value.tag == INTEGER && old->type == &PyLong_Type && REFERENCES(old) == 1) {
    unsigned long size = value.bits < 0 ? -(unsigned long)value.bits : value.bits;
    if (size > SMALL_INTEGERS && size < 1 << DIGIT_BITS && signed_digits((Integer *)old) + 1ul <= 2) {
      ((Integer *)old)->size = one_digit(value.bits < 0);
      ((Integer *)old)->digits[0] = size;
      return;
    }
  }
  replace(place, box(retain_value(value)));
}
