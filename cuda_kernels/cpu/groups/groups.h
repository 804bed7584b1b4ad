// The kinds of group. Each knows its members' ranks in the block, which is all that collectives need.
#pragma once

namespace cooperative_groups {

// Any group within a block: `count` threads from rank `first`, or some lanes of the warp that starts there.
class thread_group {
protected:
    unsigned first, count, lanes;

public:
    thread_group(unsigned first, unsigned count, unsigned lanes) : first(first), count(count), lanes(lanes) {}

    unsigned num_threads() const { return count; }
    unsigned size() const { return count; }
    unsigned thread_rank() const {
        return lanes ? __popc(lanes & ((1u << schemecu_cpu::lane()) - 1))
                     : schemecu_cpu::thread_rank() - first;
    }
    void sync() const {
        if (lanes) __syncwarp(lanes);
        else if (count == blockDim.x * blockDim.y * blockDim.z) __syncthreads();
        else schemecu_tile_barrier(count);
    }

    // The rest is not CUDA's.
    unsigned lane_mask() const { return lanes; }
    unsigned rank_in_block(unsigned rank) const {
        if (!lanes) return first + rank;
        const bool is_a_run = (lanes + (lanes & -lanes) & lanes) == 0;
        return first + (is_a_run ? __ffs(lanes) - 1 + rank : __fns(lanes, 0, rank + 1));
    }
    // False for the ranks of a last tile that the block does not fill.
    bool has(unsigned rank) const {
        return rank < count && rank_in_block(rank) < blockDim.x * blockDim.y * blockDim.z;
    }

    // Every member shows a value to the others, which `read(at)` sees as `at(rank)`.
    template <class T, class Read>
    auto share(T value, Read read) const {
        void **mailboxes = schemecu_mailboxes();
        mailboxes[schemecu_cpu::thread_rank()] = &value;
        sync();
        auto result =
            read([&](unsigned rank) -> T & { return *static_cast<T *>(mailboxes[rank_in_block(rank)]); });
        sync();
        return result;
    }
};

class thread_block : public thread_group {
public:
    thread_block() : thread_group(0, num_threads(), 0) {}

    static void sync() { __syncthreads(); }
    static unsigned thread_rank() { return schemecu_cpu::thread_rank(); }
    static unsigned num_threads() { return blockDim.x * blockDim.y * blockDim.z; }
    static unsigned size() { return num_threads(); }
    static dim3 group_index() { return blockIdx; }
    static dim3 thread_index() { return threadIdx; }
    static dim3 dim_threads() { return blockDim; }
    static dim3 group_dim() { return blockDim; }
};

// Blocks run to their end one after another, so they cannot wait for each other.
class grid_group {
public:
    static dim3 dim_blocks() { return gridDim; }
    static dim3 group_dim() { return gridDim; }
    static dim3 block_index() { return blockIdx; }
    static unsigned long long num_blocks() { return 1ull * gridDim.x * gridDim.y * gridDim.z; }
    static unsigned long long block_rank() {
        return blockIdx.x + gridDim.x * (blockIdx.y + 1ull * gridDim.y * blockIdx.z);
    }
    static unsigned long long num_threads() { return num_blocks() * thread_block::size(); }
    static unsigned long long size() { return num_threads(); }
    static unsigned long long thread_rank() {
        return block_rank() * thread_block::size() + thread_block::thread_rank();
    }
    static bool is_valid() { return false; }
    SCHEMECU_REFUSED("grid-wide barriers (grid_group::sync)") static void sync();
};

// What tiles and coalesced groups have in common.
class lane_group : public thread_group {
    unsigned meta_rank, meta_size;

    template <class T>
    T value_of(T value, unsigned rank) const {
        if constexpr (sizeof(T) <= 8)
            if (lanes) return schemecu_cpu::shuffle(lanes, value, rank_in_block(rank));
        return share(value, [&](auto at) { return has(rank) ? at(rank) : value; });
    }

    // From lanes of the warp to ranks in the group.
    unsigned packed(unsigned warp_bits) const {
        unsigned bits = 0, rank = 0;
        for (unsigned rest = lanes; rest; rest &= rest - 1)
            bits |= unsigned((warp_bits & rest & -rest) != 0) << rank++;
        return bits;
    }

public:
    lane_group(thread_group members, unsigned meta_rank, unsigned meta_size)
        : thread_group(members), meta_rank(meta_rank), meta_size(meta_size) {}

    unsigned meta_group_rank() const { return meta_rank; }
    unsigned meta_group_size() const { return meta_size; }

