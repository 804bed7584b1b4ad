/* The part of Gambit's header that bindings commonly use. All C in a Scheme file comes after it. */
#ifndef ___GAMBIT_H
#define ___GAMBIT_H

#include <float.h>
#include <limits.h>
#include <math.h>
#include <stddef.h>
#include <wchar.h>

#include "bridge.h"

static const ___bridge *___scheme;

typedef signed char ___S8, ___SCHAR;
typedef unsigned char ___U8, ___UCHAR, ___ISO_8859_1;
typedef short ___S16;
typedef unsigned short ___U16, ___UCS_2, ___UTF_16;
typedef int ___S32;
typedef unsigned int ___U32, ___UCS_4, ___C;
typedef long ___S64, ___WORD, ___SSIZE_T, ___SIZE_TS;
typedef unsigned long ___U64, ___UWORD;
typedef long long ___LONGLONG;
typedef unsigned long long ___ULONGLONG;
typedef float ___F32;
typedef double ___F64;
typedef size_t ___SIZE_T;
typedef ptrdiff_t ___PTRDIFF_T;
typedef wchar_t ___WCHAR;
typedef char ___UTF_8;
typedef char *___UTF_8STRING;
typedef ___ISO_8859_1 *___ISO_8859_1STRING;
typedef ___UTF_16 *___UTF_16STRING;
typedef ___UCS_2 *___UCS_2STRING;
typedef ___UCS_4 *___UCS_4STRING;
typedef wchar_t *___WCHARSTRING;
#ifdef __cplusplus
typedef bool ___BOOL;
#else
typedef int ___BOOL;
#endif

/* The version whose interface this is a part of. */
#define ___VERSION 409003

#define ___CAST(type, value) ((type)(value))
#define ___EXT(name) name
#define ___HIDDEN static
#define ___P(ansi, traditional) ansi
#define ___PVOID (void)

/* A scheme-object is a word. Its low two bits are 0 for a fixnum, 2 for a character or a constant,
   and 1 for the address of anything else. schemecu/ffi/words.py is the other side of this. */
#define ___tFIXNUM 0
#define ___tSUBTYPED 1
#define ___tSPECIAL 2
#define ___FIX(n) ((___SCMOBJ)(n) * 4)
#define ___INT(object) ((___SCMOBJ)(object) >> 2)
#define ___CHR(code) (___FIX(code) + ___tSPECIAL)
#define ___FAL ___CHR(-1)
#define ___TRU ___CHR(-2)
#define ___NUL ___CHR(-3)
#define ___EOF ___CHR(-4)
#define ___VOID ___CHR(-5)
#define ___BOOLEAN(test) ((test) ? ___TRU : ___FAL)
#define ___FIXNUMP(object) (((object) & 3) == ___tFIXNUM)
#define ___FALSEP(object) ((object) == ___FAL)
#define ___NULLP(object) ((object) == ___NUL)
#define ___EQP(a, b) ((a) == (b))

#define ___NO_ERR 0
#define ___UNKNOWN_ERR (-1)
#define ___HEAP_OVERFLOW_ERR (-2)

#define ___BODY(object) ((___WORD *)___scheme->___body(object))
#define ___BODY_AS(object, tag) ___BODY(object)
#define ___FLONUM_VAL(object) (*(___F64 *)___BODY(object))

/* Only the size can be read from a header. */
#define ___HEADER(object) (___scheme->___body_bytes(object))
#define ___HD_BYTES(header) (header)

/* A string, or a list of strings, that a callback returns is one block that its caller owns. */
#define ___release_string(string) __builtin_free(string)
#define ___release_string_list(strings) __builtin_free(strings)

#include "objects.h"
#include "counted.h"

#endif
