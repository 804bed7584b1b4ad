/* C function pointers for Scheme closures, as many as are wanted.

   The C compiler writes one function for each function type, which knows how its arguments are passed,
   structs included. A thunk is a few instructions that note which closure is meant, and jump to that
   function with the arguments untouched. Thunks fill a page of code, and each finds its record at the
   same place in the next page, so no page is ever both writable and executable. */
#pragma once

#include <errno.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct {
  void *target;
  void (*entry)(void);
  long key;
  long padding;
} ThunkRecord;

__attribute__((visibility("hidden"), tls_model("initial-exec"), used)) __thread ThunkRecord *thunk_taken;
__attribute__((visibility("hidden"))) void thunk_entry(void);

#if defined(__x86_64__)

__asm__(".pushsection .text\n"
        ".globl thunk_entry\n"
        ".hidden thunk_entry\n"
        "thunk_entry:\n"
        "  movq thunk_taken@gottpoff(%rip), %r11\n"
        "  movq %r10, %fs:(%r11)\n"
        "  jmp *(%r10)\n"
        ".popsection\n");

static void write_thunk(char *code, int32_t page) {
  const unsigned char instructions[] = {
      0x4c, 0x8d, 0x15, 0, 0, 0, 0, /* lea record(%rip), %r10 */
      0x41, 0xff, 0x62, 8,          /* jmp *8(%r10) */
  };
  int32_t distance = page - 7;
  memcpy(code, instructions, sizeof instructions);
  memcpy(code + 3, &distance, sizeof distance);
}

#elif defined(__aarch64__)

__asm__(".pushsection .text\n"
        ".balign 4\n"
        ".globl thunk_entry\n"
        ".hidden thunk_entry\n"
        "thunk_entry:\n"
        "  hint 34\n" /* bti c */
        "  mrs x9, tpidr_el0\n"
        "  adrp x10, :gottprel:thunk_taken\n"
        "  ldr x10, [x10, :gottprel_lo12:thunk_taken]\n"
        "  str x16, [x9, x10]\n"
        "  ldr x17, [x16]\n"
        "  br x17\n"
        ".popsection\n");

static void write_thunk(char *code, int32_t page) {
  const uint32_t instructions[] = {
      0x10000010 | (uint32_t)page >> 2 << 5, /* adr x16, record */
      0xf9400611,                            /* ldr x17, [x16, 8] */
      0xd61f0220,                            /* br x17 */
  };
  memcpy(code, instructions, sizeof instructions);
}

#else
#error "the C interface runs on x86-64 and AArch64"
#endif

static long thunk_key(void) { return thunk_taken->key; }

/* Null, with errno set, if the system refuses. */
static void *new_thunk(void *target, long key) {
  static char *next, *end;
  int32_t page = (int32_t)sysconf(_SC_PAGESIZE);
  if (next == end) {
    char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) return NULL;
    for (char *code = pages; code < pages + page; code += sizeof(ThunkRecord)) write_thunk(code, page);
    __builtin___clear_cache(pages, pages + page);
    if (mprotect(pages, page, PROT_READ | PROT_EXEC)) return NULL;
    next = pages;
    end = pages + page;
  }
  char *thunk = next;
  next += sizeof(ThunkRecord);
  *(ThunkRecord *)(thunk + page) = (ThunkRecord){target, thunk_entry, key};
  return thunk;
}
