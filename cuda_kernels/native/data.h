/* Vectors, strings, pairs and records. Results are borrowed, unless they are new objects. */
#pragma once

#include "values.h"

/* Vectors of different types may share memory, as NumPy's views do. */
#define SHARED __attribute__((may_alias, aligned(1)))
typedef int8_t SHARED s8; typedef int16_t SHARED s16; typedef int32_t SHARED s32; typedef int64_t SHARED s64;
typedef uint8_t SHARED u8; typedef uint16_t SHARED u16; typedef uint32_t SHARED u32; typedef uint64_t SHARED u64;
typedef float SHARED f32; typedef double SHARED f64;

#define ELEMENT(type, view, index) (((type *)(view).items)[index])
#define EMPTY_VIEW ((View){NULL, 0})
#define IS_WITHIN(view, index) likely((unsigned long)(index) < (view).length)

/* While the host's copy is stale or must not be written, the slot holds a residency instead of memory. */
INLINE View numeric_view(Object *vector, int element, int size, int slot) {
  if (vector->type != host.numeric[element]) return EMPTY_VIEW;
  Memory *memory = (Memory *)SLOT(vector, slot);
  if (memory->head.type != &PyMemoryView_Type || memory->released) return EMPTY_VIEW;
  if (slot == NUMERIC_WRITE && memory->buffer.read_only) return EMPTY_VIEW;
  return (View){memory->buffer.data, (unsigned long)memory->buffer.length / size, size};
}

INLINE bool are_apart(View a, View b) {
  uintptr_t first = (uintptr_t)a.items, second = (uintptr_t)b.items;
  return first + a.length * a.item_size <= second || second + b.length * b.item_size <= first;
}

INLINE View list_view(Object *list) { return (View){((List *)list)->items, SIZE(list), sizeof(Object *)}; }

// While a graph is recorded the items are a subclass of list, whose methods Python must run.
INLINE View vector_view(Object *vector) {
  if (vector->type != host.vector) return EMPTY_VIEW;
  Object *items = SLOT(vector, VECTOR_ITEMS);
  return likely(items->type == &PyList_Type) ? list_view(items) : EMPTY_VIEW;
}

INLINE bool is_ascii(Object *text) {
  return text->type == &PyUnicode_Type && ((Text *)text)->compact && ((Text *)text)->ascii;
}

INLINE View ascii_view(Object *string) {
  if (string->type != host.string) return EMPTY_VIEW;
  Object *chars = SLOT(string, STRING_CHARS);
  return is_ascii(chars) ? (View){(char *)chars + ASCII_START, SIZE(chars), 1} : EMPTY_VIEW;
}

INLINE bool any_vector_length(Object *vector, long *length) {
  if (likely(vector->type == host.vector)) return *length = SIZE(SLOT(vector, VECTOR_ITEMS)), true;
  for (int element = 0; element < ELEMENT_TYPES; element++)
    if (vector->type == host.numeric[element]) return unbox_integer(object_value(SLOT(vector, NUMERIC_LENGTH)), length);
  return false;
}

INLINE bool numeric_length(Object *vector, int element, long *length) {
  return vector->type == host.numeric[element] && unbox_integer(object_value(SLOT(vector, NUMERIC_LENGTH)), length);
}

long text_code(Object *text, long index) __attribute__((pure));

/* The code at an index of any string, or -1. One that has been changed is a list of texts. */
INLINE long string_code(Object *string, long index) {
  if (string->type != host.string) return -1;
  Object *chars = SLOT(string, STRING_CHARS);
  if ((unsigned long)index >= SIZE(chars)) return -1;
  if (chars->type != &PyList_Type) return text_code(chars, index);
  Object *text = ((List *)chars)->items[index];
  return likely(((Text *)text)->ascii && ((Text *)text)->compact) ? ((uint8_t *)text)[ASCII_START] : text_code(text, 0);
}

