/* What each generated library starts with. */
#pragma once

#include "data.h"
#include "numbers.h"

/* The Python objects that the code refers to. */
static Object **links;

#define VALUES(...) ((const Value[]){__VA_ARGS__})
#define OFTEN(test) __builtin_expect(!!(test), 1)
#define MISS(reason, exit) ({ host.missed = reason; goto exit; })

/* At the start of a function that calls or loops, and at each turn of a loop. */
#define MAY_START() (likely(--host.budget >= 0 && (char *)&result > host.stack_limit) || poll_python())
#define MUST_POLL() (unlikely(!--turns) && (turns = TURNS, (host.budget -= TURNS) < 0))

/* Copies that the compiler cannot merge with their originals. Those live across calls, and so often in memory. */
#if defined(__x86_64__)
#define APART(type, move, registers)                                        \
  INLINE type type##_apart(type from) {                                     \
    type to;                                                                \
    __asm__ volatile(move " %1, %0" : "=" registers(to) : registers(from)); \
    return to;                                                              \
  }
#else
#define APART(type, move, registers) INLINE type type##_apart(type from) { return from; }
#endif
APART(long, "mov", "r")
APART(double, "movaps", "x")

/* How a counter is compared with its bound, in the turns that go on. */
enum { BELOW, UP_TO, ABOVE, DOWN_TO, UNTIL };

/* Lowers `*count` to a number of turns that all go on. False if there is none. */
INLINE bool count_turns(long counter, long step, long bound, int relation, long *count) {
  bool rises = step > 0, reaches = relation == UP_TO || relation == DOWN_TO;
  if (!step || (relation != UNTIL && rises != (relation == BELOW || relation == UP_TO))) return false;
  if (counter == bound ? !reaches : rises != (counter < bound)) return false;
  unsigned long distance = rises ? (unsigned long)bound - counter : (unsigned long)counter - bound;
  unsigned long further = (distance - !reaches) / (rises ? step : 0ul - step);
  if (further < *count) *count = further + 1;
  return true;
}

INLINE bool last_value(long first, long step, long count, long *last) {
  return multiply_integers(step, count - 1, last) && add_integers(first, *last, last);
}

/* Starts the call in `host.call`, and takes over its arguments. */
static Value dispatch(Object *callee);

/* Makes the call in `host.call`, and the tail calls that it leads to. */
static Value finish_call(void) {
  Value result;
  do {
    Object *callee = host.call.callee, *places = host.call.places;
    result = dispatch(callee);
    release(callee);
    if (unlikely(result.tag == LEFT) && places) leave_tail_call(places);
  } while (result.tag == TAIL_CALL);
  return result;
}

static Value call(Value *unused) { return finish_call(); }
