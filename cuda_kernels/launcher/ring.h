/* The ring of queued launches, and the thread that submits them. Nothing here knows of Python.

   The host thread alone appends. Launches are removed under a lock, by the submitter or by a host that will not
   wait for it. The submitter spins while launches keep coming, and sleeps otherwise. Launches are queued only
   while it is awake, so none waits for a timer. */
#pragma once

#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>

#include "graph_cache.h"

enum { RING_SLOTS = 256, SLOT_BYTES = 1024, LONGEST_UNCUT_RUN = 8 };
/* A launch waits for company for at most LONGEST_HOLD, and the submitter for a launch for LONGEST_IDLE. */
enum { MICROSECOND = 1000, LONGEST_HOLD = 25 * MICROSECOND, LONGEST_IDLE = 500 * MICROSECOND };
enum { SLOWEST_STORE = 20 * MICROSECOND };
/* The GPU is given at most twice this many launches ahead of its work. The driver has a like bound on plain
   launches, but counts a graph as one; without this, Ctrl-C could leave hours of work behind. */
enum { THROTTLE_LAUNCHES = 384 };

typedef enum { ASLEEP, WAKING, AWAKE } Wakefulness;

typedef struct {
  Launch launch;
  _Atomic int64_t queued_at;
  _Alignas(64) char arguments[SLOT_BYTES];
} Slot;

typedef struct {
  Driver driver;
  void *context;
  void *stream; /* of all the launches in the ring */
  sem_t alarm;
  _Alignas(64) _Atomic uint64_t appended;
  _Alignas(64) _Atomic uint64_t submitted;
  _Atomic Wakefulness submitter;
  _Atomic int refusal; /* The driver's status if it refused a queued launch. No later one is submitted. */
  _Alignas(64) atomic_flag is_submitting; /* guards what follows, and the slots that are in use */
  struct {
    void *event, *stream;
    int launches;
  } throttle;
  GraphCache cache;
  Slot slots[RING_SLOTS];
} Ring;

static int64_t nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static void spin_briefly(void) {
  for (int turn = 0; turn < 4; turn++) {
#ifdef __x86_64__
    __builtin_ia32_pause();
#else
    atomic_signal_fence(memory_order_seq_cst);
#endif
  }
}

static uint64_t backlog(Ring *ring) {
  const uint64_t submitted = ring->submitted; /* first, so that it cannot pass the other */
  return ring->appended - submitted;
}

/* Says whether the GPU is too far behind to be given more. One stream's work does not hold back another's. */
static bool is_throttled(Ring *ring) {
  if (ring->throttle.launches < THROTTLE_LAUNCHES) return false;
  const Driver *driver = &ring->driver;
  if (ring->throttle.stream == ring->stream && driver->query_event(ring->throttle.event) == NOT_READY) return true;
  ring->throttle.launches = 0;
  ring->throttle.stream = ring->stream;
  ring->refusal = driver->record_event(ring->throttle.event, ring->stream);
  return false;
}

static Launch *waiting_launch(Ring *ring, int position) {
  return &ring->slots[(ring->submitted + position) % RING_SLOTS].launch;
}

/* A long run is cut to a power of two, and then back to the last launch of whichever kernel in its second half has
   the least handle. So a loop is cut at one place in its turn, and needs few graphs however its launches are timed. */
static int run_length(Ring *ring) {
  const uint64_t waiting = backlog(ring);
  if (waiting <= LONGEST_UNCUT_RUN) return (int) waiting;
  int count = LONGEST_GRAPH;
  while ((uint64_t) count > waiting) count /= 2;
  int last = count - 1;
  for (int i = last - 1; i >= count / 2; i--) {
    if ((uintptr_t) waiting_launch(ring, i)->function < (uintptr_t) waiting_launch(ring, last)->function) last = i;
  }
  return last + 1;
}

/* Submits the oldest run, unless the other thread is submitting or the GPU is behind. */
static void try_to_submit(Ring *ring) {
  if (atomic_flag_test_and_set(&ring->is_submitting)) return;
  const int count = run_length(ring);
  if (count && (ring->refusal || !is_throttled(ring))) {
    Launch *run[LONGEST_GRAPH];
    for (int i = 0; i < count; i++) run[i] = waiting_launch(ring, i);
    if (!ring->refusal) ring->refusal = submit(&ring->cache, &ring->driver, run, count, ring->stream);
    ring->throttle.launches += count;
    ring->submitted += count;
  }
  atomic_flag_clear(&ring->is_submitting);
}

static bool change_submitter(Ring *ring, Wakefulness from, Wakefulness to) {
  return atomic_compare_exchange_strong(&ring->submitter, &from, to);
}

static void wake_submitter(Ring *ring) {
  if (ring->submitter == ASLEEP && change_submitter(ring, ASLEEP, WAKING)) sem_post(&ring->alarm);
}

/* A launch that is appended just now is seen here, or else `append` sees that the submitter is asleep. A fence
   there would wait for cache lines at every launch, so this side waits for the host's stores to arrive. */
static void sleep_until_woken(Ring *ring) {
  ring->submitter = ASLEEP;
  for (const int64_t since = nanoseconds(); nanoseconds() - since < SLOWEST_STORE;) spin_briefly();
  if (backlog(ring) && change_submitter(ring, ASLEEP, AWAKE)) return;
  while (sem_wait(&ring->alarm)) {}
  ring->submitter = AWAKE;
}

static void *run_submitter(void *argument) {
  Ring *ring = argument;
  const int status = ring->driver.set_context(ring->context);
  if (status) ring->refusal = status;
  for (int64_t busy_at = -LONGEST_IDLE;; spin_briefly()) {
    const uint64_t waiting = backlog(ring), oldest = ring->submitted;
    const int64_t now = nanoseconds();
    if (!waiting) {
      if (now - busy_at < LONGEST_IDLE) continue;
      sleep_until_woken(ring);
    } else if (waiting >= LONGEST_GRAPH || now - ring->slots[oldest % RING_SLOTS].queued_at > LONGEST_HOLD) {
      try_to_submit(ring);
    }
    busy_at = nanoseconds();
  }
  return NULL;
}

/* Says whether there is a submitter now. With one processor there is none: it could not keep its deadline
   while the host computes. The ring must be zeroed, apart from its driver and context. */
static bool start_submitter(Ring *ring) {
  cpu_set_t processors;
  if (!sched_getaffinity(0, sizeof processors, &processors) && CPU_COUNT(&processors) < 2) return false;
  if (ring->driver.create_event(&ring->throttle.event, EVENT_WITHOUT_TIMING)) return false;
  for (int i = 0; i < RING_SLOTS; i++) ring->slots[i].launch.arguments = ring->slots[i].arguments;
  sem_init(&ring->alarm, 0, 0);
  ring->submitter = WAKING;
  /* Signals are for the host thread. */
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  pthread_t thread;
  const bool is_started = !pthread_create(&thread, NULL, run_submitter, ring);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  return is_started;
}

/* There must be room, and the arguments must fit a slot. */
static void append(Ring *ring, const Launch *launch, int64_t now) {
  const uint64_t appended = ring->appended;
  Slot *slot = &ring->slots[appended % RING_SLOTS];
  slot->launch = (Launch){launch->function, launch->geometry, launch->size, slot->arguments};
  atomic_store_explicit(&slot->queued_at, now, memory_order_relaxed);
  memcpy(slot->arguments, launch->arguments, launch->size);
  atomic_store_explicit(&ring->appended, appended + 1, memory_order_release);
  atomic_signal_fence(memory_order_seq_cst);
  wake_submitter(ring);
}
