/* The runtime of the C interface: a Python extension, built on first use. schemecu/ffi/native.py loads
   it, and describes these functions. */
#define _GNU_SOURCE
#undef _FORTIFY_SOURCE

#include <dlfcn.h>

#include "crashes.h"
#include "services.h"

static PyObject *address_of(PyObject *module, PyObject *object) {
  Py_buffer buffer;
  if (PyObject_GetBuffer(object, &buffer, 0)) return NULL;
  PyObject *address = PyLong_FromVoidPtr(buffer.data);
  PyBuffer_Release(&buffer);
  return address;
}

static PyObject *start(PyObject *module, PyObject *arguments) {
  unsigned long console_flag, burst_flag;
  if (!PyArg_ParseTuple(arguments, "OOOOOOOOOkk", &scheme.true_value, &scheme.unspecified, &scheme.make_held,
                        &scheme.call_back, &scheme.body_of, &scheme.request, &scheme.flush_console,
                        &scheme.flush_launches, &scheme.refuse, &console_flag, &burst_flag))
    return NULL;
  scheme.console_is_dirty = (const char *)console_flag;
  scheme.in_burst = (const char *)burst_flag;
  Py_IncRef(arguments); /* This keeps them all. */
  return new_reference(Py_None);
}

static PyObject *open_unit(PyObject *module, PyObject *arguments) {
  const char *path;
  long first_key;
  if (!PyArg_ParseTuple(arguments, "yl", &path, &first_key) || !flush_scheme_work()) return NULL;
  void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  flush_c_output();
  const ___unit *unit = library ? dlsym(library, "___this_unit") : NULL;
  if (!unit) return PyErr_Format(PyExc_OSError, "%s", dlerror());
  *unit->___scheme = &bridge;
  *unit->___first_key = first_key;
  ssize_t size = unit->___entry_count * sizeof(void *);
  return Py_BuildValue("kN", library, PyBytes_FromStringAndSize((const char *)unit->___entries, size));
}

static PyObject *has_symbol(PyObject *module, PyObject *arguments) {
  unsigned long library;
  const char *name;
  if (!PyArg_ParseTuple(arguments, "ks", &library, &name)) return NULL;
  return PyLong_FromLongLong(dlsym((void *)library, name) != NULL);
}

static PyObject *make_thunk(PyObject *module, PyObject *arguments) {
  unsigned long target;
  long key;
  if (!PyArg_ParseTuple(arguments, "kl", &target, &key)) return NULL;
  void *thunk = new_thunk((void *)target, key);
  return thunk ? PyLong_FromVoidPtr(thunk) : PyErr_SetFromErrno(PyExc_OSError);
}

static PyObject *allocate(PyObject *module, PyObject *size) {
  void *block = malloc(PyLong_AsUnsignedLongLongMask(size));
  return block ? PyLong_FromVoidPtr(block) : PyErr_NoMemory();
}

static PyObject *write_bytes(PyObject *module, PyObject *arguments) {
  unsigned long address;
  Py_buffer data;
  if (!PyArg_ParseTuple(arguments, "ky*", &address, &data)) return NULL;
  memcpy((void *)address, data.data, data.length);
  PyBuffer_Release(&data);
  return new_reference(Py_None);
}

static PyObject *read_until_zero(PyObject *module, PyObject *arguments) {
  static const char zero[sizeof(void *)];
  unsigned long address, width;
  if (!PyArg_ParseTuple(arguments, "kk", &address, &width)) return NULL;
  const char *data = (const char *)address;
  size_t size = width == 1 ? strlen(data) : 0;
  while (memcmp(data + size, zero, width)) size += width;
  return PyBytes_FromStringAndSize(data, size);
}

static PyObject *object_at(PyObject *module, PyObject *address) {
  return new_reference(PyLong_AsVoidPtr(address));
}

static PyObject *watch_signals(PyObject *module, PyObject *arguments) {
  int is_main_thread;
  if (!PyArg_ParseTuple(arguments, "p", &is_main_thread)) return NULL;
  watch_crashes();
  if (is_main_thread) watch_interrupts();
  return new_reference(Py_None);
}

static PyObject *release_signals(PyObject *module, PyObject *nothing) {
  ignore_crashes();
  ignore_interrupts();
  return new_reference(Py_None);
}

static PyMethodDef functions[] = {
    {"address_of", address_of, METH_O},
    {"allocate", allocate, METH_O},
    {"has_symbol", has_symbol, METH_VARARGS},
    {"make_procedure", make_procedure, METH_VARARGS},
    {"make_thunk", make_thunk, METH_VARARGS},
    {"object_at", object_at, METH_O},
    {"open_unit", open_unit, METH_VARARGS},
    {"read_until_zero", read_until_zero, METH_VARARGS},
    {"release_signals", release_signals, METH_VARARGS},
    {"run", run, METH_VARARGS},
    {"start", start, METH_VARARGS},
    {"watch_signals", watch_signals, METH_VARARGS},
    {"write_bytes", write_bytes, METH_VARARGS},
    {NULL},
};

static PyModuleDef definition = {.head = {.references = 1}, .name = "schemecu_ffi", .methods = functions};

__attribute__((visibility("default"))) PyObject *PyInit_schemecu_ffi(void) {
  return PyModuleDef_Init(&definition);
}