    template <class T>
    T shfl(T value, int rank) const {
        return value_of(value, unsigned(rank) % count);
    }
    template <class T>
    T shfl_up(T value, unsigned delta) const {
        return value_of(value, thread_rank() >= delta ? thread_rank() - delta : thread_rank());
    }
    template <class T>
    T shfl_down(T value, unsigned delta) const {
        return value_of(value, delta < count - thread_rank() ? thread_rank() + delta : thread_rank());
    }
    template <class T>
    T shfl_xor(T value, unsigned bits) const {
        return value_of(value, (thread_rank() ^ bits) < count ? thread_rank() ^ bits : thread_rank());
    }

    int any(int vote) const {
        if (lanes) return __any_sync(lanes, vote);
        return share(vote, [&](auto at) {
            for (unsigned rank = 0; has(rank); rank++)
                if (at(rank)) return true;
            return false;
        });
    }
    int all(int vote) const { return !any(!vote); }
    unsigned ballot(int vote) const { return packed(__ballot_sync(lanes, vote)); }
    template <class T>
    unsigned match_any(T value) const {
        return packed(__match_any_sync(lanes, value));
    }
    template <class T>
    unsigned match_all(T value, int &all_equal) const {
        return packed(__match_all_sync(lanes, value, &all_equal));
    }
};

class coalesced_group : public lane_group {
public:
    explicit coalesced_group(unsigned lanes, unsigned meta_rank = 0, unsigned meta_size = 1)
        : lane_group({schemecu_cpu::thread_rank() & ~31u, unsigned(__popc(lanes)), lanes}, meta_rank,
                     meta_size) {}
};

// The aligned run of `size` threads that the caller is in.
inline thread_group aligned_run(unsigned size) {
    const unsigned start = schemecu_cpu::thread_rank() & -size;
    if (size > 32) return {start, size, 0};
    return {start & ~31u, size, ~0u >> (32 - size) << start % 32};
}

template <unsigned Size, class Parent = void>
class thread_block_tile;

template <unsigned Size>
class thread_block_tile<Size, void> : public lane_group {
    static_assert(Size > 0 && Size <= 512 && (Size & (Size - 1)) == 0,
                  "a tile's size is a power of two up to 512");

public:
    explicit thread_block_tile(unsigned parent_rank, unsigned parent_size)
        : lane_group(aligned_run(Size), parent_rank / Size, (parent_size + Size - 1) / Size) {}

    static constexpr unsigned num_threads() { return Size; }
    static constexpr unsigned size() { return Size; }
    static unsigned thread_rank() { return schemecu_cpu::thread_rank() % Size; }
};

template <unsigned Size, class Parent>
class thread_block_tile : public thread_block_tile<Size, void> {
    using thread_block_tile<Size, void>::thread_block_tile;
};

template <unsigned MostThreads = 1024>
struct block_tile_memory {};

inline thread_block this_thread_block() { return {}; }
template <unsigned MostThreads>
thread_block this_thread_block(block_tile_memory<MostThreads> &) {
    return {};
}
inline grid_group this_grid() { return {}; }
inline thread_block_tile<1> this_thread() { return thread_block_tile<1>(0, 1); }
inline coalesced_group coalesced_threads(unsigned line = __builtin_LINE()) {
    return coalesced_group(__activemask(line));
}

template <unsigned Size, class Parent>
thread_block_tile<Size, Parent> tiled_partition(const Parent &parent) {
    return thread_block_tile<Size, Parent>(parent.thread_rank(), parent.size());
}
inline thread_group tiled_partition(const thread_group &, unsigned size) { return aligned_run(size); }
inline coalesced_group tiled_partition(const coalesced_group &parent, unsigned size) {
    const unsigned tile = parent.thread_rank() / size;
    unsigned lanes = 0;
    for (unsigned rank = tile * size; rank < (tile + 1) * size && parent.has(rank); rank++)
        lanes |= 1u << parent.rank_in_block(rank) % 32;
    return coalesced_group(lanes, tile, (parent.size() + size - 1) / size);
}

template <class Label>
coalesced_group labeled_partition(const lane_group &parent, Label label) {
    const unsigned lanes = __match_any_sync(parent.lane_mask(), label), leader = lanes & -lanes;
    const unsigned leaders = __ballot_sync(parent.lane_mask(), leader == 1u << schemecu_cpu::lane());
    return coalesced_group(lanes, __popc(leaders & (leader - 1)), __popc(leaders));
}
inline coalesced_group binary_partition(const lane_group &parent, bool side) {
    const unsigned yes = __ballot_sync(parent.lane_mask(), side);
    const unsigned no = __ballot_sync(parent.lane_mask(), !side);
    return coalesced_group(side ? yes : no, side && no, 1 + (yes && no));
}

template <class Group>
SCHEMECU_INLINE void sync(const Group &group) {
    group.sync();
}
template <class Group>
SCHEMECU_INLINE void synchronize(const Group &group) {
    group.sync();
}
template <class Group>
auto thread_rank(const Group &group) {
    return group.thread_rank();
}
template <class Group>
auto group_size(const Group &group) {
    return group.size();
}

}  // namespace cooperative_groups
