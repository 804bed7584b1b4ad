/* What the runtime does for the C of a running call: the functions of ___bridge. */
#pragma once

#include "calls.h"
#include "thunks.h"

static void deliver(const ___value *result) {
  Frame *frame = innermost;
  pause_c(frame);
  /* After a failure the result is still converted, so that what it owns is released. */
  frame->result = PyObject_CallMethod(frame->site, "result", "Kk", result->___integer, result->___release);
  if (!frame->result) defer_error(frame);
  resume_c(frame);
}

static void refuse_number(int place, long double number) {
  Frame *frame = innermost;
  pause_c(frame);
  char digits[64];
  snprintf(digits, sizeof digits, "%.21Lg", number);
  Py_DecRef(PyObject_CallMethod(frame->site, "refuse_number", "is", place, digits));
  defer_error(frame);
  resume_c(frame);
}

static void fail(const char *message) {
  Frame *frame = innermost;
  pause_c(frame);
  Py_DecRef(PyObject_CallFunction(scheme.refuse, "sy", "failure", message));
  defer_error(frame);
  resume_c(frame);
}

static int may_call_back(void) {
  Frame *frame = innermost;
  if (frame && frame->in_c) return !frame->error_type;
  stray_callback = true;
  return false;
}

static int call_back(long key, ___value *values, int count) {
  Frame *frame = innermost;
  pause_c(frame);
  int c_errno = kept_errno; /* The callback may call C too. */
  frame->last_body = NULL;
  flush_c_output();
  PyObject *held = held_by(frame);
  PyObject *raw = held ? PyBytes_FromStringAndSize((char *)(values + 1), count * sizeof *values) : NULL;
  bool returned = raw && store_number(PyObject_CallFunction(scheme.call_back, "lNO", key, raw, held), values);
  if (!returned) defer_error(frame);
  if (!flush_scheme_work()) defer_error(frame);
  kept_errno = c_errno;
  resume_c(frame);
  return returned;
}

static Frame *look_inside(___SCMOBJ object) {
  Frame *frame = innermost;
  if (!frame) {
    fputs("schemecu: C code used ___BODY on a thread that Scheme did not call it on\n", stderr);
    _exit(70);
  }
  if (frame->last_body && frame->last_object == object) return frame;
  pause_c(frame);
  unsigned long address, size;
  PyObject *found = held_by(frame) ? PyObject_CallFunction(scheme.body_of, "lO", object, frame->held) : NULL;
  bool has_body = found && PyArg_ParseTuple(found, "kk", &address, &size);
  Py_DecRef(found);
  if (!has_body) {
    /* The caller is about to use the pointer, so there is no value that could be returned. */
    defer_error(frame);
    _longjmp(frame->way_out, FAILED);
  }
  frame->last_object = object;
  frame->last_body = (void *)address;
  frame->last_bytes = size;
  resume_c(frame);
  return frame;
}

static void *body(___SCMOBJ object) { return look_inside(object)->last_body; }

static size_t body_bytes(___SCMOBJ object) { return look_inside(object)->last_bytes; }

static void *copy(const void *data, size_t size, size_t alignment) {
  void *block;
  if (posix_memalign(&block, alignment < sizeof block ? sizeof block : alignment, size ? size : 1)) return NULL;
  return memcpy(block, data, size);
}

static void free_copy(___value *values) { free(values[1].___address); }

static const ___bridge bridge = {
    deliver, refuse_number, fail, may_call_back, call_back, thunk_key, body, body_bytes, copy, free_copy,
};
