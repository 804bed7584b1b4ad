// Extensible sparse functional arrays (O'Donnell, PARLE 1993): the kernels of (schemecu esfa).
//
// The versions of an array form a tree. Live versions have the codes 1, 2, ... in preorder, so those that
// inherit an update have consecutive codes, and the update's cell records that interval. An operation is a
// sweep over all the cells, so its cost does not depend on the history.

// The cell belongs to the arrays whose codes are in [low, end), and is free if there are none. While its own
// array lives, `low` is that array's code. Of an array's cells with one index, that of greatest rank counts.
struct alignas(16) Cell {
  int low, end, index, rank;

  __device__ int width() const { return end - low; }
  __device__ bool belongs_to(int code) const { return (low <= code) & (code < end); }

  // Makes room for a code just after `code`, or closes the gap that `code` leaves.
  __device__ void shift(int code, int step) {
    if (low > code) low += step;
    if (end > code) end += step;
  }
};

// What only reclaiming needs. `hides` is the cell that this one overwrote. `covered` counts the arrays in
// which this one is overwritten.
template <class Number> struct alignas(2 * sizeof(Number)) LinkOf {
  Number covered, hides;

  // `covered` is the low end of the first word, and never outgrows its own bits.
  __device__ void cover(int arrays) { atomicAdd((int *)this, arrays); }
};
using Link = LinkOf<int>;

// A machine is its Cells and then its Links; all zeros is an empty one. The cell in slot s has the number
// s + 1. An array is named by the number of its own cell, and the empty array, whose code is 0, by 0.
constexpr int UNUSED = 0, HIDES_NOTHING = -1;  // Link::hides, when it is not a cell's number.
constexpr int DEAD = -1;                       // Link::covered.
constexpr int NO_RANK = -1, NO_SLOT = 0x7fffffff;

__device__ inline Link *links_of(const Cell *machine, int count) { return (Link *)(machine + count); }

enum { UPDATE, LOOKUP, DELETE };

// `array` is the name of an array, or -1 - k for the one that operation k of this batch made.
struct Operation {
  int kind, array, index;
};

// `full_at` is 1 + the position of an update that found no cell. A cell number for each operation follows.
struct Report {
  int full_at, cells_used, cells_freed;
};

// Two places where a block can keep a machine during a batch. In both, each cell has one thread.
// `look` visits a thread's cells, and `sweep` may change them too. Any thread may use any `link`.

// Up to 2^13 cells. With 1,024 threads of 8 cells, too few registers would be left for the rest.
// The links are in shared memory: in device memory, following them would cost more the deeper the history.
struct InRegisters {
  static constexpr int EACH = 16, MOST_THREADS = 512;
  Cell mine[EACH];

  __device__ InRegisters(const Cell *before, Cell *, int count) {
    sweep([&](int slot, Cell &cell) {
      cell = slot < count ? before[slot] : Cell{};
      link(slot).hides = slot < count ? links_of(before, count)[slot].hides : UNUSED;
    });
  }

  // The gaps keep the links that a warp visits together in different banks.
  __device__ LinkOf<short> &link(unsigned slot) const {
    __shared__ LinkOf<short> links[EACH * MOST_THREADS / 32 * 33];
    return links[slot + slot / 32];
  }

  template <class Visit> __device__ void sweep(Visit visit) {
#pragma unroll
    for (int i = 0; i < EACH; i++) visit((int)threadIdx.x * EACH + i, mine[i]);
  }

  template <class Visit> __device__ void look(Visit visit) { sweep(visit); }

  __device__ bool owns(int slot) const { return (unsigned)slot / EACH == threadIdx.x; }

  // An index that is not a constant would move the cells out of the registers.
  __device__ int low_of(int wanted) {
    int low = 0;
    sweep([&](int slot, Cell &cell) { low |= slot == wanted ? cell.low : 0; });
    return low;
  }

  __device__ void put(int wanted, Cell made) {
    sweep([&](int slot, Cell &cell) {
      const bool here = slot == wanted;
      cell = {here ? made.low : cell.low, here ? made.end : cell.end, here ? made.index : cell.index,
              here ? made.rank : cell.rank};
    });
  }

  __device__ void save(Cell *after, int count) {
    sweep([&](int slot, Cell &cell) {
      if (slot < count) after[slot] = cell, links_of(after, count)[slot] = {0, link(slot).hides};
    });
  }
};

// The block's size is a power of two.
struct InMemory {
  Cell *cells;
  int count;