bool string_set(Object *string, long index, long code);

/* For a numeric vector of any type. `element_at` gives an object if it fails. */
Value element_at(Object *vector, long index) __attribute__((pure));
bool set_element_at(Object *vector, long index, Value);

INLINE bool any_vector_ref(Object *vector, long index, Value *element) {
  View view = vector_view(vector);
  if ((unsigned long)index < view.length) return *element = object_value(ELEMENT(Object *, view, index)), true;
  return (*element = element_at(vector, index)).tag != OBJECT;
}

INLINE bool any_vector_set(Object *vector, long index, Value element) {
  View view = vector_view(vector);
  if ((unsigned long)index >= view.length) return set_element_at(vector, index, element);
  return store(&ELEMENT(Object *, view, index), element), true;
}

INLINE Object *cons(Value first, Value rest) {
  Object *car = box(retain_value(first)), *cdr = box(retain_value(rest)), *pair = new_pair();
  CAR(pair) = car;
  CDR(pair) = cdr;
  return pair;
}

/* `path` has a bit for each step, set for cdr, with the first step lowest and a 1 above the last. */
INLINE bool follow(Object *pair, int path, Object **part) {
#pragma GCC unroll 4
  for (; path > 1; path >>= 1) {
    if (unlikely(pair->type != host.pair)) return false;
    pair = path & 1 ? CDR(pair) : CAR(pair);
  }
  return *part = pair, true;
}

INLINE bool list_tail(Object *list, long count, Object **tail) {
  if ((unsigned long)count >> 14) return false;
  for (; count; count--, list = CDR(list))
    if (list->type != host.pair) return false;
  return *tail = list, true;
}

/* A variable that closures share is a list, which is empty until the variable is defined. */
#define BOXED(list) (((List *)(list))->items[0])

void define_box(Object *list, Value);

INLINE void set_box(Object *list, Value value) {
  if (likely(SIZE(list))) store(&BOXED(list), value);
  else define_box(list, value);
}

INLINE Object *new_record(Object *type, int count, const Value *fields) {
  Object *record = new_instance(type);
  for (int index = 0; index < count; index++) SLOT(record, FIRST_SLOT + 8 * index) = box(retain_value(fields[index]));
  return record;
}

/* Whether two values are the same, or UNKNOWN. */
enum { DIFFERENT, SAME, UNKNOWN };
int compare_eqv(Value, Value) __attribute__((pure));
int compare_equal(Value, Value);

INLINE bool is_eqv(Value a, Value b, bool *result) {
  if (a.tag == b.tag && a.bits == b.bits) return *result = true;
  long left, right;
  if (a.tag == INTEGER || b.tag == INTEGER)
    return *result = unbox_integer(a, &left) && unbox_integer(b, &right) && left == right, true;
  if (object_in(a)->type == host.symbol || object_in(b)->type == host.symbol) return *result = false, true;
  int verdict = compare_eqv(a, b);
  return *result = verdict == SAME, verdict != UNKNOWN;
}

INLINE bool is_equal(Value a, Value b, bool *result) {
  if (a.tag != OBJECT || b.tag != OBJECT) return is_eqv(a, b, result);
  int verdict = compare_equal(a, b);
  return *result = verdict == SAME, verdict != UNKNOWN;
}

/* These give NULL, or -1, for a list that is improper or so long that it may be circular, and after Ctrl-C. */
long list_length(Object *list);
Object *reversed(Object *list);
Object *appended(Object *front, Value back);
Object *search(Value item, Object *list, bool by_key, bool by_contents);

Object *list_to_vector(Object *list, bool is_reversed);

Object *items_to_list(Object *tuple, long from);
Object *tuple_of(int count, const Value *items);
Object *new_vector(int count, const Value *items);
Object *filled_vector(long length, Value fill);
Object *new_box(int count, const Value *items);
Object *new_values(int count, const Value *items);
