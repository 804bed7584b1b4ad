/* A crash in C ends the process, since its memory can no longer be trusted. This says which call it was. */
#pragma once

#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "frames.h"

static struct sigaction before_crashes[NSIG];

static void say(const char *text) { (void)!write(STDERR_FILENO, text, strlen(text)); }

static void on_crash(int number, siginfo_t *details, void *context) {
  const Frame *frame = innermost;
  if (frame && frame->in_c) {
    say(frame->label);
    say(number == SIGFPE ? ": the C code crashed on an integer division" : ": the C code crashed on a bad address");
    say(", which ends the process\n");
  }
  /* A fault comes again on return, to whoever had the signal before. One that was sent does not. */
  sigaction(number, &before_crashes[number], NULL);
  if (details->si_code <= 0) raise(number);
}

static void watch_crashes(void) {
  static const int numbers[] = {SIGSEGV, SIGBUS, SIGFPE};
  static bool watching;
  if (watching) return;
  watching = true;
  const struct sigaction action = {.sa_sigaction = on_crash, .sa_flags = SA_SIGINFO | SA_ONSTACK};
  for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
    sigaction(numbers[i], &action, &before_crashes[numbers[i]]);
}