  __device__ InMemory(const Cell *before, Cell *after, int count) : cells(after), count(count) {
    for (int slot = threadIdx.x; slot < count; slot += blockDim.x)
      after[slot] = before[slot], link(slot) = links_of(before, count)[slot];
  }

  __device__ Link &link(int slot) const { return links_of(cells, count)[slot]; }

  template <class Visit> __device__ void look(Visit visit) {
#pragma unroll 4
    for (int slot = threadIdx.x; slot < count; slot += blockDim.x) visit(slot, Cell(cells[slot]));
  }

  template <class Visit> __device__ void sweep(Visit visit) {
    look([&](int slot, Cell cell) {
      visit(slot, cell);
      cells[slot] = cell;
    });
  }

  __device__ bool owns(int slot) const { return (slot & (blockDim.x - 1)) == threadIdx.x; }
  __device__ int low_of(int slot) { return cells[slot].low; }
  __device__ void put(int slot, Cell made) { cells[slot] = made; }
  __device__ void save(Cell *, int) {}
};

__device__ inline int warp_max(int value) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
  for (int distance = 16; distance; distance /= 2) value = max(value, __shfl_xor_sync(~0u, value, distance));
  return value;
#else
  return __reduce_max_sync(~0u, value);
#endif
}

// What a sweep finds: the greatest rank for an index, and the lowest free slot.
struct Found {
  int rank, free_slot;
};

// Combines the threads' findings with one barrier. Another must come before the next call.
__device__ inline Found fold(Found mine) {
  __shared__ Found by_warp[32];
  const Found warp = {warp_max(mine.rank), -warp_max(-mine.free_slot)};
  const unsigned lane = threadIdx.x % 32;
  if (lane == 0) by_warp[threadIdx.x / 32] = warp;
  __syncthreads();
  const Found other = by_warp[lane < blockDim.x / 32 ? lane : 0];
  return {warp_max(other.rank), -warp_max(-other.free_slot)};
}

// Frees each cell that is overwritten in all the arrays that it belongs to. Such cells change no answer, so
// this can wait until a batch ends or runs out of cells. A cell that hides nothing goes through the same
// steps on its own link, so that the time does not depend on how many do.
template <class Store> __device__ __forceinline__ void reclaim(Store &store, int count) {
  __syncthreads();
  store.look([&](int slot, const Cell &) { store.link(slot).covered = 0; });
  __syncthreads();
  store.look([&](int slot, const Cell &cell) {
    const int hidden = cell.width() ? store.link(slot).hides : UNUSED;
    store.link(hidden > 0 ? hidden - 1 : slot).cover(hidden > 0 ? cell.width() : 0);
  });
  __syncthreads();
  store.sweep([&](int slot, Cell &cell) {
    if (cell.width() && store.link(slot).covered == cell.width()) {
      store.link(slot).covered = DEAD;
      cell.end = cell.low;
    }
    // A cell that stays is wider than any that hides it. Ranking by width keeps ranks from growing for ever.
    cell.rank = count - cell.width();
  });
  // A cell that hid a dead one now hides what that hid. Dead cells do the same, which halves each chain.
  for (bool moved = true; __syncthreads_or(moved);) {
    moved = false;
    store.look([&](int slot, const Cell &cell) {
      const auto own = store.link(slot);
      const bool hides = (own.hides > 0) & ((cell.width() > 0) | (own.covered == DEAD));
      const auto hidden = store.link(hides ? own.hides - 1 : slot);
      if (hides & (hidden.covered == DEAD)) {
        store.link(slot).hides = hidden.hides;
        moved = true;
      }
    });
  }
}

// Counts the cells in use, and lists those whose values the host can drop.
template <class Store> __device__ __forceinline__ void take_stock(Store &store, int *freed, Report *report) {
  int used = 0;
  store.look([&](int slot, const Cell &cell) {
    used += cell.width() > 0;
    if (!cell.width() && store.link(slot).hides != UNUSED) {
      store.link(slot).hides = UNUSED;
      freed[atomicAdd(&report->cells_freed, 1)] = slot + 1;
    }
  });
  if (used) atomicAdd(&report->cells_used, used);
}

struct Batch {
  const Operation *operations;
  int length;
  int *results;
  int done;          // How many operations have run.
  bool any_deleted;  // Whether there may be something to reclaim.

  __device__ Operation at(int k) const { return operations[min(k, length - 1)]; }
  __device__ int array_of(Operation operation) const {
    return operation.array < 0 ? results[-1 - operation.array] : operation.array;
  }
};

