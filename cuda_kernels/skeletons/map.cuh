// Elementwise work. A thread takes Width neighbours; a block takes one tile.
#pragma once
#include "base.cuh"

namespace skeleton {

template <int Threads, int Width, class Source, class Sink>
SKELETON void map(Index size, const Source &source, const Sink &sink) {
  constexpr int TILE = Threads * Width;
  const Index start = blockIdx.x * Index(TILE);
  if (start + TILE > size) {
#pragma unroll 1
    for (Index index = start + threadIdx.x; index < size; index += Threads)
      put(sink, index, element(source, 0, index));
    return;
  }
  const Index first = start + threadIdx.x * Width;
  typename Source::Input inputs[Width];
  source.fetch(0, first, inputs);
  typename Source::Value values[Width];
#pragma unroll
  for (int k = 0; k < Width; k++) values[k] = source(inputs[k]);
  sink.store(first, values);
}

}  // namespace skeleton
