/* Keeps the chunk of CPython's frame stack that one call of Scheme used, for the next call.

   schemecu/scheme/runtime/stack.py has CPython allocate a huge chunk for each outermost call. Mapping and unmapping
   it takes longer than several launches. CPython gets its chunks from the arena allocator, which this wraps. */
#include <stdatomic.h>
#include <stdbool.h>

#include "python_abi.h"

/* A call that went deeper than this gives its memory back. */
enum { KEPT_BYTES = 1 << 18, PROBED_WORDS = 512 };

static PyObjectArenaAllocator wrapped;
static size_t chunk_bytes, root_bytes;
static void *_Atomic spare;

static bool went_deep(const char *chunk) {
  const size_t *beyond = (const size_t *) (chunk + root_bytes + KEPT_BYTES);
  size_t bits = 0;
  for (int i = 0; i < PROBED_WORDS; i++) bits |= beyond[i];
  return bits;
}

static void *allocate(void *context, size_t size) {
  void *chunk = size == chunk_bytes ? atomic_exchange(&spare, NULL) : NULL;
  return chunk ? chunk : wrapped.alloc(context, size);
}

static void release(void *context, void *memory, size_t size) {
  if (size == chunk_bytes && !went_deep(memory)) memory = atomic_exchange(&spare, memory);
  if (memory) wrapped.free(context, memory, size);
}

/* The root frame has this many words, a power of two, and a few more. Its chunk is the next power of two. */
void keep_spare_stack(size_t root_words) {
  root_bytes = root_words * sizeof(PyObject *);
  chunk_bytes = 2 * root_bytes;
  PyObject_GetArenaAllocator(&wrapped);
  PyObject_SetArenaAllocator(&(PyObjectArenaAllocator){wrapped.ctx, allocate, release});
}
