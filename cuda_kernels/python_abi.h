/* The few parts of CPython's stable ABI (3.11 and later) that the C interface and the launcher use, so
   that building them needs no Python.h. */
#pragma once

#include <stddef.h>
#include <sys/types.h>

typedef struct PyObject {
  ssize_t references;
  struct PyObject *type;
} PyObject;

enum { METH_VARARGS = 0x1, METH_NOARGS = 0x4, METH_O = 0x8, METH_FASTCALL = 0x80 };

typedef struct {
  const char *name;
  void *function;
  int flags;
  const char *doc;
} PyMethodDef;

enum { T_BOOL = 14, T_OBJECT_EX = 16, T_LONGLONG = 17 };

typedef struct {
  const char *name;
  int kind;
  ssize_t offset;
  int flags;
  const char *doc;
} PyMemberDef;

enum {
  Py_mp_ass_subscript = 3, Py_mp_length = 4, Py_mp_subscript = 5, Py_tp_call = 50, Py_tp_dealloc = 52,
  Py_tp_descr_get = 54, Py_tp_init = 60, Py_tp_methods = 64, Py_tp_members = 72, Py_tp_free = 74
};
enum { Py_TPFLAGS_BASETYPE = 1 << 10 };

typedef struct {
  int slot;
  void *value;
} PyType_Slot;

typedef struct {
  const char *name;
  int size, item_size;
  unsigned flags;
  PyType_Slot *slots;
} PyType_Spec;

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

extern PyObject PyBaseObject_Type, PyLong_Type, PyFloat_Type, PyBytes_Type, PyTuple_Type;
extern PyObject _Py_NoneStruct, _Py_TrueStruct, _Py_FalseStruct;
extern PyObject *PyExc_Exception, *PyExc_OSError, *PyExc_KeyboardInterrupt, *PyExc_TypeError;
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
PyObject *PyType_FromSpec(PyType_Spec *);
PyObject *PyType_GenericAlloc(PyObject *type, ssize_t items);
void *PyType_GetSlot(PyObject *type, int slot);
int PyType_IsSubtype(PyObject *, PyObject *);

PyObject *PyObject_GetAttr(PyObject *, PyObject *name);
PyObject *PyObject_GetAttrString(PyObject *, const char *);
PyObject *PyObject_CallNoArgs(PyObject *);
PyObject *PyObject_CallObject(PyObject *, PyObject *arguments);
PyObject *PyObject_CallFunction(PyObject *, const char *format, ...);
PyObject *PyObject_CallMethodObjArgs(PyObject *, PyObject *name, ...);
PyObject *PyObject_CallMethod(PyObject *, const char *name, const char *format, ...);
int PyObject_SetItem(PyObject *, PyObject *key, PyObject *value);
PyObject *PySequence_GetItem(PyObject *, ssize_t);
int PySet_Add(PyObject *, PyObject *);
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

PyObject *PyUnicode_InternFromString(const char *);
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

/* Public, but outside the stable ABI. */
typedef struct {
  void *ctx;
  void *(*alloc)(void *ctx, size_t size);
  void (*free)(void *ctx, void *memory, size_t size);
} PyObjectArenaAllocator;
void PyObject_GetArenaAllocator(PyObjectArenaAllocator *);
void PyObject_SetArenaAllocator(PyObjectArenaAllocator *);

void *PyEval_SaveThread(void);
void PyEval_RestoreThread(void *);
