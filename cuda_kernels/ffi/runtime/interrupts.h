/* Ctrl-C during a call. Python only notes the signal, so C that never returns could not be stopped.
   The call gets a moment to end by itself, and is then abandoned. */
#pragma once

#include <link.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#include "frames.h"
#include "signals.h"

enum { RETURNED, ABANDONED, FAILED };
enum { GRACE_NS = 300000000, RETRY_NS = 2000000, MOST_RETRIES = 200 };
#define DEADLINE_SIGNAL (SIGRTMIN + 7)

static void (*python_on_interrupt)(int);
static timer_t deadline;
static pid_t deadline_owner, watching_thread;
/* Ctrl-C has come outside any call. Python may not have acted on it by the time that the next one starts. */
static volatile sig_atomic_t came_between_calls;
static volatile sig_atomic_t retries;
static uintptr_t libc_start, libc_end;

static int find_libc(struct dl_phdr_info *library, size_t size, void *function) {
  for (int i = 0; i < library->dlpi_phnum; i++) {
    uintptr_t start = library->dlpi_addr + library->dlpi_phdr[i].p_vaddr;
    uintptr_t end = start + library->dlpi_phdr[i].p_memsz;
    if (library->dlpi_phdr[i].p_type == PT_LOAD && start <= (uintptr_t)function && (uintptr_t)function < end) {
      libc_start = start;
      libc_end = end;
      return 1;
    }
  }
  return 0;
}

static bool stopped_in_libc(const ucontext_t *context) {
#if defined(__x86_64__)
  uintptr_t place = context->uc_mcontext.gregs[REG_RIP];
#elif defined(__aarch64__)
  uintptr_t place = context->uc_mcontext.pc;
#else
  uintptr_t place = libc_start;
#endif
  return libc_start <= place && place < libc_end;
}

static void on_deadline(int number, siginfo_t *details, void *context) {
  Frame *frame = innermost;
  if (!frame || !frame->interrupted || !frame->in_c) return;
  /* The C library may hold a lock. Code that never leaves it is waiting for something, and holds none. */
  if (stopped_in_libc(context) && retries++ < MOST_RETRIES) return;
  _longjmp(frame->way_out, ABANDONED);
}

static void on_interrupt(int number) {
  /* The system may give the signal to any thread. */
  if (deadline_owner == getpid() && syscall(SYS_gettid) != watching_thread &&
      !syscall(SYS_tgkill, deadline_owner, watching_thread, number))
    return;
  python_on_interrupt(number);
  Frame *frame = innermost;
  came_between_calls = !frame;
  if (!frame || !frame->abandonable || frame->interrupted || deadline_owner != getpid()) return;
  frame->interrupted = true;
  retries = 0;
  /* SA_NODEFER, because the handler jumps out and would leave the signal blocked. */
  borrow_signal(DEADLINE_SIGNAL, on_deadline, SA_NODEFER);
  timer_settime(deadline, 0, &(struct itimerspec){{0, RETRY_NS}, {0, GRACE_NS}}, NULL);
}

/* False if the call ends in a new exception. */
static bool end_interrupted_call(Frame *frame, int way) {
  timer_settime(deadline, 0, &(struct itimerspec){0}, NULL);
  return_signal(DEADLINE_SIGNAL, on_deadline);
  if (way != ABANDONED) return true;
  if (PyErr_CheckSignals() == 0) PyErr_SetNone(PyExc_KeyboardInterrupt);
  return false;
}

/* Puts our handler before Python's. Called on the main thread, and again in case Python replaced it. */
static void watch_interrupts(void) {
  if (deadline_owner != getpid()) {
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = DEADLINE_SIGNAL};
    event._sigev_un._tid = watching_thread = syscall(SYS_gettid);
    if (timer_create(CLOCK_MONOTONIC, &event, &deadline)) return;
    dl_iterate_phdr(find_libc, (void *)getpid);
    deadline_owner = getpid();
  }
  struct sigaction current;
  sigaction(SIGINT, NULL, &current);
  void (*handler)(int) = current.sa_handler;
  if (handler != on_interrupt && handler != SIG_DFL && handler != SIG_IGN && !(current.sa_flags & SA_SIGINFO)) {
    python_on_interrupt = handler;
    current.sa_handler = on_interrupt;
    sigaction(SIGINT, &current, NULL);
  }
}

static void ignore_interrupts(void) {
  struct sigaction current;
  if (sigaction(SIGINT, NULL, &current) || current.sa_handler != on_interrupt) return;
  current.sa_handler = python_on_interrupt;
  sigaction(SIGINT, &current, NULL);
}
