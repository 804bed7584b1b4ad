/* The builtins of a `FastPath`, which schemecu/device/fast_path.py describes. */
#include "driver.h"
#include "packing.h"

/* It lives in a bytearray. Its FastPath keeps that, and the objects named here, alive. */
typedef struct {
  PyObject *runtime, *stats, *function, *no_queue;
  PyObject *globals_history; /* None if the kernel's module has no variables */
  bool can_repeat;           /* whether the geometry and the places hold one whole launch */
  Geometry geometry;
  ssize_t size, count, repeated_count;
  Place places[]; /* `count` of them, and then `size` bytes of arguments */
} Plan;

static Plan *plan_of(PyObject *self) { return (Plan *) PyByteArray_AsString(SLOT(self, plan)); }

static char *arguments_of(Plan *plan) { return (char *) (plan->places + plan->count); }

static bool is_open(const Plan *plan, PyObject *queue) {
  PyObject *history = plan->globals_history;
  return queue != plan->no_queue && (history == Py_None || SLOT(history, writer) == SLOT(plan->runtime, stream));
}

static int count_launch(Plan *plan, PyObject *const *values, ssize_t count) {
  PyObject *now = PyLong_FromLongLong(PyLong_AsLong(SLOT(plan->stats, launches)) + 1);
  if (!now) return 0;
  assign(&SLOT(plan->stats, launches), now);
  assign(&SLOT(plan->function, function_used), now);
  for (ssize_t i = 0; i < count; i++) {
    if (is_vector(&plan->places[i])) assign(&SLOT(SLOT(values[i], residency), used), now);
  }
  Py_DecRef(now);
  return 1;
}

/* Calls `Function.launch`, or does what it would if it is the driver's. */
static PyObject *call_device(Plan *plan, PyObject *queue) {
  PyObject *launch = SLOT(plan->function, launch);
  if (launch->type == &PyCFunction_Type && PyCFunction_GetFunction(launch) == (void *) driver_launch) {
    return call_driver(PyCFunction_GetSelf(launch), &plan->geometry, arguments_of(plan), plan->size, queue);
  }
  const unsigned *grid = plan->geometry.grid, *block = plan->geometry.block;
  Py_IncRef(launch);
  PyObject *answer = PyObject_CallFunction(
      launch, "(III)(III)NIO", grid[0], grid[1], grid[2], block[0], block[1], block[2],
      PyBytes_FromStringAndSize(arguments_of(plan), plan->size), plan->geometry.shared_bytes, queue);
  Py_DecRef(launch);
  return answer;
}

/* Replaces a device's own exception with the Scheme error that the runtime has for it. */
static PyObject *explain_failure(Plan *plan) {
  if (!PyErr_ExceptionMatches(PyExc_Exception)) return NULL;
  PyObject *type, *error, *traceback;
  PyErr_Fetch(&type, &error, &traceback);
  PyErr_NormalizeException(&type, &error, &traceback);
  PyObject *failure = PyObject_CallMethod(plan->runtime, "launch_failure", "OO", plan->function, error);
  if (failure) PyErr_Restore(Py_NewRef(failure->type), failure, traceback);
  else Py_DecRef(traceback);
  Py_DecRef(type);
  Py_DecRef(error);
  return NULL;
}

static PyObject *pack_and_launch(Plan *plan, PyObject *const *values, ssize_t count, bool repeats) {
  PyObject *queue = SLOT(plan->runtime, fast_queue);
  bool ready = is_open(plan, queue);
  for (ssize_t i = 0; i < count; i++) {
    if (!pack(&plan->places[i], values[i], arguments_of(plan), repeats, queue, &ready)) return Py_NewRef(Py_False);
  }
  plan->can_repeat = true;
  if (!ready) return Py_NewRef(Py_False);
  if (!count_launch(plan, values, count)) return NULL;
  PyObject *answer = call_device(plan, queue);
  if (!answer) return explain_failure(plan);
  Py_DecRef(answer);
  return Py_NewRef(Py_True);
}

static PyObject *attempt(PyObject *self, PyObject *const *given, ssize_t count) {
  Plan *plan = plan_of(self);
  plan->can_repeat = false;
  if (count != 3 + plan->count) return Py_NewRef(Py_False);
  if (!read_geometry(&plan->geometry, given[0], given[1], given[2])) return NULL;
  return pack_and_launch(plan, given + 3, plan->count, false);
}

static PyObject *launch(PyObject *self, PyObject *const *given, ssize_t count) {
  PyObject *answer = attempt(self, given, count);
  if (answer != Py_False) return answer;
  Py_DecRef(answer);
  PyObject *arguments = PyTuple_New(count);
  if (!arguments) return NULL;
  for (ssize_t i = 0; i < count; i++) PyTuple_SetItem(arguments, i, Py_NewRef(given[i]));
  answer = PyObject_CallObject(SLOT(self, general), arguments);
  Py_DecRef(arguments);
  return answer;
}

static PyObject *repeat(PyObject *self, PyObject *const *given, ssize_t count) {
  Plan *plan = plan_of(self);
  if (!plan->can_repeat || count != plan->repeated_count) return Py_NewRef(Py_False);
  return pack_and_launch(plan, given, count, true);
}

static PyObject *repeat_at(PyObject *self, PyObject *const *given, ssize_t count) {
  enum { NUMBERS = sizeof(Geometry) / sizeof(unsigned) };
  const unsigned *last = (const unsigned *) &plan_of(self)->geometry;
  for (int i = 0, overflow; i < NUMBERS; i++) {
    if (i == count || given[i]->type != &PyLong_Type || PyLong_AsLongLongAndOverflow(given[i], &overflow) != last[i]) {
      return Py_NewRef(Py_False);
    }
  }
  return repeat(self, given + NUMBERS, count - NUMBERS);
}

/* Gives a FastPath its plan, and then its builtins. */
PyObject *schemecu_fast_path(PyObject *self, PyObject *description) {
  static PyMethodDef builtins[] = {{"launch", launch, METH_FASTCALL, NULL},
                                   {"attempt", attempt, METH_FASTCALL, NULL},
                                   {"repeat", repeat, METH_FASTCALL, NULL},
                                   {"repeat_at", repeat_at, METH_FASTCALL, NULL}};
  Plan head = {0};
  PyObject *places;
  if (!PyArg_ParseTuple(description, "OOOOOnnO", &head.runtime, &head.stats, &head.function, &head.no_queue,
                        &head.globals_history, &head.size, &head.repeated_count, &places)) {
    return NULL;
  }
  head.count = PyTuple_Size(places);
  ssize_t nbytes = sizeof head + head.count * sizeof(Place) + head.size;
  PyObject *memory = PyByteArray_FromStringAndSize(NULL, nbytes);
  if (!memory) return NULL;
  Plan *plan = memset(PyByteArray_AsString(memory), 0, nbytes);
  *plan = head;
  for (ssize_t i = 0; i < plan->count; i++) {
    Place *place = &plan->places[i];
    if (!PyArg_ParseTuple(PyTuple_GetItem(places, i), "CiipO", &place->kind, &place->start, &place->size,
                          &place->is_fixed, &place->vector_class)) {
      Py_DecRef(memory);
      return NULL;
    }
  }
  return Py_BuildValue("NNNNN", memory, PyCFunction_NewEx(builtins, self, NULL),
                       PyCFunction_NewEx(builtins + 1, self, NULL), PyCFunction_NewEx(builtins + 2, self, NULL),
                       PyCFunction_NewEx(builtins + 3, self, NULL));
}
