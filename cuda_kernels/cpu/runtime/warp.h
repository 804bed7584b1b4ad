// Operations in which lanes of a warp meet. The last to arrive computes every lane's result.
#pragma once

#define EACH_LANE(lane, lanes) \
    for (unsigned rest_ = (lanes), lane; rest_ && (lane = first_lane(rest_), true); rest_ &= rest_ - 1)

namespace schemecu_cpu {

static unsigned lanes_holding(const Fiber *lanes, unsigned group, unsigned long long value) {
    unsigned found = 0;
    EACH_LANE (lane, group) found |= unsigned(lanes[lane].value == value) << lane;
    return found;
}

static long long combine(WarpOp op, long long a, long long b) {
    switch (op) {
        case WarpOp::add: return a + b;
        case WarpOp::min: return a < b ? a : b;
        case WarpOp::max: return a > b ? a : b;
        case WarpOp::bit_and: return a & b;
        case WarpOp::bit_or: return a | b;
        default: return a ^ b;
    }
}

static void compute_results(Fiber *lanes, unsigned group, WarpOp op) {
    if (op == WarpOp::shuffle) {
        // What a lane outside the group would give is undefined.
        EACH_LANE (lane, group) {
            const unsigned source = lanes[lane].source % 32;
            lanes[lane].result = group >> source & 1 ? lanes[source].value : 0;
        }
    } else if (op == WarpOp::match) {
        EACH_LANE (lane, group) lanes[lane].result = lanes_holding(lanes, group, lanes[lane].value);
    } else if (op != WarpOp::sync) {
        unsigned long long result = lanes[first_lane(group)].value;
        if (op == WarpOp::ballot) result = (unsigned long long)group << 32 | lanes_holding(lanes, group, 1);
        else
            EACH_LANE (lane, group & (group - 1)) result = combine(op, result, lanes[lane].value);
        EACH_LANE (lane, group) lanes[lane].result = result;
    }
}

// Ends the operation that a lane waits in, if all the live lanes of its mask are in the same one.
static inline void try_operation(Warp &warp, Fiber *lanes, const Fiber &waiter) {
    const unsigned group = waiter.mask & warp.live;
    if (group & ~warp.in_operation) return;
    EACH_LANE (lane, group)
        if (lanes[lane].op != waiter.op || (lanes[lane].mask & warp.live) != group) return;
    compute_results(lanes, group, waiter.op);
    warp.in_operation &= ~group;
    warp.ready |= group;
}

static void finish_operations(Block &block, unsigned warp_index) {
    Warp &warp = block.warps[warp_index];
    Fiber *lanes = block.fibers + 32 * warp_index;
    EACH_LANE (lane, warp.in_operation)
        if (warp.in_operation >> lane & 1) try_operation(warp, lanes, lanes[lane]);
}

static void finish_converging(Block &block, unsigned warp_index) {
    Warp &warp = block.warps[warp_index];
    Fiber *lanes = block.fibers + 32 * warp_index;
    // The earliest line goes first, so that lanes in a branch catch up with those already past it.
    unsigned long long earliest = ~0ull;
    EACH_LANE (lane, warp.converging)
        if (lanes[lane].value < earliest) earliest = lanes[lane].value;
    const unsigned group = lanes_holding(lanes, warp.converging, earliest);
    EACH_LANE (lane, group) lanes[lane].result = group;
    warp.converging &= ~group;
    warp.ready |= group;
}

}  // namespace schemecu_cpu

unsigned long long schemecu_warp(WarpOp op, unsigned mask, unsigned long long value,
                                 unsigned source) noexcept {
    Block &block = waiting_block(CALLER);
    const unsigned rank = block.current, bit = 1u << rank % 32;
    Fiber &self = block.fibers[rank];
    Warp &warp = block.warps[rank / 32];
    if (!(mask & bit)) {
        // This is undefined, but GPUs let it pass and programs lean on that.
        if (request.careful) fail(Ending::outside_mask, CALLER, {mask});
        mask = bit;
    }
    self.op = op;
    self.mask = mask;
    self.value = value;
    self.source = source;
    warp.in_operation |= bit;
    try_operation(warp, &self - rank % 32, self);
    run_others(block);
    return self.result;
}

unsigned schemecu_converge(unsigned place) noexcept {
    Block &block = waiting_block(CALLER);
    Fiber &self = block.fibers[block.current];
    self.value = place;
    block.warps[block.current / 32].converging |= 1u << block.current % 32;
    run_others(block);
    return unsigned(self.result);
}
