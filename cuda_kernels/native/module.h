/* What each generated library starts with. */
#pragma once

#include "arrays.h"
#include "data.h"
#include "numbers.h"

/* The Python objects that the code refers to. */
static Object **links;

#define VALUES(...) ((const Value[]){__VA_ARGS__})
#define MISS(reason, exit) ({ host.missed = reason; goto exit; })

/* At the start of a function that calls or loops, and at each turn of a loop. */
#define MAY_START() (likely(--host.budget >= 0 && (char *)&result > host.stack_limit) || poll_python())
#define MAY_GO_ON(...) \
  (likely(--turns > 0) || (host.budget -= TURNS - turns, turns = TURNS, host.budget >= 0) || \
   (__VA_ARGS__ poll_python()))

/* To empty such a view is enough to have it found again. */
#define KEPT(view, ...) (likely((view).length) ? (view) : ((view) = (__VA_ARGS__)))

/* A test that leaves a result in `TRIED` if it holds. */
#define TRIED tried.value
#define TRY(type, ...) ({ type tried; tried.ok = (__VA_ARGS__); tried; })
#define TRIED_TYPE(name, type) typedef struct { bool ok; type value; } Tried_##name
TRIED_TYPE(long, long); TRIED_TYPE(double, double); TRIED_TYPE(bool, _Bool);
TRIED_TYPE(Number, Number); TRIED_TYPE(Value, Value); TRIED_TYPE(Object, Object *);

/* The results of the inner loops that have run side by side: see schemecu/native/target/jamming.py. In
   variables, which live across calls, they would keep those loops' sums out of registers. */
#define QUEUE_TYPE(name, type) typedef struct { type lanes[4]; } Queue_##name
QUEUE_TYPE(long, long); QUEUE_TYPE(double, double); QUEUE_TYPE(bool, _Bool); QUEUE_TYPE(Number, Number);

/* A slot of the frame gives its reference away, or drops it. */
#define FORGET(slot) (slot = (__typeof__(slot)){0})
#define CLEAR(replace, slot) replace(&slot, (__typeof__(slot)){0})

/* What schemecu/offload/render calls. The compiler makes one instruction of an operation and its test. */
#define WRAPPING(op)                                                                             \
  INLINE long scm_##op(long a, long b) { return __builtin_##op##_overflow(a, b, &a), a; }        \
  INLINE bool scm_##op##_fits(long a, long b) { return !__builtin_##op##_overflow(a, b, &a); }
WRAPPING(add) WRAPPING(sub) WRAPPING(mul)
INLINE bool scm_below(long index, long length) { return (unsigned long)index < length; }
INLINE long scm_min(long a, long b) { return a < b ? a : b; }
INLINE long scm_max(long a, long b) { return a > b ? a : b; }

/* The most turns that a nest makes between polls, and that its inner loops make in each outer one. */
enum { NEST_TURNS = 1 << 20, LONGEST_INNER = 1 << 15 };

/* How a counter is compared with its bound, in the turns that go on. */
enum { BELOW, UP_TO, ABOVE, DOWN_TO, UNTIL };

/* A number of turns that all go on, up to `most`. False if there is none. */
INLINE bool count_turns(long counter, long step, long bound, int relation, long most, long *count) {
  bool rises = step > 0, reaches = relation == UP_TO || relation == DOWN_TO;
  if (!step || (relation != UNTIL && rises != (relation == BELOW || relation == UP_TO))) return false;
  if (counter == bound ? !reaches : rises != (counter < bound)) return false;
  unsigned long distance = rises ? (unsigned long)bound - counter : (unsigned long)counter - bound;
  unsigned long further = (distance - !reaches) / (rises ? step : 0ul - step);
  return *count = further < most ? further + 1 : most, true;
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

INLINE Value finished(Value result) { return result.tag == TAIL_CALL ? finish_call() : result; }

static Value call(Value *unused) { return finish_call(); }
