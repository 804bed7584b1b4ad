/* Gambit's functions and macros that make Scheme objects and look inside them. Each asks the runtime,
   in schemecu/ffi/objects.py, and one that is given a wrong object ends the call with a Scheme error.
   As in Gambit, the macros that change an object end in a semicolon. */
#ifndef ___OBJECTS_H
#define ___OBJECTS_H

/* There is one processor, and no function takes its state but those that Gambit always gives it to. */
typedef void *___processor_state;
static const ___processor_state ___ps __attribute__((unused)) = 0;
#define ___PSTATE ((___processor_state)0)
#define ___PSGET
#define ___PSD
#define ___PSP
#define ___PSA(ps)
#define ___RETURN_POS 127

/* A standard procedure, applied to objects. */
#define ___APPLY1(name, a) ___scheme->___request("apply1", name, a, 0, 0)
#define ___APPLY2(name, a, b) ___scheme->___request("apply2", name, a, b, 0)
#define ___APPLY3(name, a, b, c) ___scheme->___request("apply3", name, a, b, c)
#define ___HOLDS(name, object) (___APPLY1(name, object) != ___FAL)

#define ___BOOLEANP(object) ___HOLDS("boolean?", object)
#define ___CHARP(object) ___HOLDS("char?", object)
#define ___FLONUMP(object) ___HOLDS("flonum?", object)
#define ___KEYWORDP(object) ___HOLDS("keyword?", object)
#define ___PROCEDUREP(object) ___HOLDS("procedure?", object)
#define ___SYMBOLP(object) ___HOLDS("plain-symbol?", object)

#define ___PAIRP(object) ___HOLDS("pair?", object)
#define ___CAR(pair) ___APPLY1("car", pair)
#define ___CDR(pair) ___APPLY1("cdr", pair)
#define ___CAAR(pair) ___CAR(___CAR(pair))
#define ___CADR(pair) ___CAR(___CDR(pair))
#define ___CDAR(pair) ___CDR(___CAR(pair))
#define ___CDDR(pair) ___CDR(___CDR(pair))
#define ___CADDR(pair) ___CAR(___CDDR(pair))
#define ___SETCAR(pair, object) ___APPLY2("set-car!", pair, object);
#define ___SETCDR(pair, object) ___APPLY2("set-cdr!", pair, object);

#define ___VECTORP(object) ___HOLDS("vector?", object)
#define ___VECTORLENGTH(vector) ___APPLY1("vector-length", vector)
#define ___VECTORREF(vector, index) ___scheme->___request("element", "vector-ref", vector, index, 0)
#define ___VECTORSET(vector, index, object) ___scheme->___request("element", "vector-set!", vector, index, object);
#define ___FIELD(vector, i) (*(___SCMOBJ *)___scheme->___request("field", "___FIELD", vector, ___FIX(i), 0))
#define ___VECTORSHRINK(vector, length) ___SHRINK("vector", vector, length)

#define ___STRINGP(object) ___HOLDS("string?", object)
#define ___STRINGLENGTH(string) ___APPLY1("string-length", string)
#define ___STRINGREF(string, index) ___APPLY2("string-ref", string, index)
#define ___STRINGSET(string, index, character) ___APPLY3("string-set!", string, index, character);
#define ___STRINGSHRINK(string, length) ___SHRINK("string", string, length)

#define ___SHRINK(kind, object, length) ___scheme->___request("shrink", kind "-shrink!", object, length, 0);

/* What these make has a count of 1, and lives until that is 0 and Scheme has let go of it too. */
static inline ___SCMOBJ ___make_pair(___processor_state ___state, ___SCMOBJ ___car, ___SCMOBJ ___cdr) {
  return ___scheme->___request("make", "cons", ___car, ___cdr, 0);
}

static inline ___SCMOBJ ___make_vector(___processor_state ___state, ___SIZE_TS ___length, ___SCMOBJ ___fill) {
  return ___scheme->___request("make", "make-vector", ___FIX(___length), ___fill, 0);
}

#define ___sVECTOR 0
#define ___sSTRING 19
#define ___sS8VECTOR 20
#define ___sU8VECTOR 21
#define ___sS16VECTOR 22
#define ___sU16VECTOR 23
#define ___sS32VECTOR 24
#define ___sU32VECTOR 25
#define ___sF32VECTOR 26
#define ___sS64VECTOR 27
#define ___sU64VECTOR 28
#define ___sF64VECTOR 29
/* The logarithms of the sizes of a word and of a character. */
#define ___LWS 3
#define ___LCS 2

static inline ___SCMOBJ ___alloc_scmobj(___processor_state ___state, int ___subtype, ___SIZE_TS ___bytes) {
  return ___scheme->___request("allocate", "___alloc_scmobj", ___subtype, ___bytes, 0);
}

#define ___still_obj_refcount_inc(object) ((void)___scheme->___request("count", "", object, 1, 0))
#define ___still_obj_refcount_dec(object) ___release_scmobj(object)
static inline void ___release_scmobj(___SCMOBJ ___object) {
  if (___object & ___tSUBTYPED) ___scheme->___request("count", "", ___object, -1, 0);
}

