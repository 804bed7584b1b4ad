/* Bignums and sums of lists, without the cost of a primitive's Python frame. It is part of runtime.c. */
#include "data.h"
#include "numbers.h"

typedef Object *Operator(Object *, Object *);
Operator PyNumber_Add, PyNumber_Subtract, PyNumber_Multiply, PyNumber_Remainder, PyNumber_FloorDivide;
Operator PyNumber_And, PyNumber_Or, PyNumber_Xor, PyNumber_Lshift, PyNumber_Rshift;
Object *PyNumber_Power(Object *, Object *, Object *modulus);
int PyObject_RichCompareBool(Object *, Object *, int relation);

enum { Py_LT = 0, Py_EQ = 2, Py_GT = 4, LONGEST_SHIFT = 1024, MOST_DIGITS = 200 };

static bool is_exact_integer(Value value) { return value.tag == INTEGER || object_in(value)->type == &PyLong_Type; }

/* Such numbers take so long that a frame costs nothing, and gives Ctrl-C its chance. */
static bool is_long(Value integer) {
  return integer.tag == OBJECT && __builtin_labs(signed_digits((Integer *)integer.bits)) > MOST_DIGITS;
}

static int sign_of(Value integer) {
  long size = integer.tag == INTEGER ? integer.bits : signed_digits((Integer *)integer.bits);
  return (size > 0) - (size < 0);
}

static Object *raised(Object *base, Object *power) { return PyNumber_Power(base, power, Py_None); }

/* Python's operator that does what a primitive does with two integers, if there is one. It may change `b`. */
static Operator *operator_for(Object *primitive, Value a, Value *b) {
  long count;
  if (primitive == host.add) return PyNumber_Add;
  if (primitive == host.subtract) return PyNumber_Subtract;
  if (primitive == host.multiply) return PyNumber_Multiply;
  if (primitive == host.and) return PyNumber_And;
  if (primitive == host.ior) return PyNumber_Or;
  if (primitive == host.xor) return PyNumber_Xor;
  if (primitive == host.shift && unbox_integer(*b, &count) && count + LONGEST_SHIFT + 0ul <= 2 * LONGEST_SHIFT)
    return *b = integer_value(count < 0 ? -count : count), count < 0 ? PyNumber_Rshift : PyNumber_Lshift;
  if (sign_of(*b) <= 0) return NULL;
  if (primitive == host.power && unbox_integer(a, &count) && unbox_integer(*b, &count) && count <= 64) return raised;
  if (primitive == host.modulo || (primitive == host.remainder && sign_of(a) >= 0)) return PyNumber_Remainder;
  return primitive == host.quotient && sign_of(a) >= 0 ? PyNumber_FloorDivide : NULL;
}

/* `apply` of + or * to two or more numbers that can be unboxed. A new result, or else NULL. */
static Object *fold_numbers(Object *primitive, Object *list) {
  Number total, next;
  if ((primitive != host.add && primitive != host.multiply) || list_length(list) < 2) return NULL;
  if (!unbox_number(object_value(CAR(list)), &total)) return NULL;
  for (list = CDR(list); list != host.nil; list = CDR(list)) {
    if (!unbox_number(object_value(CAR(list)), &next)) return NULL;
    if (!(primitive == host.add ? add(total, next, &total) : multiply(total, next, &total))) return NULL;
  }
  return box(number_value(total));
}

/* False if the primitive must be called. Otherwise the result is new, or NULL after an exception. */
static bool compute_exactly(Object **result, Object *primitive, int count, const Value *arguments) {
  if (primitive == host.spread)
    return (*result = fold_numbers(object_in(arguments[0]), object_in(arguments[1]))) || PyErr_Occurred();
  if ((*result = compute_rationally(primitive, count, arguments))) return true;
  if (count == 1 && primitive == host.floor && object_in(arguments[0])->type == host.ratio) {
    Object *ratio = object_in(arguments[0]);
    return *result = PyNumber_FloorDivide(SLOT(ratio, RATIO_NUMERATOR), SLOT(ratio, RATIO_DENOMINATOR)), true;
  }
  if (count != 2 || !is_exact_integer(arguments[0]) || !is_exact_integer(arguments[1])) return false;
  Value a = arguments[0], b = arguments[1];
  int relation = primitive == host.less      ? Py_LT
                 : primitive == host.equal   ? Py_EQ
                 : primitive == host.greater ? Py_GT
                                             : -1;
  Operator *operator = operator_for(primitive, a, &b);
  if ((!operator && relation < 0) || is_long(a) || is_long(b)) return false;
  Object *first = box(retain_value(a)), *second = box(retain_value(b));
  *result = operator ? operator(first, second) : retain(boolean(PyObject_RichCompareBool(first, second, relation)));
  release(first);
  release(second);
  return true;
}