// Runs operations until the batch ends or an update finds no free cell. Each has two barriers: one to
// broadcast its array's code, and one for its fold.
template <class Store> __device__ __forceinline__ void advance(Batch &batch, Store &store, int count) {
  __shared__ int broadcast;
  Operation now = batch.at(batch.done), next = batch.at(batch.done + 1);
  now.array = batch.array_of(now);
  for (int &k = batch.done; k < batch.length; k++) {
    if (now.array && store.owns(now.array - 1)) broadcast = store.low_of(now.array - 1);
    __syncthreads();
    const int code = now.array ? broadcast : 0;
    // These loads are for later operations, so that the sweep hides their latency.
    const Operation after_next = batch.at(k + 2);
    int next_array = batch.array_of(next);

    if (now.kind == DELETE) {
      store.sweep([&](int, Cell &cell) { cell.shift(code, -1); });
      batch.any_deleted = true;
      __syncthreads();
    } else {
      Found mine = {NO_RANK, NO_SLOT};
      int my_cell = 0;
      store.look([&](int slot, const Cell &cell) {
        const bool better = cell.belongs_to(code) & (cell.index == now.index) & (cell.rank > mine.rank);
        mine.rank = better ? cell.rank : mine.rank;
        my_cell = better ? slot + 1 : my_cell;
        mine.free_slot = min(mine.free_slot, cell.low == cell.end ? slot : NO_SLOT);
      });
      const Found all = fold(mine);
      const bool mine_counts = my_cell && mine.rank == all.rank;
      if (now.kind == LOOKUP) {
        if (mine_counts) batch.results[k] = my_cell;
      } else {
        const int slot = all.free_slot;
        if (slot >= count) return;
        store.sweep([&](int, Cell &cell) { cell.shift(code, 1); });
        if (store.owns(slot)) {
          store.put(slot, {code + 1, code + 2, now.index, all.rank + 1});
          batch.results[k] = slot + 1;
          if (all.rank == NO_RANK) store.link(slot).hides = HIDES_NOTHING;
        }
        if (mine_counts) store.link(slot).hides = my_cell;
        if (next.array == -1 - k) next_array = slot + 1;
      }
    }
    now = {next.kind, next_array, next.index};
    next = after_next;
  }
}

// One block runs a batch on a copy of the machine, so a batch that fails leaves `before` as it was.
template <class Store>
__device__ __forceinline__ void run_batch(int count, const int *before, int *after, int *freed, int length,
                                          const Operation *operations, Report *report) {
  Store store((const Cell *)before, (Cell *)after, count);
  Batch batch = {operations, length, (int *)(report + 1), 0, false};
  while (batch.done < length) {
    advance(batch, store, count);
    if (!batch.any_deleted) break;
    reclaim(store, count);
    batch.any_deleted = false;
  }
  __syncthreads();
  if (batch.done < length && threadIdx.x == 0) report->full_at = batch.done + 1;
  take_stock(store, freed, report);
  store.save((Cell *)after, count);
}

extern "C" __global__ void __launch_bounds__(InRegisters::MOST_THREADS, 1)
    esfa_run_in_registers(int count, const int *before, int *after, int *freed, int length,
                          const int *operations, int *report) {
  run_batch<InRegisters>(count, before, after, freed, length, (const Operation *)operations, (Report *)report);
}

extern "C" __global__ void __launch_bounds__(1024, 1)
    esfa_run_in_memory(int count, const int *before, int *after, int *freed, int length, const int *operations,
                       int *report) {
  run_batch<InMemory>(count, before, after, freed, length, (const Operation *)operations, (Report *)report);
}

// One query, by any number of blocks, over an array's cells with an index from `first` to `last`. The answer
// is 0 if there is none. Otherwise, by `direction`, it is 1 + how far the greatest index is above `first` (1),
// 1 + how far the least is below `last` (-1), or the rank and the number of the cell that counts (0).
extern "C" __global__ void esfa_query(int count, const int *machine, int array, long long first, long long last,
                                      int direction, unsigned long long *answer) {
  const Cell *cells = (const Cell *)machine;
  const int slot = blockIdx.x * blockDim.x + threadIdx.x;
  if (slot >= count) return;
  const Cell cell = cells[slot];
  if (!cell.belongs_to(array ? cells[array - 1].low : 0) || cell.index < first || cell.index > last) return;
  const long long distance = direction > 0 ? cell.index - first : last - cell.index;
  atomicMax(answer, direction ? distance + 1ull : (unsigned long long)cell.rank << 32 | (slot + 1));
}
