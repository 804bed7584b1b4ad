/* What generated code shares with runtime.c. schemecu/native/__init__.py describes the whole. */
#pragma once

#include "objects.h"

/* The bits of schemecu/native/types.py. */
enum { MAY_BE_INTEGER = 1, MAY_BE_FLOAT = 2, MAY_BE_OBJECT = 4 };

/* Any Scheme value. An object may be a number too. A function's result may instead say that it has put a tail
   call in `host.call`, or that it has left its frame in `host.frames` for Python to finish. */
enum { OBJECT, INTEGER, FLOAT, TAIL_CALL, LEFT };
typedef struct { long tag, bits; } Value;

/* An integer of 64 bits or a flonum. */
typedef struct { bool is_float; long integer; double real; } Number;

/* The elements of a vector or string, for as long as no Python code runs. It is empty if they are out of reach. */
typedef struct { void *items; unsigned long length, item_size; } View;

/* The values that code was compiled for. `link` is that of a closure's code or of a primitive, or -1. */
typedef struct { int kinds, link; } Guard;

/* A top-level variable, by the links of its dict and its name. */
typedef struct { Guard guard; int variables, name; bool is_assigned; } Global;

/* Each generated library defines one, named `module`. `stored` has the globals' values as Python last saw them. */
typedef struct {
  Value (*run)(Value *arguments), (*call)(Value *unused);
  Object ***links;
  int argument_count, global_count;
  const Guard *arguments;
  const Global *globals;
  Value *values, *stored;
} Module;

enum { S8, S16, S32, S64, U8, U16, U32, U64, F32, F64, ELEMENT_TYPES };
enum { MOST_ARGUMENTS = 16, SMALL_INTEGERS = 1024, SMALL_CHARS = 256 };
/* A loop spends from `host.budget` once in so many turns. */
enum { TURNS = 4096 };

/* The objects come first, in the order of `_shared_objects` in schemecu/native/loading.py. */
extern struct Host {
  Object *true_value, *nil, *unspecified, *pair, *vector, *string, *character, *symbol, *ratio, *values;
  Object *registers, *declared, *chars, *error, *poll, *is_callable, *numeric[ELEMENT_TYPES];
  Object *apply, *spread, *add, *subtract, *multiply, *divide, *less, *greater, *equal;
  Object *at_most, *at_least, *absolute, *maximum, *minimum, *car, *cdr, *cons, *is_null, *is_pair;
  Object *modulo, *remainder, *quotient, *floor, *power, *and, *ior, *xor, *shift;
  Object *integers[SMALL_INTEGERS], *characters[SMALL_CHARS], *frames;
  /* Turns and calls until the next `poll`. */
  long budget;
  char *stack_limit;
  /* The number of the reason for leaving. */
  int missed;
  struct { Object *callee, *places; int count; Value arguments[MOST_ARGUMENTS]; } call;
} host;

/* Lets Python handle signals and run other threads. False if native code must leave. */
COLD bool poll_python(void);
/* Adds a frame to `host.frames`. The arguments after `count` are its variables, each a borrowed `Value`. */
COLD void leave(int exit, int count, ...);
COLD void leave_tail_call(Object *places);

/* These give a new reference, and do not fail: see `allocated`. */
Object *new_integer(long);
Object *new_float(double);
Object *new_instance(Object *type);
Object *new_pair(void);
Object *new_list(long length);
Object *new_tuple(long length);
Object *new_closure(Object *code, Object *variables, int cells);
/* Borrowed. */
Object *character(long code);

/* The two kinds of call of a primitive. One that is computed may be made again; one that is performed may not. */
bool compute(Value *result, Object *primitive, int count, const Value *arguments);
Value perform(Object *primitive, int count, const Value *arguments);
/* Makes the call in `host.call`, whose callee has no native code. */
Value call_other(Object *callee);
Object *rest_arguments(int from);
void define(Object *variables, Object *name, Value);

bool is_declared(Object *flonum) __attribute__((pure, cold));
/* Gives the ratio back, if its terms are too long. */
Value ratio_as_real(Object *ratio) __attribute__((pure, cold));
