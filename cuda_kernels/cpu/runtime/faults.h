// Ending a launch early: on a fault in any block, or on Ctrl-C.
//
// The first to stop a launch writes the report and signals the other workers, which may be spinning on
// something that will now never come. Each jumps out of its kernel; nothing on a fiber needs unwinding.
#pragma once

#include <errno.h>

namespace schemecu_cpu {

// Ignored by default, so one that arrives after the launch does no harm.
constexpr int stop_signal = SIGURG;
constexpr int fault_signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT};
constexpr size_t signal_stack_bytes = 128 * 1024;

static struct sigaction host_actions[NSIG];
static bool caught[NSIG];

static bool overflows_stack(uintptr_t address);

static void catch_signal(int number, void (*handler)(int, siginfo_t *, void *)) {
    struct sigaction action = {};
    action.sa_sigaction = handler;
    // The handlers leave by a jump that does not restore the signal mask, so they must not change it.
    action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER;
    caught[number] = sigaction(number, &action, &host_actions[number]) == 0;
}

static void release_signal(int number) {
    if (caught[number]) sigaction(number, &host_actions[number], nullptr);
    caught[number] = false;
}

[[noreturn]] static void leave_kernel() {
    worker->in_kernel = false;
    siglongjmp(worker->escape, 1);
}

static void on_stop(int, siginfo_t *, void *) {
    if (worker && worker->in_kernel && !worker->shielded && is_stopping()) leave_kernel();
}

// Holds a stop back while it lives. A module's constructors run outside any launch, and so have no worker.
struct Shield {
    Shield() {
        if (worker) worker->shielded = worker->shielded + 1;
    }
    ~Shield() {
        if (worker) worker->shielded = worker->shielded - 1;
        on_stop(0, nullptr, nullptr);
    }
};

// True for the first caller of a launch, who then owns the report.
static bool stop_launch(Ending ending) {
    if (__atomic_exchange_n(&stopping, true, __ATOMIC_SEQ_CST)) return false;
    report.ending = ending;
    catch_signal(stop_signal, on_stop);
    for (Worker *each = &launcher; each; each = __atomic_load_n(&each->next, __ATOMIC_ACQUIRE))
        if (each != worker) pthread_kill(each->thread, stop_signal);
    return true;
}

struct Details {
    uint64_t address, size;
    const char *text, *file;
    unsigned line;
};

[[noreturn]] static void fail(Ending ending, uintptr_t instruction, Details details = {}) {
    worker->in_kernel = false;
    if (stop_launch(ending)) {
        report.block = schemecu_block_index;
        report.thread = schemecu_thread_index;
        report.instruction = instruction;
        report.address = details.address;
        report.size = details.size;
        report.text = details.text;
        report.file = details.file;
        report.line = details.line;
    }
    leave_kernel();
}

static uintptr_t instruction_of(void *context) {
#if defined(__x86_64__)
    return static_cast<ucontext_t *>(context)->uc_mcontext.gregs[REG_RIP];
#elif defined(__aarch64__)
    return static_cast<ucontext_t *>(context)->uc_mcontext.pc;
#else
    return 0;
#endif
}

// Does what the host's own handler would have done. False if that is to ignore the signal.
static bool pass_to_host(int number, siginfo_t *info, void *context) {
    const struct sigaction &action = host_actions[number];
    if (action.sa_handler == SIG_IGN) return false;
    if (action.sa_handler == SIG_DFL) {
        release_signal(number);
        raise(number);
    } else if (action.sa_flags & SA_SIGINFO) {
        action.sa_sigaction(number, info, context);
    } else {
        action.sa_handler(number);
    }
    return true;
}

static void on_fault(int number, siginfo_t *info, void *context) {
    // abort() sends its signal to its own thread. Behind a shield, it may be leaving a lock held.
    const bool was_sent = info->si_code <= 0;
    const bool is_abort = number == SIGABRT && info->si_code == SI_TKILL && worker && !worker->shielded;
    if (!worker || !worker->in_kernel || (was_sent && !is_abort)) {
        pass_to_host(number, info, context);
        return;
    }
    const uintptr_t address = reinterpret_cast<uintptr_t>(info->si_addr);
    Ending ending = Ending::bad_address;
    if (number == SIGFPE) ending = Ending::division;
    else if (number == SIGILL || number == SIGTRAP) ending = Ending::trap;
    else if (is_abort) ending = Ending::aborted;
    else if (info->si_code == SI_KERNEL || (number == SIGBUS && info->si_code == BUS_ADRALN))
        ending = Ending::misaligned;
    else if (overflows_stack(address)) ending = Ending::stack_overflow;
    fail(ending, instruction_of(context), {address});
}

static void on_interrupt(int number, siginfo_t *info, void *context) {
    const int saved_errno = errno;
    if (pass_to_host(number, info, context)) {
        stop_launch(Ending::interrupted);
        on_stop(0, nullptr, nullptr);
    }
    errno = saved_errno;
}

// A handler for an overflowed stack needs another one to run on.
static stack_t use_signal_stack(char *memory) {
    stack_t ours = {}, before = {};
    ours.ss_sp = memory;
    ours.ss_size = signal_stack_bytes;
    sigaltstack(&ours, &before);
    return before;
}

// The process's signals are ours while this lives, and the host's again afterwards.
class Signals {
    stack_t host_stack;

public:
    Signals() {
        static char memory[signal_stack_bytes];
        host_stack = use_signal_stack(memory);
        for (int number : fault_signals) catch_signal(number, on_fault);
        catch_signal(SIGINT, on_interrupt);
    }

    ~Signals() {
        release_signal(SIGINT);
        release_signal(stop_signal);
        for (int number : fault_signals) release_signal(number);
        sigaltstack(&host_stack, nullptr);
    }
};

}  // namespace schemecu_cpu
