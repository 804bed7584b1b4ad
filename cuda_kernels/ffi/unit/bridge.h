/* What the C generated for a Scheme file and the runtime know of each other.
   Every name starts with three underscores, since the user's C shares this scope. */
#ifndef ___BRIDGE_H
#define ___BRIDGE_H

#include <stddef.h>

typedef long ___SCMOBJ;

typedef struct ___value ___value;

/* Any C code that Scheme calls. The result goes in values[0], and the arguments follow it. */
typedef void ___code(___value *values);

struct ___value {
  union {
    long long ___integer;
    double ___real;
    void *___address;
  };
  ___code *___release; /* For a value that becomes a foreign object. */
};

typedef struct {
  /* Converts the running c-lambda's result now, while what it points to is alive. */
  void (*___deliver)(const ___value *result);
  /* Makes it raise an error, for a number that does not fit its type: an argument, or at 0 the result. */
  void (*___refuse)(int place, long double number);
  /* Makes the running c-lambda raise an error when it returns. */
  void (*___fail)(const char *message);
  /* False once a callback of this call has failed, and on a thread that Scheme does not run on. */
  int (*___may_call_back)(void);
  /* Calls the procedure known by a key. False if there is no result. */
  int (*___call_back)(long key, ___value *values, int count);
  /* The key of the function pointer through which this thread has just been called. */
  long (*___thunk_key)(void);
  /* The elements of a scheme-object, and their size. These do not return if it has none. */
  void *(*___body)(___SCMOBJ object);
  size_t (*___body_bytes)(___SCMOBJ object);
  /* One of the services of schemecu/ffi/objects.py. It does not return if that raises an error. */
  long (*___request)(const char *service, const char *name, long first, long second, long third);
  /* Sends the signal that stands for one of Gambit's interrupts. */
  void (*___interrupt)(int code);
  /* A copy on the C heap, and the code that frees it. */
  void *(*___copy)(const void *data, size_t size, size_t alignment);
  ___code *___free;
} ___bridge;

/* The one symbol that the runtime looks up in a unit. */
typedef struct {
  const ___bridge **___scheme;
  long *___first_key;
  void *const *___entries;
  int ___entry_count;
  int ___instance; /* Tells equal units apart, which the loader would give the same variables. */
} ___unit;

#endif