/* ___S32_to_SCMOBJ, ___SCMOBJ_to_S32 and their kin, which give ___FIX(___NO_ERR) or an error's code. */
#define ___CONVERSIONS(NAME, notation, given, type, member) \
  static inline ___SCMOBJ ___##NAME##_to_SCMOBJ(___processor_state ___state, given ___x, ___SCMOBJ *___object, \
                                                int ___place) { \
    ___value ___in; \
    ___in.member = (type)___x; \
    return ___scheme->___request("to_scheme", notation, ___in.___integer, (long)___object, 0); \
  } \
  static inline ___SCMOBJ ___SCMOBJ_to_##NAME(___SCMOBJ ___object, type *___x, int ___place) { \
    ___value ___out; \
    ___SCMOBJ ___error = ___scheme->___request("to_c", notation, ___object, (long)&___out, 0); \
    if (!___error) *___x = (type)___out.member; \
    return ___error; \
  }
#define ___OF_INTEGER(NAME, notation, type) ___CONVERSIONS(NAME, notation, type, type, ___integer)
#define ___OF_REAL(NAME, type) ___CONVERSIONS(NAME, "double", type, type, ___real)
#define ___OF_STRING(NAME, notation, unit) \
  ___CONVERSIONS(NAME##STRING, notation "-string", const unit *, unit *, ___address) \
  ___CONVERSIONS(NONNULL##NAME##STRING, "nonnull-" notation "-string", const unit *, unit *, ___address) \
  ___CONVERSIONS(NONNULL##NAME##STRINGLIST, "nonnull-" notation "-string-list", unit **, unit **, ___address)

___OF_INTEGER(S8, "s8", ___S8)
___OF_INTEGER(U8, "u8", ___U8)
___OF_INTEGER(S16, "s16", ___S16)
___OF_INTEGER(U16, "u16", ___U16)
___OF_INTEGER(S32, "s32", ___S32)
___OF_INTEGER(U32, "u32", ___U32)
___OF_INTEGER(S64, "s64", ___S64)
___OF_INTEGER(U64, "u64", ___U64)
___OF_INTEGER(SHORT, "short", short)
___OF_INTEGER(USHORT, "unsigned-short", unsigned short)
___OF_INTEGER(INT, "int", int)
___OF_INTEGER(UINT, "unsigned-int", unsigned int)
___OF_INTEGER(LONG, "long", long)
___OF_INTEGER(ULONG, "unsigned-long", unsigned long)
___OF_INTEGER(LONGLONG, "long-long", ___LONGLONG)
___OF_INTEGER(ULONGLONG, "unsigned-long-long", ___ULONGLONG)
___OF_INTEGER(SIZE_T, "size_t", size_t)
___OF_INTEGER(SSIZE_T, "ssize_t", ___SSIZE_T)
___OF_INTEGER(BOOL, "bool", ___BOOL)
___OF_INTEGER(CHAR, "char", char)
___OF_REAL(F32, float)
___OF_REAL(F64, double)
___OF_REAL(FLOAT, float)
___OF_REAL(DOUBLE, double)
___OF_STRING(CHAR, "char", char)
___OF_STRING(ISO_8859_1, "ISO-8859-1", ___ISO_8859_1)
___OF_STRING(UTF_8, "UTF-8", char)
___OF_STRING(UTF_16, "UTF-16", ___UTF_16)
___OF_STRING(WCHAR, "wchar_t", wchar_t)

/* Integers of any size, as objects that last until the call ends. */
#define ___S64BOX(n) ___boxed("s64", n)
#define ___U64BOX(n) ___boxed("u64", n)
#define ___S64UNBOX(object) ___unboxed("s64", object)
#define ___U64UNBOX(object) ((___U64)___unboxed("u64", object))
#define ___S32BOX(n) ___FIX(n)
#define ___U32BOX(n) ___FIX(n)
#define ___S32UNBOX(object) ___INT(object)
#define ___U32UNBOX(object) ___INT(object)
#define ___F64UNBOX(object) ___FLONUM_VAL(object)

static inline ___SCMOBJ ___boxed(const char *___notation, long ___bits) {
  if (___bits >= 0 && ___bits < 1L << 61) return ___FIX(___bits);
  return ___scheme->___request("box", ___notation, ___bits, 0, 0);
}

static inline long ___unboxed(const char *___notation, ___SCMOBJ ___object) {
  return ___FIXNUMP(___object) ? ___INT(___object) : ___scheme->___request("unbox", ___notation, ___object, 0, 0);
}

/* Numeric vectors. An index is a fixnum, and is checked. Elements are objects, unless they are floats. */
static inline void *___element(___SCMOBJ ___vector, ___SCMOBJ ___index, size_t ___size) {
  size_t ___length = ___HEADER(___vector) / ___size;
  if (!___FIXNUMP(___index) || (size_t)___INT(___index) >= ___length)
    ___scheme->___request("refuse_index", "", ___index, ___length, 0);
  return (char *)___BODY(___vector) + ___INT(___index) * ___size;
}
#define ___AT(type, vector, index) (*(type *)___element(vector, index, sizeof(type)))
#define ___LENGTH_IN(type, vector) ___FIX(___HEADER(vector) / sizeof(type))

#define ___FETCH_U8(body, i) ((___U8 *)(body))[i]
#define ___STORE_U8(body, i, x) (((___U8 *)(body))[i] = (x))

#define ___S8VECTORP(object) ___HOLDS("s8vector?", object)
#define ___S8VECTORLENGTH(v) ___LENGTH_IN(___S8, v)
#define ___S8VECTORREF(v, i) ___FIX(___AT(___S8, v, i))
#define ___S8VECTORSET(v, i, x) ___AT(___S8, v, i) = ___INT(x);
#define ___S8VECTORSHRINK(v, length) ___SHRINK("s8vector", v, length)

#define ___U8VECTORP(object) ___HOLDS("u8vector?", object)
#define ___U8VECTORLENGTH(v) ___LENGTH_IN(___U8, v)
#define ___U8VECTORREF(v, i) ___FIX(___AT(___U8, v, i))
#define ___U8VECTORSET(v, i, x) ___AT(___U8, v, i) = ___INT(x);
#define ___U8VECTORSHRINK(v, length) ___SHRINK("u8vector", v, length)

#define ___S16VECTORP(object) ___HOLDS("s16vector?", object)
#define ___S16VECTORLENGTH(v) ___LENGTH_IN(___S16, v)
#define ___S16VECTORREF(v, i) ___FIX(___AT(___S16, v, i))
#define ___S16VECTORSET(v, i, x) ___AT(___S16, v, i) = ___INT(x);
#define ___S16VECTORSHRINK(v, length) ___SHRINK("s16vector", v, length)

#define ___U16VECTORP(object) ___HOLDS("u16vector?", object)
#define ___U16VECTORLENGTH(v) ___LENGTH_IN(___U16, v)
#define ___U16VECTORREF(v, i) ___FIX(___AT(___U16, v, i))
#define ___U16VECTORSET(v, i, x) ___AT(___U16, v, i) = ___INT(x);
#define ___U16VECTORSHRINK(v, length) ___SHRINK("u16vector", v, length)

#define ___S32VECTORP(object) ___HOLDS("s32vector?", object)
#define ___S32VECTORLENGTH(v) ___LENGTH_IN(___S32, v)
#define ___S32VECTORREF(v, i) ___FIX(___AT(___S32, v, i))
#define ___S32VECTORSET(v, i, x) ___AT(___S32, v, i) = ___INT(x);
#define ___S32VECTORSHRINK(v, length) ___SHRINK("s32vector", v, length)

#define ___U32VECTORP(object) ___HOLDS("u32vector?", object)
#define ___U32VECTORLENGTH(v) ___LENGTH_IN(___U32, v)
#define ___U32VECTORREF(v, i) ___FIX(___AT(___U32, v, i))
#define ___U32VECTORSET(v, i, x) ___AT(___U32, v, i) = ___INT(x);
#define ___U32VECTORSHRINK(v, length) ___SHRINK("u32vector", v, length)

#define ___S64VECTORP(object) ___HOLDS("s64vector?", object)
#define ___S64VECTORLENGTH(v) ___LENGTH_IN(___S64, v)
#define ___S64VECTORREF(v, i) ___S64BOX(___AT(___S64, v, i))
#define ___S64VECTORSET(v, i, x) ___AT(___S64, v, i) = ___S64UNBOX(x);
#define ___S64VECTORSHRINK(v, length) ___SHRINK("s64vector", v, length)

#define ___U64VECTORP(object) ___HOLDS("u64vector?", object)
#define ___U64VECTORLENGTH(v) ___LENGTH_IN(___U64, v)
#define ___U64VECTORREF(v, i) ___U64BOX(___AT(___U64, v, i))
#define ___U64VECTORSET(v, i, x) ___AT(___U64, v, i) = ___U64UNBOX(x);
#define ___U64VECTORSHRINK(v, length) ___SHRINK("u64vector", v, length)

#define ___F32VECTORP(object) ___HOLDS("f32vector?", object)
#define ___F32VECTORLENGTH(v) ___LENGTH_IN(___F32, v)
#define ___F32VECTORREF(v, i) ___AT(___F32, v, i)
#define ___F32VECTORSET(v, i, x) ___AT(___F32, v, i) = (x);
#define ___F32VECTORSHRINK(v, length) ___SHRINK("f32vector", v, length)

#define ___F64VECTORP(object) ___HOLDS("f64vector?", object)
#define ___F64VECTORLENGTH(v) ___LENGTH_IN(___F64, v)
#define ___F64VECTORREF(v, i) ___AT(___F64, v, i)
#define ___F64VECTORSET(v, i, x) ___AT(___F64, v, i) = (x);
#define ___F64VECTORSHRINK(v, length) ___SHRINK("f64vector", v, length)

/* Has Scheme soon call the procedure that ##interrupt-vector-set! gave. A signal's handler may use it. */
#define ___INTR_TERMINATE 1
#define ___INTR_USER 3
static inline void ___raise_interrupt(int ___code) { ___scheme->___interrupt(___code); }

#endif
