/* The type `Packer`, which is the C half of the `FastPath` of schemecu/device/fast_path.py. */
#pragma once

#include "packing.h"
#include "queue.h"

/* The FastPath keeps the objects named here alive. */
typedef struct {
  PyObject head;
  Dispatch *runtime;
  LaunchCount *stats;
  PyObject *function, *general, *no_queue;
  PyObject *globals_history; /* None if the kernel's module has no variables */
  bool can_repeat;           /* whether the geometry and the places hold one whole launch */
  Geometry geometry;
  ssize_t max_threads, max_shared_bytes;
  ssize_t size, count, repeated_count;
  Place *places;
  char *arguments;
} Packer;

static bool is_open(const Packer *packer, PyObject *queue) {
  PyObject *history = packer->globals_history;
  const Dispatch *runtime = packer->runtime;
  return queue != packer->no_queue && runtime->doubts < runtime->most_doubts &&
         (history == Py_None || borrow_attribute(history, names.writer) == runtime->stream);
}

/* What `Runtime.queue` notes of a launch. */
static bool note_launch(Packer *packer) {
  Dispatch *runtime = packer->runtime;
  const long long number = ++packer->stats->launches, ticket = ++runtime->tickets;
  Place *const end = packer->places + packer->count;
  bool is_doubtful = false;
  for (Place *place = packer->places; place < end; place++) {
    if (is_vector(place)) place->placement->used = number;
    if (place->kind == TICKETED) {
      ((uint32_t *) (packer->arguments + place->start + place->size))[-1] = ticket;
      is_doubtful = true;
    } else if (is_vector(place) && place->kind != OUT && place->placement->ticket > runtime->last_cleared) {
      const Placement *read = place->placement;
      if (!append_doubt(runtime, (DoubtfulRead){ticket, read->ticket, read->address})) return false;
      is_doubtful = true;
    }
  }
  for (Place *place = packer->places; place < end; place++) {
    if (is_written(place)) place->placement->ticket = is_doubtful && place->placement->length ? ticket : 0;
  }
  return !PySet_Add(runtime->in_flight, packer->function);
}

/* Calls `Function.launch`, or does what it would if it is the launch queue's. */
static bool call_device(Packer *packer, PyObject *queue) {
  PyObject *launch = PyObject_GetAttr(packer->function, names.launch);
  const Geometry *geometry = &packer->geometry;
  bool has_succeeded;
  if (launch->type == queued_kernel_type) {
    has_succeeded = enqueue((QueuedKernel *) launch, geometry, packer->arguments, packer->size, PyLong_AsVoidPtr(queue));
  } else {
    const unsigned *grid = geometry->grid, *block = geometry->block;
    PyObject *answer = PyObject_CallFunction(
        launch, "(III)(III)NIO", grid[0], grid[1], grid[2], block[0], block[1], block[2],
        PyBytes_FromStringAndSize(packer->arguments, packer->size), geometry->shared_bytes, queue);
    has_succeeded = answer;
    Py_DecRef(answer);
  }
  Py_DecRef(launch);
  return has_succeeded;
}

/* Replaces a device's own exception with the Scheme error that the runtime has for it. */
static PyObject *explain_failure(Packer *packer) {
  if (!PyErr_ExceptionMatches(PyExc_Exception)) return NULL;
  PyObject *type, *error, *traceback;
  PyErr_Fetch(&type, &error, &traceback);
  PyErr_NormalizeException(&type, &error, &traceback);
  PyObject *failure = PyObject_CallMethod(&packer->runtime->head, "launch_failure", "OO", packer->function, error);
  if (failure) PyErr_Restore(Py_NewRef(failure->type), failure, traceback);
  else Py_DecRef(traceback);
  Py_DecRef(type);
  Py_DecRef(error);
  return NULL;
}

/* Gives 1 if every vector is in place, if need be after an upload; 0 if one needs more; and -1 for an exception. */
static int get_vectors_ready(Packer *packer, PyObject *queue) {
  for (Place *place = packer->places; place < packer->places + packer->count; place++) {
    if (!is_vector(place) || is_ready(place, queue)) continue;
    PyObject *reads = place->kind == OUT ? Py_False : Py_True, *writes = is_written(place) ? Py_True : Py_False;
    PyObject *answer = PyObject_CallMethodObjArgs(&place->placement->head, names.get_ready, reads, writes, NULL);
    if (!answer) return -1;
    Py_DecRef(answer);
    if (!is_ready(place, queue)) return 0;
  }
  return 1;
}

