/* Gambit's blocks of C memory. A counted one may keep a Scheme object alive. */
#ifndef ___COUNTED_H
#define ___COUNTED_H

#define ___alloc_mem(bytes) __builtin_malloc(bytes)
#define ___free_mem(block) __builtin_free(block)

/* It stands before the block, and leaves that aligned as malloc would. */
typedef struct {
  long ___count;
  ___SCMOBJ ___data;
} ___rc_prefix;
#define ___PREFIX_OF(block) ((___rc_prefix *)(block) - 1)

static inline void *___alloc_rc(___SIZE_T ___bytes) {
  if (___bytes > (___SIZE_T)LONG_MAX) return NULL;
  ___rc_prefix *___prefix = (___rc_prefix *)___alloc_mem(sizeof(___rc_prefix) + ___bytes);
  if (!___prefix) return NULL;
  ___prefix->___count = 1;
  ___prefix->___data = ___FAL;
  return ___prefix + 1;
}

static inline void ___addref_rc(void *___block) {
  if (___block) ___PREFIX_OF(___block)->___count++;
}

static inline void ___release_rc(void *___block) {
  if (!___block || --___PREFIX_OF(___block)->___count) return;
  ___release_scmobj(___PREFIX_OF(___block)->___data);
  ___free_mem(___PREFIX_OF(___block));
}

static inline ___SCMOBJ ___data_rc(void *___block) { return ___PREFIX_OF(___block)->___data; }

static inline void ___set_data_rc(void *___block, ___SCMOBJ ___object) {
  ___still_obj_refcount_inc(___object);
  ___release_scmobj(___PREFIX_OF(___block)->___data);
  ___PREFIX_OF(___block)->___data = ___object;
}

/* The release function of a pointer that owns nothing. */
static inline ___SCMOBJ ___release_pointer(void *___pointer) { return ___FIX(___NO_ERR); }

#endif
