/* A crash in C ends the process, since its memory can no longer be trusted. This says which call it was. */
#pragma once

#include <string.h>
#include <unistd.h>

#include "frames.h"
#include "signals.h"

static const int crash_signals[] = {SIGSEGV, SIGBUS, SIGFPE, 0};

static void say(const char *text) { (void)!write(STDERR_FILENO, text, strlen(text)); }

static void on_crash(int number, siginfo_t *details, void *context) {
  const Frame *frame = innermost;
  if (frame && frame->in_c) {
    say(frame->label);
    say(number == SIGFPE ? ": the C code crashed on an integer division" : ": the C code crashed on a bad address");
    say(", which ends the process\n");
  }
  /* A fault comes again on return, to whoever had the signal before. One that was sent does not. */
  sigaction(number, &displaced[number], NULL);
  is_borrowed[number] = false;
  if (details->si_code <= 0) raise(number);
}

static void watch_crashes(void) {
  for (const int *number = crash_signals; *number; number++) borrow_signal(*number, on_crash, SA_ONSTACK);
}

static void ignore_crashes(void) {
  for (const int *number = crash_signals; *number; number++) return_signal(*number, on_crash);
}
