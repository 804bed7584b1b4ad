/* Calls from Scheme to C. Numbers and booleans that fit are converted here; anything else, and every
   error message, is left to the procedure's Python side, a `Site`. */
#pragma once

#include <stdio.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>

#include "frames.h"
#include "interrupts.h"

/* The same as `Route` in schemecu/ffi/c_types.py. */
enum { SIGNED, UNSIGNED, REAL, TRUTH, NOTHING, PYTHON };

/* Scheme and C that call each other without end would overflow the C stack. */
enum { MOST_NESTED_CALLS = 2000 };

typedef struct {
  long long route, low, high;
} Passing;

/* To Python this is a bare `object`, which is never freed. Being the builtin's `self`, it needs no look-up. */
typedef struct {
  PyObject head;
  PyMethodDef definition;
  PyObject *site, *convert;
  const char *label;
  ___code *code; /* Null until the first call. */
  bool abandonable;
  ssize_t arity;
  Passing passing[]; /* The result's, then each parameter's. */
} Procedure;

static bool call_service(PyObject *service) {
  PyObject *done = PyObject_CallNoArgs(service);
  Py_DecRef(done);
  return done != NULL;
}

/* Each side has a buffer of its own for standard output, which it empties before the other runs. Any C may
   call CUDA, if only to free or to wait, so it must not overtake queued launches either. */
static inline bool flush_scheme_work(void) {
  return (!*scheme.console_is_dirty || call_service(scheme.flush_console)) &&
         (!*scheme.in_burst || call_service(scheme.flush_launches));
}

static inline void flush_c_output(void) {
#ifdef __GLIBC__
  if (stdout->_IO_write_ptr == stdout->_IO_write_base && stdout->_mode <= 0) return;
#endif
  if (__fpending(stdout)) fflush(stdout);
}

static inline void open_frame(Frame *frame, PyObject *site, const char *label, bool abandonable) {
  frame->outer = innermost;
  frame->depth = frame->outer ? frame->outer->depth + 1 : 1;
  frame->site = site;
  frame->label = label;
  frame->held = frame->result = frame->error_type = NULL;
  frame->bodies_found = 0;
  frame->abandonable = abandonable;
  frame->has_fields = frame->in_c = frame->interrupted = false;
}

static bool refuse(const char *reason) {
  Py_DecRef(PyObject_CallFunction(scheme.refuse, "si", reason, MOST_NESTED_CALLS));
  return false;
}

static void settle_fields(Frame *frame) {
  PyObject *done = PyObject_CallMethod(frame->held, "settle_fields", NULL);
  if (!done) defer_error(frame);
  Py_DecRef(done);
}

/* False if the call ends in an exception. */
static bool run_in_frame(Frame *frame, ___code *code, ___value *values) {
  if (frame->depth > MOST_NESTED_CALLS) return refuse("depth");
  if (!flush_scheme_work()) return false;
  innermost = frame;
  int way = _setjmp(frame->way_out);
  if (!way && came_between_calls && (came_between_calls = false, PyErr_CheckSignals())) {
    defer_error(frame);
  } else if (!way) {
    resume_c(frame);
    code(values);
  }
  pause_c(frame);
  innermost = frame->outer;
  flush_c_output();
  if (frame->has_fields) settle_fields(frame);
  if (frame->interrupted && !end_interrupted_call(frame, way)) return false;
  if (frame->error_type) {
    PyErr_Restore(frame->error_type, frame->error_value, frame->error_traceback);
    return false;
  }
  return !(stray_callback && atomic_exchange(&stray_callback, false)) || refuse("thread");
}

static inline bool convert_directly(const Passing *passing, PyObject *argument, ___value *value) {
  int overflow;
  switch (passing->route) {
  case SIGNED:
  case UNSIGNED:
    if (argument->type != &PyLong_Type) return false;
    value->___integer = PyLong_AsLongLongAndOverflow(argument, &overflow);
    return !overflow && passing->low <= value->___integer && value->___integer <= passing->high;
  case REAL:
    if (argument->type == &PyFloat_Type) {
      value->___real = PyFloat_AsDouble(argument);
      return true;
    }
    if (argument->type != &PyLong_Type) return false;
    value->___real = (double)PyLong_AsLongLongAndOverflow(argument, &overflow);
    return !overflow;
  case TRUTH:
    value->___integer = argument != Py_None;
    return true;
  default:
    return false;
  }
}

