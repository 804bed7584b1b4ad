/* What each generated library starts with. */
#pragma once

#include "data.h"
#include "numbers.h"

/* The Python objects that the code refers to. */
static Object **links;

#define VALUES(...) ((const Value[]){__VA_ARGS__})
#define MISS(reason, exit) ({ host.missed = reason; goto exit; })

/* At the start of a function that calls or loops, and at each turn of a loop. */
#define MAY_START() (likely(--host.budget >= 0 && (char *)&result > host.stack_limit) || poll_python())
#define MUST_POLL() (unlikely(!--turns) && (turns = TURNS, (host.budget -= TURNS) < 0))

/* Starts the call in `host.call`, and takes over its arguments. */
static Value dispatch(Object *callee);

/* Makes the call in `host.call`, and the tail calls that it leads to. */
static __attribute__((unused)) Value finish_call(void) {
  Value result;
  do {
    Object *callee = host.call.callee, *places = host.call.places;
    result = dispatch(callee);
    release(callee);
    if (unlikely(result.tag == LEFT) && places) leave_tail_call(places);
  } while (result.tag == TAIL_CALL);
  return result;
}
