/* The state of the calls from Scheme to C that are under way. */
#pragma once

#include <errno.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "../unit/bridge.h"
#include "python_abi.h"

#define FAST_THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

enum { KNOWN_BODIES = 4 };

typedef struct {
  ___SCMOBJ object;
  unsigned long address, size;
} Body;

typedef struct Frame {
  struct Frame *outer;
  int depth;
  PyObject *site;   /* The Python side of what was called. */
  const char *label; /* What a crash calls it. */
  PyObject *held;   /* What must outlive the call; made on first use. */
  PyObject *result; /* Set by ___deliver. */
  PyObject *error_type, *error_value, *error_traceback; /* Raised when C returns. */
  Body bodies[KNOWN_BODIES]; /* ___BODY is often asked in a loop. These are the latest, in a ring. */
  unsigned bodies_found;
  bool has_fields;                   /* Whether ___FIELD has been used. */
  bool abandonable;                  /* Whether Ctrl-C may jump out of it. */
  volatile sig_atomic_t in_c;        /* False while the interpreter runs on its behalf. */
  volatile sig_atomic_t interrupted; /* Ctrl-C came during it. */
  jmp_buf way_out;
} Frame;

static FAST_THREAD_LOCAL Frame *volatile innermost;

/* What the last c-lambda left in errno, for the next one to find, whatever Python has done meanwhile. */
static FAST_THREAD_LOCAL int kept_errno;

/* Given once by schemecu/ffi/services.py. */
static struct {
  PyObject *true_value, *unspecified, *make_held, *call_back, *body_of, *request;
  PyObject *flush_console, *flush_launches, *refuse;
  const char *console_is_dirty, *in_burst;
} scheme;

/* Set when a thread that is not Scheme's calls back, and reported by the next call that ends. */
static atomic_bool stray_callback;

static PyObject *new_reference(PyObject *object) {
  Py_IncRef(object);
  return object;
}

/* Between these two, the interpreter works on behalf of the running C. */
static void pause_c(Frame *frame) {
  frame->in_c = false;
  kept_errno = errno;
}

static void resume_c(Frame *frame) {
  errno = kept_errno;
  frame->in_c = true;
}

/* Takes the current Python exception. Of several in one call, the first is the cause. */
static void defer_error(Frame *frame) {
  if (frame->error_type)
    PyErr_Clear();
  else
    PyErr_Fetch(&frame->error_type, &frame->error_value, &frame->error_traceback);
}

static PyObject *held_by(Frame *frame) {
  if (!frame->held) frame->held = PyObject_CallNoArgs(scheme.make_held);
  return frame->held;
}

/* Takes over a reference to a Python int or float. */
static bool store_number(PyObject *number, ___value *value) {
  if (!number) return false;
  if (number->type == &PyFloat_Type)
    value->___real = PyFloat_AsDouble(number);
  else
    value->___integer = (long long)PyLong_AsUnsignedLongLongMask(number);
  Py_DecRef(number);
  return !PyErr_Occurred();
}
