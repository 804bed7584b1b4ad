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
  frame->bodies_found = 0;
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

static Frame *frame_for_objects(void) {
  if (innermost) return innermost;
  fputs("schemecu: C code used a Scheme object on a thread that Scheme did not call it on\n", stderr);
  _exit(70);
}

/* The caller is about to use the answer, so there is no value that could be returned. */
static void abandon(Frame *frame) {
  defer_error(frame);
  _longjmp(frame->way_out, FAILED);
}

static const Body *look_inside(___SCMOBJ object) {
  Frame *frame = frame_for_objects();
  for (unsigned i = 0; i < frame->bodies_found && i < KNOWN_BODIES; i++)
    if (frame->bodies[i].object == object) return &frame->bodies[i];
  pause_c(frame);
  Body *body = &frame->bodies[frame->bodies_found++ % KNOWN_BODIES];
  PyObject *found = held_by(frame) ? PyObject_CallFunction(scheme.body_of, "lO", object, frame->held) : NULL;
  bool has_body = found && PyArg_ParseTuple(found, "kk", &body->address, &body->size);
  Py_DecRef(found);
  if (!has_body) abandon(frame);
  body->object = object;
  resume_c(frame);
  return body;
}

static void *body(___SCMOBJ object) { return (void *)look_inside(object)->address; }

static size_t body_bytes(___SCMOBJ object) { return look_inside(object)->size; }

static long request(const char *service, const char *name, long first, long second, long third) {
  Frame *frame = frame_for_objects();
  pause_c(frame);
  if (!strcmp(service, "shrink")) frame->bodies_found = 0;
  ___value answer;
  PyObject *held = held_by(frame);
  if (!held || !store_number(PyObject_CallFunction(scheme.request, "sOslll", service, held, name, first, second, third),
                             &answer))
    abandon(frame);
  frame->has_fields |= !strcmp(service, "field");
  resume_c(frame);
  return answer.___integer;
}

/* schemecu/ffi/interrupts.py installs the handlers. Without one, an interrupt is Ctrl-C. */
static void interrupt(int code) {
  struct sigaction action;
  bool is_handled = !sigaction(SIGRTMAX - code, NULL, &action) && action.sa_handler != SIG_DFL;
  kill(getpid(), is_handled ? SIGRTMAX - code : SIGINT);
}

static void *copy(const void *data, size_t size, size_t alignment) {
  void *block;
  if (posix_memalign(&block, alignment < sizeof block ? sizeof block : alignment, size ? size : 1)) return NULL;
  return memcpy(block, data, size);
}

static void free_copy(___value *values) { free(values[1].___address); }

static const ___bridge bridge = {
    deliver, refuse_number, fail, may_call_back, call_back, thunk_key,
    body, body_bytes, request, interrupt, copy, free_copy,
};
