/* The operations of data.h that are too long to be inlined. It is part of runtime.c. */
#include "data.h"

int PyList_Append(Object *, Object *);
int PyUnicode_Compare(Object *, Object *);
uint32_t PyUnicode_ReadChar(Object *, ssize_t);

/* Python makes the longer walks, since it can tell a circular list. */
enum { LONG_WALK = 1 << 10, LONGEST_WALK = 1 << 22, MOST_COMPARED = 20000, DEEPEST_COMPARED = 200 };
/* It compares the longer strings too, since its frame gives Ctrl-C a chance. */
enum { LONGEST_TEXT = 1 << 14 };

/* Turns that each walk a long list would keep Ctrl-C waiting for the next poll. */
static bool is_interrupted_after(long steps) {
  if (steps < LONG_WALK) return false;
  host.budget -= steps;
  return PyErr_Occurred() || PyErr_CheckSignals();
}

long text_code(Object *text, long index) { return PyUnicode_ReadChar(text, index); }

/* A string's first change turns its text into a list, which is left to Python. */
bool string_set(Object *string, long index, long code) {
  if (string->type != host.string) return false;
  Object *chars = SLOT(string, STRING_CHARS);
  if (chars->type != &PyList_Type || (unsigned long)index >= SIZE(chars)) return false;
  replace(&((List *)chars)->items[index], retain(SLOT(character_of(code), CHAR_TEXT)));
  return true;
}

#define EACH_FLOAT(X) X(F32, f32) X(F64, f64)
#define EACH_INTEGER(X) X(S32, s32) X(U8, u8) X(S64, s64) X(U32, u32) X(S16, s16) X(U16, u16) X(S8, s8) X(U64, u64)
#define WITHIN(element, type, slot) \
  ((unsigned long)index < (view = numeric_view(vector, element, sizeof(type), slot)).length)

Value element_at(Object *vector, long index) {
  View view;
#define READ_FLOAT(element, type) \
  if (WITHIN(element, type, NUMERIC_READ)) return float_value(ELEMENT(type, view, index));
#define READ_INTEGER(element, type)                                                                  \
  if (WITHIN(element, type, NUMERIC_READ) && (element != U64 || ELEMENT(s64, view, index) >= 0))     \
    return integer_value(ELEMENT(type, view, index));
  EACH_FLOAT(READ_FLOAT)
  EACH_INTEGER(READ_INTEGER)
  return object_value(NULL);
}

bool set_element_at(Object *vector, long index, Value value) {
  View view;
  double real;
  long integer;
#define WRITE_FLOAT(element, type) \
  if (WITHIN(element, type, NUMERIC_WRITE)) \
    return unbox_real(value, &real) && (ELEMENT(type, view, index) = real, true);
#define WRITE_INTEGER(element, type)                                                                    \
  if (WITHIN(element, type, NUMERIC_WRITE))                                                             \
    return unbox_integer(value, &integer) && (type)integer == integer && (element != U64 || integer >= 0) && \
           (ELEMENT(type, view, index) = integer, true);
  EACH_FLOAT(WRITE_FLOAT)
  EACH_INTEGER(WRITE_INTEGER)
  return false;
}

/* Whether `equal?` is identity for it. */
static bool is_unique(Object *object) {
  Object *type = object->type;
  return type == host.symbol || type == host.character || type == host.nil->type || object == Py_None;
}

int compare_eqv(Value a, Value b) {
  Number left, right;
  if (a.tag == b.tag && a.bits == b.bits) return SAME;
  bool has_left = unbox_number(a, &left), has_right = unbox_number(b, &right);
  if (!has_left && !has_right) {
    Object *first = object_in(a), *type = first->type;
    bool has_identity = is_unique(first) || type == host.pair || type == host.vector || type == host.string;
    return type != object_in(b)->type || has_identity || type == &PyFunction_Type ? DIFFERENT : UNKNOWN;
  }
  if (has_left != has_right || left.is_float != right.is_float) return DIFFERENT;
  if (!left.is_float) return left.integer == right.integer;
  return float_value(left.real).bits == float_value(right.real).bits ||
         (left.real != left.real && right.real != right.real);
}