static PyObject *pack_and_launch(Packer *packer, PyObject *const *values, bool repeats) {
  PyObject *queue = packer->runtime->fast_queue;
  bool is_placed = true;
  for (Place *place = packer->places; place < packer->places + packer->count; place++) {
    if (repeats && place->is_implied) continue;
    if (!pack(place, *values++, packer->arguments, repeats, &is_placed)) return Py_NewRef(Py_False);
  }
  packer->can_repeat = true;
  const int readiness = is_placed && is_open(packer, queue) ? get_vectors_ready(packer, queue) : 0;
  if (!readiness) return Py_NewRef(Py_False);
  if (readiness < 0 || !note_launch(packer)) return NULL;
  return call_device(packer, queue) ? Py_NewRef(Py_True) : explain_failure(packer);
}

/* The driver would refuse anything else, and a queued launch's call could not be told. */
static bool suits_kernel(const Packer *packer) {
  const unsigned *block = packer->geometry.block;
  return (ssize_t) block[0] * block[1] * block[2] <= packer->max_threads &&
         packer->geometry.shared_bytes <= packer->max_shared_bytes;
}

static PyObject *attempt(Packer *packer, PyObject *const *given, ssize_t count) {
  packer->can_repeat = false;
  if (count != 3 + packer->count) return Py_NewRef(Py_False);
  if (!read_geometry(&packer->geometry, given[0], given[1], given[2])) return NULL;
  return suits_kernel(packer) ? pack_and_launch(packer, given + 3, false) : Py_NewRef(Py_False);
}

static PyObject *launch(Packer *packer, PyObject *const *given, ssize_t count) {
  PyObject *answer = attempt(packer, given, count);
  if (answer != Py_False) return answer;
  Py_DecRef(answer);
  PyObject *arguments = PyTuple_New(count);
  if (!arguments) return NULL;
  for (ssize_t i = 0; i < count; i++) PyTuple_SetItem(arguments, i, Py_NewRef(given[i]));
  answer = PyObject_CallObject(packer->general, arguments);
  Py_DecRef(arguments);
  return answer;
}

static PyObject *repeat(Packer *packer, PyObject *const *given, ssize_t count) {
  if (!packer->can_repeat || count != packer->repeated_count) return Py_NewRef(Py_False);
  return pack_and_launch(packer, given, true);
}

static PyObject *repeat_at(Packer *packer, PyObject *const *given, ssize_t count) {
  enum { NUMBERS = sizeof(Geometry) / sizeof(unsigned) };
  const unsigned *last = (const unsigned *) &packer->geometry;
  for (int i = 0, overflow; i < NUMBERS; i++) {
    if (i == count || given[i]->type != &PyLong_Type || PyLong_AsLongLongAndOverflow(given[i], &overflow) != last[i]) {
      return Py_NewRef(Py_False);
    }
  }
  return repeat(packer, given + NUMBERS, count - NUMBERS);
}

static int plan_packing(Packer *packer, PyObject *description, PyObject *keywords) {
  PyObject *places;
  if (!PyArg_ParseTuple(description, "OOOOOOnnnO", &packer->runtime, &packer->stats, &packer->function,
                        &packer->general, &packer->no_queue, &packer->globals_history, &packer->max_threads,
                        &packer->max_shared_bytes, &packer->size, &places)) {
    return -1;
  }
  packer->count = PyTuple_Size(places);
  packer->places = calloc(1, packer->count * sizeof(Place) + packer->size + 1);
  if (!packer->places) return PyErr_NoMemory(), -1;
  packer->arguments = (char *) (packer->places + packer->count);
  for (ssize_t i = 0; i < packer->count; i++) {
    Place *place = &packer->places[i];
    if (!PyArg_ParseTuple(PyTuple_GetItem(places, i), "CiippO", &place->kind, &place->start, &place->size,
                          &place->is_fixed, &place->is_implied, &place->vector_class)) {
      return -1;
    }
    packer->repeated_count += !place->is_implied;
  }
  return 0;
}

static void free_packer(Packer *packer) {
  for (ssize_t i = 0; packer->places && i < packer->count; i++) Py_DecRef(packer->places[i].key);
  free(packer->places);
  free_object(&packer->head);
}

static PyObject *make_packer_type(void) {
  static PyMethodDef methods[] = {{"launch", launch, METH_FASTCALL},
                                  {"repeat", repeat, METH_FASTCALL},
                                  {"repeat_at", repeat_at, METH_FASTCALL},
                                  {0}};
  return MAKE_TYPE(Packer, {Py_tp_init, plan_packing}, {Py_tp_methods, methods}, {Py_tp_dealloc, free_packer});
}
