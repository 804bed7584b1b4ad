// The operators that a scatter can apply with the device's own atomic functions:
//
//   update(cells..., values..., op)   in global memory, with a cell for each number of the accumulator
//   gather(cell, value, op)           in shared memory
#pragma once
#include "base.cuh"

namespace skeleton {

#define SKELETON_ATOMIC(Name, function, Cell)                                                       \
  struct Name {                                                                                     \
    template <class T, class Op> static SKELETON void update(T *cell, T value, const Op &) {        \
      function(reinterpret_cast<Cell *>(cell), Cell(value));                                        \
    }                                                                                               \
    template <class T, class Op> static SKELETON void gather(T *cell, T value, const Op &op) {      \
      update(cell, value, op);                                                                      \
    }                                                                                               \
  };
SKELETON_ATOMIC(AddDouble, atomicAdd, T)
SKELETON_ATOMIC(Least, atomicMin, Index)
SKELETON_ATOMIC(Greatest, atomicMax, Index)
SKELETON_ATOMIC(BitwiseAnd, atomicAnd, Bits64)
SKELETON_ATOMIC(BitwiseOr, atomicOr, Bits64)
SKELETON_ATOMIC(BitwiseXor, atomicXor, Bits64)
#undef SKELETON_ATOMIC

// The operator repeats each addition, to report an overflow.
struct AddInteger {
  template <class T, class Op> static SKELETON void update(T *cell, T value, const Op &op) {
    op(T(atomicAdd(reinterpret_cast<Bits64 *>(cell), Bits64(value))), value);
  }

  // Shared memory adds 32 bits in one instruction, and 64 only in a loop. Most counts never carry, and only
  // what changes the high half can overflow.
  template <class T, class Op> static SKELETON void gather(T *cell, T value, const Op &op) {
#ifdef SCHEMECU_CPU
    *cell = op(*cell, value);
#else
    unsigned *halves = reinterpret_cast<unsigned *>(cell);
    const unsigned low = unsigned(value), old_low = atomicAdd(halves, low);
    // A signed high half cannot wrap to zero, so 32 bits will do for it.
    const T high = (value >> 32) + (old_low > ~low);
    if (T(-1) < 0 ? unsigned(high) != 0 : high != 0)
      op(T(Bits64(atomicAdd(halves + 1, unsigned(high))) << 32 | old_low), value);
#endif
  }
};

// A rounded sum, and the sum of what its additions lost. The operator repeats each addition, to find that.
struct AddCompensated {
  template <class T, class Op> static SKELETON void update(T *sum, T *lost, T high, T low, const Op &op) {
    const T loss = op({atomicAdd(sum, high), T(-0.0)}, {high, low}).f1;
    if (loss != T(0)) atomicAdd(lost, loss);
  }
  template <class T, class Op> static SKELETON void gather(T *cell, T value, const Op &op) {
    update(&cell->f0, &cell->f1, value.f0, value.f1, op);
  }
};

}  // namespace skeleton
