/* From native code to Python: calls of primitives, and the frames that Python must finish. It is part of runtime.c.

   `host.frames` lists those frames, innermost first. Each is a tuple of the number of an exit, or else one of the
   numbers below, and a list of values. schemecu/native/resuming.py is the other side. */
#include <stdarg.h>

#include "data.h"
#include "numbers.h"

enum { GIVE = -1, RAISE = -2, BOUNCE = -3 };
/* The reasons for leaving that a module does not number. */
enum { INTERRUPTED = -1, TOO_DEEP = -2, UNKNOWN_CALLEE = -3, RAISED = -4 };
enum { POLL_PERIOD = 1 << 17, CALLEES_KEPT = 64 };

Object *PyObject_Vectorcall(Object *, Object *const *arguments, size_t count, Object *names);
int PyException_SetTraceback(Object *, Object *);

/* The module that is running, `registers.entries` when it started, and its turns and calls up to the last poll. */
static const Module *running;
static Object *entries;
static long spent;
/* For `--profile`. */
static long python_calls;

static void write_globals(void) {
  for (int index = 0; index < running->global_count; index++) {
    const Global *global = &running->globals[index];
    Value value = running->values[index], *stored = &running->stored[index];
    if (!global->is_assigned || (value.tag == stored->tag && value.bits == stored->bits)) continue;
    define((*running->links)[global->variables], (*running->links)[global->name], value);
    replace_value(stored, retain_value(value));
  }
}

void define(Object *variables, Object *name, Value value) {
  Object *object = box(retain_value(value));
  while (PyDict_SetItem(variables, name, object)) give_up_reserve();
  release(object);
}

/* Whether Scheme code has run meanwhile, and so may have changed any global. */
static bool is_disturbed(void) { return SLOT(host.registers, REGISTERS_ENTRIES) != entries; }

/* Takes over the reference to `values`. With an exception on its way out, no frame goes on. */
static void add_frame(int exit, Object *values) {
  if (PyErr_Occurred()) return release(values);
  Object *frame = new_tuple(2);
  ITEM(frame, 0) = new_integer(exit);
  ITEM(frame, 1) = values;
  if (!host.frames) host.frames = new_list(0);
  while (PyList_Append(host.frames, frame)) give_up_reserve();
  release(frame);
}

void leave(int exit, int count, ...) {
  Object *values = new_list(count);
  va_list variables;
  va_start(variables, count);
  for (int index = 0; index < count; index++) {
    Value value = va_arg(variables, Value);
    ((List *)values)->items[index] = value.tag == OBJECT && !value.bits ? retain(Py_None) : box(retain_value(value));
  }
  va_end(variables);
  add_frame(exit, values);
}

void leave_tail_call(Object *places) { leave(BOUNCE, 1, object_value(places)); }

static Value left_with(int exit, Object *object, int reason) {
  leave(exit, 1, object_value(object));
  release(object);
  host.missed = reason;
  return (Value){LEFT};
}

bool poll_python(void) {
  host.missed = TOO_DEEP;
  if ((char *)__builtin_frame_address(0) < host.stack_limit) return false;
  host.missed = INTERRUPTED;
  spent += POLL_PERIOD - host.budget;
  host.budget = POLL_PERIOD;
  if (is_short_of_memory) return PyErr_NoMemory();
  write_globals();
  Object *must_leave = PyObject_CallNoArgs(host.poll);
  release(must_leave);
  return must_leave == Py_False && !is_disturbed();
}

static Object *call_python(Object *callee, int count, const Value *arguments) {
  Object *objects[count + 1];
  python_calls += callee != host.is_callable;
  for (int index = 0; index < count; index++) objects[index] = box(retain_value(arguments[index]));
  Object *result = PyObject_Vectorcall(callee, objects, count, NULL);
  for (int index = 0; index < count; index++) release(objects[index]);
  return result;
}

bool compute(Value *result, Object *primitive, int count, const Value *arguments) {
  Object *object;
  if (PyErr_Occurred()) return false;
  if (!compute_exactly(&object, primitive, count, arguments)) object = call_python(primitive, count, arguments);
  if (object) return *result = object_value(object), true;
  /* Python will meet the error again, in its place. */
  if (PyErr_ExceptionMatches(host.error)) PyErr_Clear();
  host.missed = RAISED;
  return false;
}

