/* Signal handlers are the process's, so each is borrowed, and can be given back. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>

typedef void Handler(int number, siginfo_t *details, void *context);

static struct sigaction displaced[NSIG];
static volatile sig_atomic_t is_borrowed[NSIG];

static void borrow_signal(int number, Handler *handler, int flags) {
  const struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO | flags};
  if (!is_borrowed[number]) is_borrowed[number] = !sigaction(number, &action, &displaced[number]);
}

/* A handler that came after ours stays, and may go on calling ours. */
static void return_signal(int number, Handler *handler) {
  struct sigaction current;
  if (is_borrowed[number] && !sigaction(number, NULL, &current) && current.sa_sigaction == handler)
    is_borrowed[number] = sigaction(number, &displaced[number], NULL) != 0;
}
