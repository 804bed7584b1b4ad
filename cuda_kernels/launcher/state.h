/* The state that Python and the fast path share. Each type is the base of a Python class, and is described in
   schemecu/device/native.pyi. */
#pragma once

#include <stdlib.h>

#include "types.h"

static struct { PyObject *get_ready, *launch, *length, *read_element, *write_element, *writer; } names;

typedef struct {
  PyObject head;
  long long launches;
} LaunchCount;

typedef struct {
  long long reader, writer, address;
} DoubtfulRead;

typedef struct {
  PyObject head;
  PyObject *stream, *fast_queue, *in_flight;
  long long tickets, last_cleared;
  DoubtfulRead *doubtful_reads;
  long long doubts, most_doubts, room_for_doubts;
} Dispatch;

typedef struct {
  PyObject head;
  PyObject *readable_on, *writable_on;
  long long address, length, used, ticket;
  PyObject *window;
  long long window_start, readable_end, writable_end;
} Placement;

static PyObject *placement_type;

static void free_dispatch(Dispatch *dispatch) {
  Py_DecRef(dispatch->stream);
  Py_DecRef(dispatch->fast_queue);
  Py_DecRef(dispatch->in_flight);
  free(dispatch->doubtful_reads);
  free_object(&dispatch->head);
}

static bool append_doubt(Dispatch *dispatch, DoubtfulRead read) {
  if (dispatch->doubts == dispatch->room_for_doubts) {
    const long long room = 2 * dispatch->room_for_doubts + 64;
    DoubtfulRead *reads = realloc(dispatch->doubtful_reads, room * sizeof read);
    if (!reads) return PyErr_NoMemory(), false;
    dispatch->doubtful_reads = reads;
    dispatch->room_for_doubts = room;
  }
  dispatch->doubtful_reads[dispatch->doubts++] = read;
  return true;
}

static PyObject *note_doubtful_read(Dispatch *dispatch, PyObject *given) {
  DoubtfulRead read;
  return none_if(PyArg_ParseTuple(given, "LLL", &read.reader, &read.writer, &read.address) &&
                 append_doubt(dispatch, read));
}

static PyObject *list_doubtful_reads(Dispatch *dispatch, PyObject *unused) {
  const long long count = dispatch->doubts;
  PyObject *reads = PyTuple_New(count);
  for (long long i = 0; reads && i < count; i++) {
    const DoubtfulRead read = dispatch->doubtful_reads[i];
    PyObject *entry = Py_BuildValue("LLL", read.reader, read.writer, read.address);
    if (!entry) return Py_DecRef(reads), NULL;
    PyTuple_SetItem(reads, i, entry);
  }
  return reads;
}

static void free_placement(Placement *placement) {
  Py_DecRef(placement->readable_on);
  Py_DecRef(placement->writable_on);
  Py_DecRef(placement->window);
  free_object(&placement->head);
}

/* Where an index falls in the window, or -1. */
static long long window_offset(const Placement *placement, PyObject *index, long long end) {
  int overflow;
  const long long at = index->type == &PyLong_Type ? PyLong_AsLongLongAndOverflow(index, &overflow) : -1;
  return placement->window_start <= at && at < end ? at - placement->window_start : -1;
}

static ssize_t count_elements(Placement *placement) { return placement->length; }

static PyObject *get_element(Placement *placement, PyObject *index) {
  const long long offset = window_offset(placement, index, placement->readable_end);
  if (offset < 0) return PyObject_CallMethodObjArgs(&placement->head, names.read_element, index, NULL);
  return PySequence_GetItem(placement->window, offset);
}

static int set_element(Placement *placement, PyObject *index, PyObject *value) {
  const long long offset = window_offset(placement, index, placement->writable_end);
  PyObject *made = offset < 0 ? PyObject_CallMethodObjArgs(&placement->head, names.write_element, index, value, NULL)
                              : PyLong_FromLongLong(offset);
  const int status = !made ? -1 : offset < 0 ? 0 : PyObject_SetItem(placement->window, made, value);
  Py_DecRef(made);
  return status;
}

static PyObject *make_launch_count_type(void) {
  static PyMemberDef members[] = {MEMBER(LaunchCount, launches, T_LONGLONG), {0}};
  return MAKE_TYPE(LaunchCount, {Py_tp_members, members});
}

static PyObject *make_dispatch_type(void) {
  static PyMemberDef members[] = {
      MEMBER(Dispatch, stream, T_OBJECT_EX),      MEMBER(Dispatch, fast_queue, T_OBJECT_EX),
      MEMBER(Dispatch, in_flight, T_OBJECT_EX),   MEMBER(Dispatch, tickets, T_LONGLONG),
      MEMBER(Dispatch, doubts, T_LONGLONG),       MEMBER(Dispatch, most_doubts, T_LONGLONG),
      MEMBER(Dispatch, last_cleared, T_LONGLONG), {0}};
  static PyMethodDef methods[] = {{"note_doubtful_read", note_doubtful_read, METH_VARARGS},
                                  {"doubtful_reads", list_doubtful_reads, METH_NOARGS},
                                  {0}};
  return MAKE_TYPE(Dispatch, {Py_tp_members, members}, {Py_tp_methods, methods}, {Py_tp_dealloc, free_dispatch});
}

static PyObject *make_placement_type(void) {
  static PyMemberDef members[] = {
      MEMBER(Placement, readable_on, T_OBJECT_EX), MEMBER(Placement, writable_on, T_OBJECT_EX),
      MEMBER(Placement, address, T_LONGLONG),      MEMBER(Placement, length, T_LONGLONG),
      MEMBER(Placement, used, T_LONGLONG),         MEMBER(Placement, ticket, T_LONGLONG),
      MEMBER(Placement, window, T_OBJECT_EX),      MEMBER(Placement, window_start, T_LONGLONG),
      MEMBER(Placement, readable_end, T_LONGLONG), MEMBER(Placement, writable_end, T_LONGLONG),
      {0}};
  return placement_type = MAKE_TYPE(Placement, {Py_tp_members, members}, {Py_tp_dealloc, free_placement},
                                    {Py_mp_length, count_elements}, {Py_mp_subscript, get_element},
                                    {Py_mp_ass_subscript, set_element});
}
