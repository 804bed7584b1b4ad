/* The few parts of CPython's stable ABI (3.11 and later) that the C interface and the launcher use, so
   that building them needs no Python.h. */
#pragma once

#include <stddef.h>
#include <sys/types.h>

typedef struct PyObject {
  ssize_t references;
  struct PyObject *type;
} PyObject;

enum { METH_VARARGS = 0x1, METH_O = 0x8, METH_FASTCALL = 0x80 };

typedef struct {
  const char *name;
  void *function;
  int flags;
  const char *doc;
} PyMethodDef;

typedef struct {
  PyObject head;
  void *init;
  ssize_t index;
  PyObject *copy;
  const char *name;
  const char *doc;
  ssize_t state_size;
  PyMethodDef *methods;
  void *slots, *traverse, *clear, *free;
} PyModuleDef;

typedef struct {
  void *data;
  PyObject *owner;
  ssize_t length, item_size;
  int read_only, dimensions;
  char *format;
  ssize_t *shape, *strides, *suboffsets;
  void *internal;
} Py_buffer;

extern PyObject PyBaseObject_Type, PyLong_Type, PyFloat_Type, PyBytes_Type, PyCFunction_Type;
extern PyObject _Py_NoneStruct, _Py_TrueStruct, _Py_FalseStruct;
extern PyObject *PyExc_Exception, *PyExc_OSError, *PyExc_KeyboardInterrupt;
#define Py_None (&_Py_NoneStruct)
#define Py_True (&_Py_TrueStruct)
#define Py_False (&_Py_FalseStruct)

void Py_IncRef(PyObject *);
void Py_DecRef(PyObject *);
PyObject *Py_NewRef(PyObject *);
PyObject *Py_BuildValue(const char *, ...);
int PyArg_ParseTuple(PyObject *, const char *, ...);
PyObject *PyModuleDef_Init(PyModuleDef *);
PyObject *PyCFunction_NewEx(PyMethodDef *, PyObject *self, PyObject *module);
void *PyCFunction_GetFunction(PyObject *);
PyObject *PyCFunction_GetSelf(PyObject *);
int PyType_IsSubtype(PyObject *, PyObject *);

PyObject *PyObject_GetAttrString(PyObject *, const char *);
PyObject *PyObject_CallNoArgs(PyObject *);
PyObject *PyObject_CallObject(PyObject *, PyObject *arguments);
PyObject *PyObject_CallFunction(PyObject *, const char *format, ...);
PyObject *PyObject_CallMethod(PyObject *, const char *name, const char *format, ...);
int PyObject_GetBuffer(PyObject *, Py_buffer *, int flags);
void PyBuffer_Release(Py_buffer *);

long long PyLong_AsLongLongAndOverflow(PyObject *, int *overflow);
long PyLong_AsLong(PyObject *);
unsigned long long PyLong_AsUnsignedLongLong(PyObject *);
unsigned long long PyLong_AsUnsignedLongLongMask(PyObject *);
void *PyLong_AsVoidPtr(PyObject *);
PyObject *PyLong_FromLongLong(long long);
PyObject *PyLong_FromUnsignedLongLong(unsigned long long);
PyObject *PyLong_FromVoidPtr(void *);
double PyFloat_AsDouble(PyObject *);
PyObject *PyFloat_FromDouble(double);

PyObject *PyBytes_FromStringAndSize(const char *, ssize_t);
int PyBytes_AsStringAndSize(PyObject *, char **, ssize_t *);
PyObject *PyByteArray_FromStringAndSize(const char *, ssize_t);
char *PyByteArray_AsString(PyObject *);
PyObject *PyTuple_New(ssize_t);
ssize_t PyTuple_Size(PyObject *);
PyObject *PyTuple_GetItem(PyObject *, ssize_t);
int PyTuple_SetItem(PyObject *, ssize_t, PyObject *);

PyObject *PyErr_Occurred(void);
int PyErr_ExceptionMatches(PyObject *type);
void PyErr_Clear(void);
void PyErr_Fetch(PyObject **type, PyObject **value, PyObject **traceback);
void PyErr_NormalizeException(PyObject **type, PyObject **value, PyObject **traceback);
void PyErr_Restore(PyObject *type, PyObject *value, PyObject *traceback);
void PyErr_SetNone(PyObject *type);
void PyErr_SetObject(PyObject *type, PyObject *value);
PyObject *PyErr_Format(PyObject *type, const char *format, ...);
PyObject *PyErr_SetFromErrno(PyObject *type);
PyObject *PyErr_NoMemory(void);
int PyErr_CheckSignals(void);
