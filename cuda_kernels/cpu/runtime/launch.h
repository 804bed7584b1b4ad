// Spreading a grid over the launching thread and its helpers.
//
// Blocks are claimed in increasing order and run to their end, so the earliest unfinished block is always
// running, and a block may wait for one before it.
#pragma once

namespace schemecu_cpu {

// Waking a helper takes about this long, so a shorter launch is left to the launching thread.
constexpr uint64_t worth_helping_nanoseconds = 50000;
constexpr long doze_nanoseconds = 2000000;
constexpr uint64_t threads_per_claim = 8192;

static uint64_t block_count;
alignas(64) static uint64_t next_block;

struct alignas(64) Team {
    pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_cond_t wanted = PTHREAD_COND_INITIALIZER, idle = PTHREAD_COND_INITIALIZER;
    unsigned helpers = 0, vacancies = 0, busy = 0;
    // Whether a helper is dozing, and whether there has been a launch since it began to.
    bool watched = false, active = false;
};
static Team team;

static void run_blocks() {
    Block &block = *worker->block;
    const uint3 grid = request.grid, size = request.block;
    const uint64_t fair = block_count / (16 * uint64_t(request.host_threads));
    const uint64_t enough = threads_per_claim / (size.x * size.y * size.z);
    const uint64_t usual_claim = fair == 0 ? 1 : fair < enough ? fair : enough;
    for (uint64_t claim = 1; !is_stopping();) {
        const uint64_t first = __atomic_fetch_add(&next_block, claim, __ATOMIC_RELAXED);
        if (first >= block_count) break;
        const uint64_t row = first / grid.x;
        uint3 index = {unsigned(first % grid.x), unsigned(row % grid.y), unsigned(row / grid.y)};
        bool used_fibers = false;
        for (uint64_t left = claim < block_count - first ? claim : block_count - first; left; left--) {
            schemecu_block_index = index;
            used_fibers |= run_block(block);
            if (++index.x < grid.x) continue;
            index.x = 0;
            if (++index.y == grid.y) index.y = 0, index.z++;
        }
        // Blocks with barriers are slow enough to claim singly, and are the ones that wait for each other.
        claim = used_fibers ? 1 : usual_claim;
    }
    Context finished;
    finished.switch_to(block.host);
}

// Runs blocks on this thread until none is left or the launch is stopped.
static void work() {
    if (!worker->block) worker->block = static_cast<Block *>(calloc(1, sizeof(Block)));
    Block *block = worker->block;
    if (!block || (!block->loop_stack.bottom && !block->loop_stack.allocate())) {
        stop_launch(Ending::no_memory);
        return;
    }
    schemecu_grid_size = request.grid;
    schemecu_block_size = request.block;
    worker->dynamic_shared = request.kernel->touch_shared();
    worker->shielded = 0;
    if (!sigsetjmp(worker->escape, 0)) {
        worker->in_kernel = true;
        __atomic_thread_fence(__ATOMIC_SEQ_CST);
        block->host.start(run_blocks, block->loop_stack, 0);
    }
    worker->in_kernel = false;
}

// While launches keep coming, one helper only dozes. It rouses the others if it finds one under way, so a
// launch that was wrongly taken for a short one loses little.
static void await_vacancy() {
    while (team.vacancies == 0) {
        if (team.watched || !team.active) {
            pthread_cond_wait(&team.wanted, &team.lock);
            continue;
        }
        team.watched = true;
        team.active = false;
        const long long end = schemecu_nanoseconds() + doze_nanoseconds;
        const timespec deadline = {end / 1000000000, end % 1000000000};
        const bool timed_out = pthread_cond_timedwait(&team.wanted, &team.lock, &deadline) != 0;
        team.watched = false;
        if (timed_out && team.vacancies > 1) pthread_cond_broadcast(&team.wanted);
    }
}

static void *help(void *self) {
    char signal_stack[signal_stack_bytes];
    use_signal_stack(signal_stack);
    worker = static_cast<Worker *>(self);
    pthread_mutex_lock(&team.lock);
    for (;;) {
        await_vacancy();
        team.vacancies--;
        __atomic_add_fetch(&team.busy, 1, __ATOMIC_RELAXED);
        pthread_mutex_unlock(&team.lock);
        work();
        pthread_mutex_lock(&team.lock);
        team.vacancies = 0;
        if (__atomic_sub_fetch(&team.busy, 1, __ATOMIC_RELAXED) == 0) pthread_cond_signal(&team.idle);
    }
}

static bool add_helper() {
    Worker *helper = static_cast<Worker *>(calloc(1, sizeof(Worker)));
    if (!helper) return false;
    // The host's signals are for the host's threads.
    sigset_t blocked, before;
    sigfillset(&blocked);
    sigdelset(&blocked, stop_signal);
    for (int number : fault_signals) sigdelset(&blocked, number);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    const bool made = pthread_create(&helper->thread, nullptr, help, helper) == 0;
    if (made) {
        helper->next = launcher.next;
        __atomic_store_n(&launcher.next, helper, __ATOMIC_RELEASE);
    } else {
        free(helper);
    }
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    return made;
}

static void invite_helpers(unsigned wanted, bool urgently) {
    if (team.helpers == 0) {
        pthread_condattr_t monotonic;
        pthread_condattr_init(&monotonic);
        pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
        pthread_cond_init(&team.wanted, &monotonic);
    }
    while (team.helpers < wanted && add_helper()) team.helpers++;
    pthread_mutex_lock(&team.lock);
    team.vacancies = wanted;
    team.active = true;
    const bool wake = urgently || !team.watched;
    pthread_mutex_unlock(&team.lock);
    if (wake) pthread_cond_broadcast(&team.wanted);
}

// Helpers that have not woken yet are not waited for.
static void dismiss_helpers() {
    // The last blocks usually end together, sooner than a sleeping thread would wake.
    const long long patience = schemecu_nanoseconds() + worth_helping_nanoseconds;
    while (__atomic_load_n(&team.busy, __ATOMIC_RELAXED) && schemecu_nanoseconds() < patience) continue;
    pthread_mutex_lock(&team.lock);
    team.vacancies = 0;
    while (team.busy) pthread_cond_wait(&team.idle, &team.lock);
    pthread_mutex_unlock(&team.lock);
}

}  // namespace schemecu_cpu

SCHEMECU_EXPORT const Report *schemecu_report() { return &report; }

// Runs a grid to its end; one caller at a time. The result is null unless there is output or a failure.
SCHEMECU_EXPORT const Report *schemecu_launch(const char *packed_request, const char *packed_arguments) {
    memcpy(&request, packed_request, sizeof request);
    memcpy(arguments, packed_arguments, request.argument_bytes);
    report = {};
    stopping = false;
    next_block = 0;
    block_count = uint64_t(request.grid.x) * request.grid.y * request.grid.z;
    launcher.thread = pthread_self();
    worker = &launcher;
    {
        Signals signals;
        uint64_t &block_nanoseconds = request.kernel->block_nanoseconds;
        const unsigned helpers =
            (block_count < request.host_threads ? block_count : request.host_threads) - 1;
        const bool is_long =
            block_nanoseconds == 0 || block_nanoseconds * block_count > worth_helping_nanoseconds;
        if (helpers) invite_helpers(helpers, is_long);
        const long long started = schemecu_nanoseconds();
        work();
        block_nanoseconds = (schemecu_nanoseconds() - started) / block_count + 1;
        if (helpers) dismiss_helpers();
    }
    worker = nullptr;
    return report.ending != Ending::finished || report.output_bytes || report.dropped_bytes ? &report
                                                                                            : nullptr;
}