static inline PyObject *result_of(Frame *frame, long long route, const ___value *value) {
  switch (route) {
  case SIGNED:
    return PyLong_FromLongLong(value->___integer);
  case UNSIGNED:
    return PyLong_FromUnsignedLongLong((unsigned long long)value->___integer);
  case REAL:
    return PyFloat_FromDouble(value->___real);
  case TRUTH:
    return new_reference(value->___integer ? scheme.true_value : Py_None);
  case NOTHING:
    return new_reference(scheme.unspecified);
  default:
    if (frame->result) return new_reference(frame->result);
    refuse("result");
    return NULL;
  }
}

static bool find_code(Procedure *procedure) {
  ___value found;
  if (!store_number(PyObject_CallMethod(procedure->site, "find_code", NULL), &found)) return false;
  procedure->code = (___code *)found.___address;
  return true;
}

static PyObject *call_procedure(Procedure *procedure, PyObject *const *arguments, ssize_t count) {
  if (count != procedure->arity) return PyObject_CallMethod(procedure->site, "refuse_count", "n", count);
  if (!procedure->code && !find_code(procedure)) return NULL;

  Frame frame;
  ___value values[count + 1];
  bool going = true;
  open_frame(&frame, procedure->site, procedure->label, procedure->abandonable);
  values[0] = (___value){0};
  for (ssize_t i = 0; going && i < count; i++) {
    if (convert_directly(&procedure->passing[i + 1], arguments[i], &values[i + 1])) continue;
    going = held_by(&frame) &&
            store_number(PyObject_CallFunction(procedure->convert, "nOO", i, arguments[i], frame.held),
                         &values[i + 1]);
  }
  going = going && run_in_frame(&frame, procedure->code, values);
  PyObject *result = going ? result_of(&frame, procedure->passing[0].route, values) : NULL;
  if (frame.result) Py_DecRef(frame.result);
  if (frame.held) Py_DecRef(frame.held);
  return result;
}

/* make_procedure(name, label, site, passing, abandonable). */
static PyObject *make_procedure(PyObject *module, PyObject *arguments) {
  const char *name, *label;
  PyObject *site;
  Py_buffer passing;
  int abandonable;
  if (!PyArg_ParseTuple(arguments, "ssOy*p", &name, &label, &site, &passing, &abandonable)) return NULL;
  Procedure *procedure = calloc(1, sizeof *procedure + passing.length);
  if (procedure) {
    memcpy(procedure->passing, passing.data, passing.length);
    procedure->arity = passing.length / sizeof(Passing) - 1;
  }
  PyBuffer_Release(&passing);
  if (!procedure || !(name = strdup(name)) || !(procedure->label = strdup(label))) return PyErr_NoMemory();
  procedure->head = (PyObject){1, &PyBaseObject_Type};
  procedure->definition = (PyMethodDef){name, call_procedure, METH_FASTCALL, NULL};
  procedure->abandonable = abandonable;
  procedure->site = new_reference(site);
  procedure->convert = PyObject_GetAttrString(site, "argument");
  return procedure->convert ? PyCFunction_NewEx(&procedure->definition, &procedure->head, NULL) : NULL;
}

/* run(code, address) -> status, for initialisers and release functions. */
static PyObject *run(PyObject *module, PyObject *arguments) {
  unsigned long code, address;
  if (!PyArg_ParseTuple(arguments, "kk", &code, &address)) return NULL;
  Frame frame;
  ___value values[2] = {{.___integer = 0}, {.___address = (void *)address}};
  open_frame(&frame, Py_None, "error: c-initialize or a release function", true);
  int before = kept_errno; /* A release function may run between any two calls. */
  bool returned = run_in_frame(&frame, (___code *)code, values);
  kept_errno = before;
  Py_DecRef(frame.held);
  return returned ? PyLong_FromLongLong(values[0].___integer) : NULL;
}
