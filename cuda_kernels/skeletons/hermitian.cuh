// Makes half of a spectrum one that a real signal can have.
#pragma once

#include "base.cuh"

namespace skeleton {

// `spectrum` has interleaved complex numbers, in `lines` of `length / 2 + 1`, and a transform has `depth * height`
// lines. The frequency 0 of a line, and `length / 2` if that is whole, is its own negative. So it must be the conjugate
// of the same element in the line of opposite frequencies. A thread gives one such pair their mean.
template <int THREADS, class Real>
__global__ void __launch_bounds__(THREADS)
    make_hermitian(Index lines, Index depth, Index height, Index length, Real *spectrum) {
  const Index thread = Index(blockIdx.x) * THREADS + threadIdx.x, line = thread / 2;
  const bool is_last = thread % 2;
  if (line >= lines || (is_last && length % 2)) return;
  const Index y = line % height, z = line / height % depth;
  const Index opposite = line + ((depth - z) % depth - z) * height + (height - y) % height - y;
  if (opposite < line) return;
  const Index width = length / 2 + 1, column = is_last ? width - 1 : 0;
  Real *const own = spectrum + 2 * (line * width + column), *const other = spectrum + 2 * (opposite * width + column);
  const Real real = own[0] / 2 + other[0] / 2, imaginary = opposite == line ? 0 : own[1] / 2 - other[1] / 2;
  other[0] = real, other[1] = -imaginary;
  own[0] = real, own[1] = imaginary;
}

}  // namespace skeleton
