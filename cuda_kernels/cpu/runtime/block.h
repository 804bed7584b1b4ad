// Running one block, and its barriers.
//
// Threads run one after the other in a plain loop. When one first has to wait, it keeps the loop's stack
// and becomes the "keeper"; the threads before it have ended, and each one after it gets a fiber.
#pragma once

#include <sched.h>

#include <initializer_list>

namespace schemecu_cpu {

constexpr unsigned most_threads = 1024;

struct Fiber {
    Context context;
    uint3 index;
    // What it waits with in a warp operation, and then what it gets.
    WarpOp op;
    unsigned mask, source;
    unsigned long long value, result;
    uintptr_t waits_at;
    Stack stack;
};

// Sets of lanes. A live lane is running or in exactly one of the sets from `ready` on.
struct Warp {
    unsigned live, unstarted;
    unsigned ready, paused, at_barrier, at_tile_barrier, in_operation, converging;
    unsigned tile_warps;
};

struct Block {
    unsigned warp_count, current, keeper;
    unsigned live, arrived, yes_votes;
    Tally tally;
    Warp warps[most_threads / 32];
    Fiber fibers[most_threads];
    void *mailboxes[most_threads];
    // The loop over blocks has a stack like any fiber's, and `host` is where it goes back to.
    Stack loop_stack;
    Context host;
};

static void finish_operations(Block &block, unsigned warp_index);
static void finish_converging(Block &block, unsigned warp_index);

static unsigned first_lane(unsigned lanes) { return __builtin_ctz(lanes); }

static bool overflows_stack(uintptr_t address) {
    const Block &block = *worker->block;
    return block.loop_stack.guard_holds(address) || block.fibers[block.current].stack.guard_holds(address);
}

static void spread_over_fibers(Block &block) {
    const uint3 size = schemecu_block_size;
    uint3 index = schemecu_thread_index;
    const unsigned count = size.x * size.y * size.z;
    const unsigned first = index.x + size.x * (index.y + size.y * index.z);
    schemecu_row_end = 0;
    block.warp_count = (count + 31) / 32;
    block.current = block.keeper = first;
    block.live = count - first;
    block.arrived = block.yes_votes = 0;
    for (unsigned i = 0; i < block.warp_count; i++) block.warps[i] = {};
    for (unsigned rank = first; rank < count; rank++) {
        block.warps[rank / 32].live |= 1u << rank % 32;
        block.fibers[rank].index = index;
        if (++index.x < size.x) continue;
        index.x = 0;
        if (++index.y == size.y) index.y = 0, index.z++;
    }
    for (unsigned i = 0; i < block.warp_count; i++) {
        Warp &warp = block.warps[i];
        warp.ready = warp.unstarted = warp.live & ~(i == first / 32 ? 1u << first % 32 : 0);
    }
}

// The current block, ready for its current thread to wait.
static Block &waiting_block(uintptr_t caller) {
    Block &block = *worker->block;
    if (schemecu_row_end != 0) spread_over_fibers(block);
    block.fibers[block.current].waits_at = caller;
    return block;
}

[[noreturn]] static void deadlock(Block &block) {
    // A barrier waits for everyone, so it is only the cause if no warp operation is stuck.
    for (unsigned Warp::*set : {&Warp::in_operation, &Warp::at_tile_barrier, &Warp::at_barrier})
        for (unsigned i = 0; i < block.warp_count; i++) {
            const Warp &warp = block.warps[i];
            if (!(warp.*set)) continue;
            const Fiber &fiber = block.fibers[32 * i + first_lane(warp.*set)];
            schemecu_thread_index = fiber.index;
            fail(set == &Warp::in_operation ? Ending::warp_deadlock : Ending::barrier_deadlock,
                 fiber.waits_at, {fiber.mask});
        }
    fail(Ending::barrier_deadlock, 0);
}

// A warp runs until none of its lanes can, and then the next does.
__attribute__((noinline)) static unsigned find_ready_warp(Block &block) {
    for (;;) {
        for (unsigned step = 0, i = block.current / 32; step < block.warp_count; step++) {
            if (!block.warps[i].ready && block.warps[i].converging) finish_converging(block, i);
            if (block.warps[i].ready) return i;
            if (++i == block.warp_count) i = 0;
        }
        unsigned woken = 0;
        for (unsigned i = 0; i < block.warp_count; i++) {
            woken |= block.warps[i].ready = block.warps[i].paused;
            block.warps[i].paused = 0;
        }
        if (!woken) deadlock(block);
        // What they wait for may be up to another block.
        sched_yield();
    }
}

static void run_fiber();

// Runs other threads, and returns when the current one has been made ready and its turn has come.
static inline void run_others(Block &block) {
    Fiber &self = block.fibers[block.current];
    const unsigned warp_index =
        block.warps[block.current / 32].ready ? block.current / 32 : find_ready_warp(block);
    Warp &warp = block.warps[warp_index];
    const unsigned lane = first_lane(warp.ready), rank = 32 * warp_index + lane;
    Fiber &next = block.fibers[rank];
    warp.ready &= warp.ready - 1;
    block.current = rank;
    schemecu_thread_index = next.index;
    if (warp.unstarted >> lane & 1) {
        warp.unstarted &= ~(1u << lane);
        if (!next.stack.bottom && !next.stack.allocate()) fail(Ending::no_memory, 0);
        self.context.start(run_fiber, next.stack, rank);
    } else if (&next != &self) {
        self.context.switch_to(next.context);
    }
}

static void open_barrier(Block &block) {
    block.tally = {block.yes_votes, block.arrived - block.yes_votes};
    block.arrived = block.yes_votes = 0;
    for (unsigned i = 0; i < block.warp_count; i++) {
        block.warps[i].ready |= block.warps[i].at_barrier;
        block.warps[i].at_barrier = 0;
    }
}

static void try_tile_barrier(Block &block, unsigned warp_index, unsigned tile_warps) {
    const unsigned first = warp_index - warp_index % tile_warps;
    const unsigned end = first + tile_warps < block.warp_count ? first + tile_warps : block.warp_count;
    for (unsigned i = first; i < end; i++) {
        const Warp &warp = block.warps[i];
        if (warp.live && (warp.at_tile_barrier != warp.live || warp.tile_warps != tile_warps)) return;
    }
    for (unsigned i = first; i < end; i++) {
        block.warps[i].ready |= block.warps[i].at_tile_barrier;
        block.warps[i].at_tile_barrier = 0;
    }
}

// Nobody waits for a thread that has ended. Only the keeper comes back, once all have ended.
static void end_thread(Block &block) {
    const unsigned warp_index = block.current / 32;
    Warp &warp = block.warps[warp_index];
    warp.live &= ~(1u << block.current % 32);
    if (--block.live == 0) {
        if (block.current != block.keeper)
            block.fibers[block.current].context.switch_to(block.fibers[block.keeper].context);
        return;
    }
    if (block.arrived == block.live) open_barrier(block);
    if (warp.in_operation) finish_operations(block, warp_index);
    if (!warp.ready)
        for (unsigned i = 0; i < block.warp_count; i++)
            if (block.warps[i].at_tile_barrier) try_tile_barrier(block, i, block.warps[i].tile_warps);
    run_others(block);
}

static void run_fiber() {
    request.kernel->run_threads(arguments);
    end_thread(*worker->block);
}

// True if the block needed fibers.
static bool run_block(Block &block) {
    schemecu_thread_index = {0, 0, 0};
    schemecu_row_end = schemecu_block_size.x;
    request.kernel->run_threads(arguments);
    if (schemecu_row_end != 0) return false;
    end_thread(block);
    return true;
}

}  // namespace schemecu_cpu

using namespace schemecu_cpu;

Tally schemecu_barrier(bool vote) noexcept {
    Block &block = waiting_block(CALLER);
    block.warps[block.current / 32].at_barrier |= 1u << block.current % 32;
    block.yes_votes += vote;
    if (++block.arrived == block.live) open_barrier(block);
    run_others(block);
    return block.tally;
}

void schemecu_tile_barrier(unsigned threads) noexcept {
    Block &block = waiting_block(CALLER);
    Warp &warp = block.warps[block.current / 32];
    warp.at_tile_barrier |= 1u << block.current % 32;
    warp.tile_warps = threads / 32;
    if (warp.at_tile_barrier == warp.live) try_tile_barrier(block, block.current / 32, warp.tile_warps);
    run_others(block);
}

void schemecu_pause() noexcept {
    Block &block = waiting_block(CALLER);
    block.warps[block.current / 32].paused |= 1u << block.current % 32;
    run_others(block);
}

void schemecu_contended() noexcept {
    if (++worker->contention % 256 == 0) schemecu_pause();
}

void **schemecu_mailboxes() noexcept { return worker->block->mailboxes; }
