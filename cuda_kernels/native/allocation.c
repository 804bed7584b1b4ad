/* Making objects. It is part of runtime.c. */
#include <sys/mman.h>

#include "values.h"

Object *PyList_New(ssize_t);
Object *PyCell_New(Object *);
Object *PyFunction_New(Object *code, Object *globals);
Object *PyDict_GetItem(Object *, Object *key);
int PyDict_SetItem(Object *, Object *key, Object *value);
Object *PyUnicode_FromOrdinal(int);
int PyDict_Contains(Object *, Object *key);
void _Py_Dealloc(Object *);
_Noreturn void Py_FatalError(const char *);

/* Generated code does not test what it allocates. When memory runs out, address space that was kept in reserve
   is given up, which lasts until the next poll, and that raises the error. */
enum { RESERVE_BYTES = 64 << 20 };
static void *reserve = MAP_FAILED;
static bool is_short_of_memory;

static bool keep_reserve(void) {
  if (reserve == MAP_FAILED)
    reserve = mmap(NULL, RESERVE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  is_short_of_memory = false;
  return reserve != MAP_FAILED;
}

static COLD void give_up_reserve(void) {
  if (reserve == MAP_FAILED) Py_FatalError("out of memory");
  PyErr_Clear();
  munmap(reserve, RESERVE_BYTES);
  reserve = MAP_FAILED;
  is_short_of_memory = true;
  host.budget = -1;
}

#define allocated(making) ({ Object *made; while (unlikely(!(made = (making)))) give_up_reserve(); made; })

Object *new_integer(long integer) { return allocated(PyLong_FromLongLong(integer)); }
Object *new_float(double real) { return allocated(PyFloat_FromDouble(real)); }
Object *new_instance(Object *type) { return allocated(PyType_GenericAlloc(type, 0)); }
Object *new_list(long length) { return allocated(PyList_New(length)); }
Object *new_tuple(long length) { return allocated(PyTuple_New(length)); }

/* Pairs that have died during this run, linked by their cdrs. To Python they are alive, and have no car. */
enum { MOST_SPARE_PAIRS = 1 << 15, DEEPEST_DISPOSAL = 50 };
static Object *spare_pairs;
static int spare_count, disposal_depth;

Object *new_pair(void) {
  Object *pair = spare_pairs;
  if (!pair) return new_instance(host.pair);
  spare_pairs = CDR(pair);
  CDR(pair) = NULL;
  spare_count--;
  return pair;
}

void dispose(Object *object) {
  while (object->type == host.pair && spare_count < MOST_SPARE_PAIRS && disposal_depth < DEEPEST_DISPOSAL) {
    Object *first = CAR(object), *rest = CDR(object);
    REFERENCES(object) = 1;
    CAR(object) = NULL;
    CDR(object) = spare_pairs;
    spare_pairs = object;
    spare_count++;
    disposal_depth++;
    release(first);
    disposal_depth--;
    if (!rest || !IS_COUNTED(rest) || --REFERENCES(rest)) return;
    object = rest;
  }
  _Py_Dealloc(object);
}

static void free_spare_pairs(void) {
  while (spare_pairs) {
    Object *pair = new_pair();
    if (!--REFERENCES(pair)) _Py_Dealloc(pair);
  }
}

/* Its cells are empty. */
Object *new_closure(Object *code, Object *variables, int count) {
  Object *closure = allocated(PyFunction_New(code, variables));
  if (!count) return closure;
  Object *cells = new_tuple(count);
  for (int index = 0; index < count; index++) ITEM(cells, index) = allocated(PyCell_New(NULL));
  ((Function *)closure)->cells = cells;
  return closure;
}

/* The result is borrowed from the table of characters. This runs no Python code, so no signal can fail it. */
Object *character(long code) {
  Object *text = allocated(PyUnicode_FromOrdinal(code)), *found = PyDict_GetItem(host.chars, text);
  if (!found) {
    found = new_instance(host.character);
    SLOT(found, CHAR_TEXT) = retain(text);
    SLOT(found, CHAR_CODE) = new_integer(code);
    while (PyDict_SetItem(host.chars, text, found)) give_up_reserve();
    release(found);
  }
  release(text);
  return found;
}

bool is_declared(Object *flonum) {
  Object *address = new_integer((long)flonum);
  bool is_there = PyDict_Contains(host.declared, address);
  release(address);
  return is_there;
}

Value ratio_as_real(Object *ratio) {
  long top, bottom;
  bool is_small = unbox_integer(object_value(SLOT(ratio, RATIO_NUMERATOR)), &top) &&
                  unbox_integer(object_value(SLOT(ratio, RATIO_DENOMINATOR)), &bottom) &&
                  top + (1ul << 53) <= 1ul << 54 && bottom <= 1l << 53;
  return is_small ? float_value((double)top / bottom) : object_value(ratio);
}
