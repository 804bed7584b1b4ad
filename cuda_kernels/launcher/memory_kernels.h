/* The type `MemoryKernels`, which launches those of memory.cu. schemecu/device/native.pyi describes it. */
#pragma once

#include "queue.h"

/* Each thread takes one unit of 16 bytes, or up to four of a large range. */
enum { SWEEP_THREADS = 256, BYTES_A_BLOCK = 16 * SWEEP_THREADS, LARGE_BYTES = 1 << 22, WARP_THREADS = 32 };

/* Host memory that kernels can write. */
typedef struct {
  _Atomic uint64_t has_arrived;
  _Alignas(64) char contents[];
} Mailbox;

/* Like the device that has it, this lasts as long as the process. */
typedef struct {
  PyObject head;
  QueuedKernel *fill, *copy, *read;
  Mailbox *mailbox;
  uint64_t mailbox_address; /* as kernels see it */
  void *abandoned;          /* the stream of a read that Ctrl-C cut short, which may yet write the mailbox */
} MemoryKernels;

/* The arguments end in the number of bytes. */
static PyObject *launch_sweep(QueuedKernel *kernel, uint64_t *arguments, size_t count, void *stream) {
  const uint64_t size = arguments[count - 1];
  const uint64_t blocks = size / (size < LARGE_BYTES ? BYTES_A_BLOCK : 4 * BYTES_A_BLOCK) + 1;
  const Geometry geometry = {{blocks, 1, 1}, {SWEEP_THREADS, 1, 1}};
  return none_if(enqueue(kernel, &geometry, (char *) arguments, count * sizeof *arguments, stream));
}

static uint64_t word(PyObject *number) { return PyLong_AsUnsignedLongLongMask(number); }

static bool has_arguments(ssize_t count, ssize_t wanted) {
  return count == wanted || PyErr_Format(PyExc_TypeError, "expected %zd arguments", wanted);
}

static PyObject *fill_memory(MemoryKernels *kernels, PyObject *const *given, ssize_t count) {
  char *bytes;
  ssize_t size;
  if (!has_arguments(count, 4) || PyBytes_AsStringAndSize(given[1], &bytes, &size)) return NULL;
  uint64_t arguments[] = {word(given[0]), 0, 0, word(given[2]) * size}, stream = word(given[3]);
  for (size_t i = 0; i < 2 * sizeof *arguments; i++) ((char *) &arguments[1])[i] = bytes[i & (size - 1)];
  return PyErr_Occurred() ? NULL : launch_sweep(kernels->fill, arguments, 4, (void *) stream);
}

static PyObject *copy_memory(MemoryKernels *kernels, PyObject *const *given, ssize_t count) {
  if (!has_arguments(count, 4)) return NULL;
  uint64_t arguments[] = {word(given[0]), word(given[1]), word(given[2])}, stream = word(given[3]);
  return PyErr_Occurred() ? NULL : launch_sweep(kernels->copy, arguments, 3, (void *) stream);
}

typedef struct {
  Mailbox *mailbox;
  Watch stream;
  int64_t asks_from;
} Delivery;

/* After a fault nothing arrives, so a wait that goes on asks the driver as well. */
static bool has_arrived(void *subject) {
  Delivery *delivery = subject;
  return delivery->mailbox->has_arrived || (nanoseconds() > delivery->asks_from && is_done(&delivery->stream));
}

static PyObject *read_memory(MemoryKernels *kernels, PyObject *const *given, ssize_t count) {
  enum { PATIENCE = 50 * MICROSECOND };
  if (!has_arguments(count, 3)) return NULL;
  const uint64_t address = word(given[0]), size = word(given[1]);
  void *stream = (void *) word(given[2]);
  if (PyErr_Occurred()) return NULL;
  LaunchQueue *queue = kernels->read->queue;
  Mailbox *mailbox = kernels->mailbox;
  if (kernels->abandoned && !wait_for_stream(queue, kernels->abandoned)) return NULL;
  kernels->abandoned = stream;
  mailbox->has_arrived = 0;
  const Geometry geometry = {{1, 1, 1}, {size > 8 * WARP_THREADS ? SWEEP_THREADS : WARP_THREADS, 1, 1}};
  uint64_t arguments[] = {kernels->mailbox_address + offsetof(Mailbox, contents), address, size,
                          kernels->mailbox_address};
  if (!enqueue(kernels->read, &geometry, (char *) arguments, sizeof arguments, stream)) return NULL;
  Delivery delivery = {mailbox, {queue->ring->driver.query_stream, stream}, nanoseconds() + PATIENCE};
  if (!flush_and_poll(queue, has_arrived, &delivery)) return NULL;
  if (!mailbox->has_arrived) return none_if(succeeded(queue, delivery.stream.status));
  kernels->abandoned = NULL;
  return PyByteArray_FromStringAndSize(mailbox->contents, size);
}

static int hold_memory_kernels(MemoryKernels *kernels, PyObject *given, PyObject *keywords) {
  Py_IncRef(given);
  return PyArg_ParseTuple(given, "O!O!O!KK", queued_kernel_type, &kernels->fill, queued_kernel_type, &kernels->copy,
                          queued_kernel_type, &kernels->read, &kernels->mailbox, &kernels->mailbox_address) - 1;
}

static PyObject *make_memory_kernels_type(void) {
  static PyMethodDef methods[] = {{"fill", fill_memory, METH_FASTCALL},
                                  {"copy", copy_memory, METH_FASTCALL},
                                  {"read", read_memory, METH_FASTCALL},
                                  {0}};
  return MAKE_TYPE(MemoryKernels, {Py_tp_init, hold_memory_kernels}, {Py_tp_methods, methods});
}
