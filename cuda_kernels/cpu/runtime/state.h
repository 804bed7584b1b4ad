// The launch in progress, and what each thread of the host knows of its part in it.
#pragma once

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <time.h>

#include "../abi.h"

#pragma GCC visibility push(default)
extern "C" {
SCHEMECU_TLS uint3 schemecu_thread_index, schemecu_block_index, schemecu_block_size, schemecu_grid_size;
SCHEMECU_TLS unsigned schemecu_row_end;
}
#pragma GCC visibility pop

// An address within the kernel's call of the current function.
#define CALLER (reinterpret_cast<uintptr_t>(__builtin_return_address(0)) - 1)

namespace schemecu_cpu {

// device/cpu/native.py has the same four definitions.
enum class Ending : uint32_t {
    finished,
    interrupted,
    bad_address,
    misaligned,
    stack_overflow,
    division,
    trap,
    aborted,
    bad_free,
    assertion,
    barrier_deadlock,
    warp_deadlock,
    outside_mask,
    bad_read,
    bad_write,
    shared_read,
    shared_write,
    bad_index,
    bad_cast,
    no_memory,
};

struct Kernel {
    void (*run_threads)(const char *arguments);
    char *(*touch_shared)();
    // How long a block took at the last launch; 0 before the first.
    uint64_t block_nanoseconds;
};

struct Request {
    Kernel *kernel;
    uint3 grid, block;
    uint32_t shared_bytes, argument_bytes, host_threads, careful;
};

struct Report {
    Ending ending;
    uint3 block, thread;
    uint32_t line;
    uintptr_t instruction;
    uint64_t address, size;
    const char *text, *file;
    const char *output;
    uint64_t output_bytes, dropped_bytes;
};

struct Block;

struct Worker {
    pthread_t thread;
    Worker *next;
    Block *block;
    char *dynamic_shared;
    sigjmp_buf escape;
    // Whether a signal may jump to `escape`. It may not while the C library could be holding a lock.
    volatile sig_atomic_t in_kernel, shielded;
    unsigned contention;
};

constexpr unsigned most_argument_bytes = 32768;

static Request request;
alignas(256) static char arguments[most_argument_bytes];
static Report report;
static bool stopping;
// The thread that launched, and after it every helper. The list only grows.
static Worker launcher;
static SCHEMECU_TLS Worker *worker;

static bool is_stopping() { return __atomic_load_n(&stopping, __ATOMIC_SEQ_CST); }

}  // namespace schemecu_cpu

long long schemecu_nanoseconds() noexcept {
    timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}