Value perform(Object *primitive, int count, const Value *arguments) {
  write_globals();
  Object *result = call_python(primitive, count, arguments), *type, *error, *traceback;
  if (result) return is_disturbed() ? left_with(GIVE, result, UNKNOWN_CALLEE) : object_value(result);
  if (!PyErr_ExceptionMatches(PyExc_Exception)) return (Value){LEFT};
  PyErr_Fetch(&type, &error, &traceback);
  PyErr_NormalizeException(&type, &error, &traceback);
  if (traceback) PyException_SetTraceback(error, traceback);
  release(type);
  release(traceback);
  return left_with(RAISE, error, RAISED);
}

Object *rest_arguments(int from) {
  Object *tuple = new_tuple(host.call.count - from);
  for (int index = from; index < host.call.count; index++) ITEM(tuple, index - from) = box(host.call.arguments[index]);
  return tuple;
}

/* Python's answers to `is_callable`, for this run. */
static struct { Object *callee; int count; } callable[CALLEES_KEPT];
static bool has_callees;

static bool is_callable(Object *callee, int count) {
  __auto_type kept = &callable[((unsigned long)callee >> 4) * 0x9E3779B97F4A7C15 >> 58];
  if (kept->callee == callee && kept->count == count) return true;
  if (PyErr_Occurred()) return false;
  Object *answer = call_python(host.is_callable, 2, (Value[]){object_value(callee), integer_value(count)});
  release(answer);
  if (answer != Py_True) return false;
  replace(&kept->callee, retain(callee));
  kept->count = count;
  return has_callees = true;
}

static void forget_callees(void) {
  for (int index = 0; has_callees && index < CALLEES_KEPT; index++) replace(&callable[index].callee, NULL);
  has_callees = false;
}

/* Turns a call of `apply` into the call that it would make. */
static bool spread(void) {
  Value *arguments = host.call.arguments;
  int leading = host.call.count - 2;
  if (leading < 0 || !code_of(object_in(arguments[0]))) return false;
  Object *list = object_in(arguments[leading + 1]), *rest = list;
  long length = list_length(list);
  if (length < 0 || leading + length > MOST_ARGUMENTS) return false;
  host.call.callee = object_in(arguments[0]);
  host.call.places = NULL;
  memmove(arguments, arguments + 1, leading * sizeof(Value));
  for (host.call.count = leading; rest != host.nil; rest = CDR(rest))
    arguments[host.call.count++] = object_value(retain(CAR(rest)));
  release(list);
  return true;
}

/* These two stand for the primitives that are most often passed as procedures. */
static bool inspect(Object *callee, Object *object, Value *result) {
  bool is_pair = object->type == host.pair;
  Object *found = callee == host.is_null          ? boolean(object == host.nil)
                  : callee == host.is_pair        ? boolean(is_pair)
                  : callee == host.car && is_pair ? CAR(object)
                  : callee == host.cdr && is_pair ? CDR(object)
                                                  : NULL;
  return found && (*result = object_value(retain(found)), true);
}

static bool combine(Object *callee, Value first, Value second, Value *result) {
  Number a, b, c;
  if (callee == host.cons) return *result = object_value(cons(first, second)), true;
  if (!unbox_number(first, &a) || !unbox_number(second, &b)) return false;
  if (callee == host.less || callee == host.greater || callee == host.equal) {
    bool holds = callee == host.less ? COMPARE(a, <, b) : callee == host.equal ? COMPARE(a, ==, b) : COMPARE(a, >, b);
    return are_comparable(a, b) && (*result = object_value(retain(boolean(holds))), true);
  }
  bool is_done = callee == host.add ? add(a, b, &c)
                 : callee == host.subtract ? subtract(a, b, &c)
                                           : callee == host.multiply && multiply(a, b, &c);
  return is_done && (*result = number_value(c), true);
}

Value call_other(Object *callee) {
  if (callee == host.apply && spread()) return (Value){TAIL_CALL};
  int count = host.call.count;
  Value result, *arguments = host.call.arguments;
  bool is_done = count == 1 ? inspect(callee, object_in(arguments[0]), &result)
                            : count == 2 && combine(callee, arguments[0], arguments[1], &result);
  if (!is_done && is_callable(callee, count)) {
    result = perform(callee, count, arguments);
  } else if (!is_done) {
    Object *call = new_tuple(count + 3);
    ITEM(call, 0) = new_integer(count);
    ITEM(call, 1) = new_tuple(0);
    ITEM(call, 2) = retain(callee);
    for (int index = 0; index < count; index++) ITEM(call, index + 3) = box(retain_value(arguments[index]));
    result = left_with(GIVE, call, UNKNOWN_CALLEE);
  }
  for (int index = 0; index < count; index++) release_value(arguments[index]);
  return result;
}