static int compare_parts(Object *a, Object *b, int *steps, int depth) {
  for (; a != b && a->type == host.pair && b->type == host.pair; a = CDR(a), b = CDR(b)) {
    if (--*steps < 0 || depth > DEEPEST_COMPARED) return UNKNOWN;
    int verdict = compare_parts(CAR(a), CAR(b), steps, depth + 1);
    if (verdict != SAME) return verdict;
  }
  if (a == b) return SAME;
  if (a->type != b->type || is_unique(a)) return DIFFERENT;
  if (a->type == &PyLong_Type || a->type == &PyFloat_Type) return compare_eqv(object_value(a), object_value(b));
  if (a->type != host.string) return UNKNOWN;
  a = SLOT(a, STRING_CHARS), b = SLOT(b, STRING_CHARS);
  bool are_texts = a->type == &PyUnicode_Type && b->type == a->type;
  return are_texts && SIZE(a) <= LONGEST_TEXT ? !PyUnicode_Compare(a, b) : UNKNOWN;
}

int compare_equal(Value a, Value b) {
  int steps = MOST_COMPARED;
  int verdict = compare_parts(object_in(a), object_in(b), &steps, 0);
  return is_interrupted_after(MOST_COMPARED - steps) ? UNKNOWN : verdict;
}

long list_length(Object *list) {
  long length = 0;
  for (; list->type == host.pair && length < LONGEST_WALK; length++) list = CDR(list);
  return list == host.nil && !is_interrupted_after(length) ? length : -1;
}

/* Takes over the reference to `rest`. */
static Object *prepended(Object *first, Object *rest) {
  Object *pair = new_pair();
  CAR(pair) = retain(first);
  CDR(pair) = rest;
  return pair;
}

Object *reversed(Object *list) {
  if (list_length(list) < 0) return NULL;
  Object *result = retain(host.nil);
  for (; list != host.nil && !is_short_of_memory; list = CDR(list)) result = prepended(CAR(list), result);
  return list == host.nil ? result : (release(result), NULL);
}

Object *appended(Object *front, Value back) {
  if (list_length(front) < 0) return NULL;
  Object *result, **end = &result;
  for (; front != host.nil && !is_short_of_memory; front = CDR(front)) {
    *end = prepended(CAR(front), NULL);
    end = &CDR(*end);
  }
  *end = box(retain_value(back));
  return front == host.nil ? result : (release(result), NULL);
}

/* `memv`, `member`, `assv` or `assoc`. */
Object *search(Value item, Object *list, bool by_key, bool by_contents) {
  for (long steps = 0; list->type == host.pair && steps < LONGEST_WALK; list = CDR(list), steps++) {
    Object *element = CAR(list);
    if (steps == LONG_WALK && is_interrupted_after(steps)) return NULL;
    if (by_key && element->type != host.pair) return NULL;
    Value other = object_value(by_key ? CAR(element) : element);
    bool is_found;
    if (!(by_contents ? is_equal(item, other, &is_found) : is_eqv(item, other, &is_found))) return NULL;
    if (is_found) return by_key ? element : list;
  }
  return list == host.nil ? Py_None : NULL;
}

Object *list_to_vector(Object *list, bool is_reversed) {
  long length = list_length(list);
  if (length < 0) return NULL;
  Object *items = PyList_New(length);
  if (!items) return PyErr_Clear(), NULL;
  for (long index = 0; index < length; index++, list = CDR(list))
    ((List *)items)->items[is_reversed ? length - 1 - index : index] = retain(CAR(list));
  Object *vector = new_instance(host.vector);
  SLOT(vector, VECTOR_ITEMS) = items;
  return vector;
}

Object *items_to_list(Object *tuple, long from) {
  Object *result = retain(host.nil);
  for (long index = SIZE(tuple); index-- > from;) result = prepended(ITEM(tuple, index), result);
  return result;
}

Object *new_box(int count, const Value *items) {
  Object *list = new_list(count);
  for (int index = 0; index < count; index++) ((List *)list)->items[index] = box(retain_value(items[index]));
  return list;
}

Object *new_vector(int count, const Value *items) {
  Object *vector = new_instance(host.vector);
  SLOT(vector, VECTOR_ITEMS) = new_box(count, items);
  return vector;
}

Object *filled_vector(long length, Value fill) {
  Object *item = box(retain_value(fill)), *items = new_list(length);
  for (long index = 0; index < length; index++) ((List *)items)->items[index] = retain(item);
  release(item);
  Object *vector = new_instance(host.vector);
  SLOT(vector, VECTOR_ITEMS) = items;
  return vector;
}

void define_box(Object *list, Value value) {
  Object *object = box(retain_value(value));
  while (PyList_Append(list, object)) give_up_reserve();
  release(object);
}

Object *tuple_of(int count, const Value *items) {
  Object *tuple = new_tuple(count);
  for (int index = 0; index < count; index++) ITEM(tuple, index) = box(retain_value(items[index]));
  return tuple;
}

Object *new_values(int count, const Value *items) {
  Object *values = new_instance(host.values);
  SLOT(values, FIRST_SLOT) = tuple_of(count, items);
  return values;
}
