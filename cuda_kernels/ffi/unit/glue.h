/* Helpers for generated code, where C and C++ differ. */
#ifndef ___GLUE_H
#define ___GLUE_H

#include "gambit.h"

/* c-define number N of this unit is known to the runtime by the key ___first_key + N. */
static long ___first_key;

/* For the arguments of a call by name: see ffi/narrowing.py. */
#define ___WARN_OF_NARROWING \
  _Pragma("GCC diagnostic warning \"-Wconversion\"") _Pragma("GCC diagnostic warning \"-Wsign-conversion\"") \
  _Pragma("GCC diagnostic warning \"-Wfloat-conversion\"")
#define ___FITS(type, x) ((x) > -0x1p64L && (x) < 0x1p64L && (long double)(type)(__int128)(x) == (long double)(x))

#ifdef __cplusplus

#include <type_traits>

typedef bool ___truth;
#define ___KEEP_CONST
#define ___EXPORT extern "C" __attribute__((visibility("default")))

template <class T> static void ___delete(___value *values) { delete static_cast<T *>(values[1].___address); }

template <class Call> static ___SCMOBJ ___status(Call call) {
  if constexpr (std::is_void_v<decltype(call())>) {
    call();
    return ___FIX(___NO_ERR);
  } else {
    return call();
  }
}

#define ___ZERO {}
#define ___POINTER_CAST(type, value) ((type)(value))
#define ___HEAP_COPY(value) new std::decay_t<decltype(value)>(value)
#define ___HEAP_RELEASE(value) ___delete<std::decay_t<decltype(value)>>
#define ___STATUS_OF(call) ___status([&] { return call; })

#else

typedef _Bool ___truth;
#define ___EXPORT __attribute__((visibility("default")))

/* Makes it an error, as it is in C++, to drop a pointer's const without a cast. */
#ifdef __clang__
#define ___KEEP_CONST _Pragma("GCC diagnostic error \"-Wincompatible-pointer-types-discards-qualifiers\"")
#else
#define ___KEEP_CONST _Pragma("GCC diagnostic error \"-Wdiscarded-qualifiers\"")
#endif

#define ___ZERO {0}
/* A handle such as `pthread_t` may be an integer. Only one as wide as a pointer is taken for a pointer. */
#define ___POINTER_CAST(type, value) \
  _Generic((value), long: (void *)(long)(value), unsigned long: (void *)(long)(value), default: (value))
#define ___HEAP_COPY(value) ___scheme->___copy(&(value), sizeof(value), __alignof__(value))
#define ___HEAP_RELEASE(value) ___scheme->___free

/* A release function should return a status, but those that return nothing, like free, are taken too. */
#define ___STATUS_OF(call) \
  __builtin_choose_expr(__builtin_types_compatible_p(__typeof__(call), void), ((call), 0), (call))

#endif
#endif
