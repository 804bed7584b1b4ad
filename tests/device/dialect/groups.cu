#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

#include "expect.cuh"

namespace cg = cooperative_groups;

KERNEL block_and_grid(int *report) {
    __shared__ int slots[128];
    cg::thread_block block = cg::this_thread_block();
    slots[block.thread_rank()] = block.group_index().x;
    cg::sync(block);
    EXPECT(slots[127 - threadIdx.x] == blockIdx.x && block.size() == 128);
    EXPECT(cg::this_grid().thread_rank() == blockIdx.x * 128 + threadIdx.x);
}

KERNEL tiles(int *report) {
    cg::thread_block_tile<32> warp = cg::tiled_partition<32>(cg::this_thread_block());
    auto tile = cg::tiled_partition<8>(warp);
    const int rank = tile.thread_rank(), self = threadIdx.x;
    EXPECT(warp.meta_group_rank() == self / 32 && warp.meta_group_size() == 4);
    EXPECT(rank == self % 8 && tile.meta_group_rank() == self % 32 / 8);
    EXPECT(tile.shfl(self, 2) == self - rank + 2 && tile.shfl_xor(self, 1) == (self ^ 1));
    EXPECT(tile.shfl_down(self, 3) == (rank < 5 ? self + 3 : self));
    EXPECT(tile.shfl_up(make_int4(0, 0, 0, self), 1).w == (rank ? self - 1 : self));
    EXPECT(tile.ballot(rank % 2) == 0xaa && tile.any(rank == 7) && !tile.all(rank));
    EXPECT(cg::reduce(tile, rank, cg::plus<int>()) == 28);
    EXPECT(cg::reduce(warp, float(self), cg::greater<float>()) == (self | 31));
    EXPECT(cg::inclusive_scan(tile, 2) == 2 * rank + 2 && cg::exclusive_scan(warp, 1) == self % 32);
    cg::thread_group four = cg::tiled_partition(cg::this_thread_block(), 4);
    four.sync();
    EXPECT(four.thread_rank() == self % 4);
}

KERNEL tiles_of_several_warps(int *report) {
    __shared__ cg::block_tile_memory<128> scratch;
    auto tile = cg::tiled_partition<64>(cg::this_thread_block(scratch));
    if (tile.meta_group_rank() == 1) tile.sync();
    EXPECT(cg::reduce(tile, int(threadIdx.x), cg::plus<int>()) == (threadIdx.x < 64 ? 2016 : 6112));
    EXPECT(tile.shfl(threadIdx.x, 40) == threadIdx.x / 64 * 64 + 40);
}

KERNEL partitions(int *report) {
    auto warp = cg::tiled_partition<32>(cg::this_thread_block());
    const int lane = warp.thread_rank();
    auto third = cg::labeled_partition(warp, lane % 3);
    EXPECT(third.thread_rank() == lane / 3 && third.shfl(lane, 1) == lane % 3 + 3);
    EXPECT(cg::binary_partition(warp, lane < 10).size() == (lane < 10 ? 10 : 22));
    if (lane % 2) {
        cg::coalesced_group active = cg::coalesced_threads();
        EXPECT(cg::reduce(active, 1, cg::plus<int>()) == active.size());
    }
}
