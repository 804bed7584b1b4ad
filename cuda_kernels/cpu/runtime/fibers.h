// Stacks for a block's threads, and switching between them.
#pragma once

#include <stddef.h>
#include <sys/mman.h>
#include <ucontext.h>

namespace schemecu_cpu {

// A GPU gives a thread at most 512 KiB. Only the pages that are touched take memory.
constexpr size_t stack_bytes = 640 * 1024;
constexpr size_t stack_guard_bytes = 64 * 1024;

struct Stack {
    char *bottom;

    bool allocate() {
        void *memory = mmap(nullptr, stack_bytes, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
        if (memory == MAP_FAILED) return false;
        bottom = static_cast<char *>(memory);
        madvise(bottom, stack_bytes, MADV_NOHUGEPAGE);
        // A guard costs two of the 65,530 mappings that a process may have, so there is a budget.
        static int guards_left = 16384;
        if (__atomic_fetch_sub(&guards_left, 1, __ATOMIC_RELAXED) > 0)
            mprotect(bottom, stack_guard_bytes, PROT_NONE);
        return true;
    }

    // Tops are staggered, or those of a whole block would compete for one set of the cache.
    char *top(unsigned rank) const { return bottom + stack_bytes - rank * 320 % 65536; }

    bool guard_holds(uintptr_t address) const {
        return bottom && address - reinterpret_cast<uintptr_t>(bottom) < stack_guard_bytes;
    }
};

#if defined(__x86_64__) && !defined(SCHEMECU_PORTABLE_FIBERS)

extern "C" void schemecu_switch_stacks(void **save, void *load);
__asm__(R"(
    .pushsection .text
    .p2align 4
    .globl schemecu_switch_stacks
    .hidden schemecu_switch_stacks
    .type schemecu_switch_stacks, @function
schemecu_switch_stacks:
    push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
    mov %rsp, (%rdi)
    mov %rsi, %rsp
    pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
    ret
    .popsection
)");

struct Context {
    void *stack_pointer;

    // Saves the caller here, and goes on with `next`.
    void switch_to(Context &next) { schemecu_switch_stacks(&stack_pointer, next.stack_pointer); }

    // Saves the caller here, and calls a function that never returns on another stack.
    void start(void (*function)(), const Stack &stack, unsigned rank) {
        void **top = reinterpret_cast<void **>(stack.top(rank));
        top[-1] = nullptr;
        top[-2] = reinterpret_cast<void *>(function);
        schemecu_switch_stacks(&stack_pointer, top - 8);
    }
};

#else

// swapcontext makes a system call at every switch, so a context only starts the fiber.
struct Context {
    jmp_buf registers;

    __attribute__((noinline)) void switch_to(Context &next) {
        if (!_setjmp(registers)) _longjmp(next.registers, 1);
    }

    __attribute__((noinline)) void start(void (*function)(), const Stack &stack, unsigned rank) {
        if (!_setjmp(registers)) enter(function, stack, rank);
    }

    __attribute__((noinline)) static void enter(void (*function)(), const Stack &stack, unsigned rank) {
        ucontext_t context;
        getcontext(&context);
        context.uc_stack.ss_sp = stack.bottom;
        context.uc_stack.ss_size = stack.top(rank) - stack.bottom;
        context.uc_link = nullptr;
        makecontext(&context, function, 0);
        setcontext(&context);
    }
};

#endif

}  // namespace schemecu_cpu
