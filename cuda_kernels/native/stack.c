/* The stack that native code runs on. It is part of runtime.c. */
#include <pthread.h>
#include <sys/mman.h>

#include "runtime.h"

/* What is left for the primitives that the deepest frame calls. */
enum { STACK_MARGIN = 1 << 20 };

/* From 3.14, Python takes any stack but the thread's own for one that has overflowed. */
#if defined(__x86_64__) && PYTHON_MINOR < 14
enum { STACK_BYTES = 32 << 20, GUARD_BYTES = 1 << 16 };
static char *stack;

Value call_on(char *top, Value (*run)(Value *), Value *arguments) __attribute__((visibility("hidden")));
__asm__(".pushsection .text\n"
        "call_on: push %rbp; mov %rsp, %rbp; mov %rdi, %rsp; mov %rdx, %rdi; call *%rsi; leave; ret\n"
        ".popsection");

/* NULL if there is no stack to be had. */
static char *find_stack_limit(void) {
  if (!stack) {
    char *pages = mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (pages == MAP_FAILED) return NULL;
    mprotect(stack = pages, GUARD_BYTES, PROT_NONE);
  }
  return stack + 4 * STACK_MARGIN;
}

static Value run_on_stack(Value (*run)(Value *), Value *arguments) {
  return call_on(stack + STACK_BYTES, run, arguments);
}
#else
static char *find_stack_limit(void) {
  static __thread char *limit;
  pthread_attr_t attributes;
  size_t size;
  if (limit || pthread_getattr_np(pthread_self(), &attributes)) return limit;
  pthread_attr_getstack(&attributes, (void **)&limit, &size);
  pthread_attr_destroy(&attributes);
  /* A stack with no limit may be as large as memory. */
  if (size > 1 << 25) limit += size - (1 << 25);
  return limit += size > 2 * STACK_MARGIN ? STACK_MARGIN : size / 2;
}

static Value run_on_stack(Value (*run)(Value *), Value *arguments) { return run(arguments); }
#endif
