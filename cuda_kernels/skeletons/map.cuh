// Elementwise work. A thread takes Chunks runs of Width neighbours; a block takes one tile.
#pragma once
#include "base.cuh"

namespace skeleton {

template <int Threads, int Width, int Chunks, class Source, class Sink>
SKELETON void map(Index size, const Source &source, const Sink &sink) {
  constexpr int TILE = Threads * Width * Chunks;
  const Index start = blockIdx.x * Index(TILE);
  if (start + TILE > size) {
#pragma unroll 1
    for (Index index = start + threadIdx.x; index < size; index += Threads)
      put(sink, index, element(source, 0, index));
    return;
  }
  const Index first = start + threadIdx.x * Width;
  typename Source::Input inputs[Chunks][Width];
#pragma unroll
  for (int chunk = 0; chunk < Chunks; chunk++) source.fetch(0, first + chunk * Threads * Width, inputs[chunk]);
#pragma unroll
  for (int chunk = 0; chunk < Chunks; chunk++) {
    typename Source::Value values[Width];
#pragma unroll
    for (int k = 0; k < Width; k++) values[k] = source(inputs[chunk][k]);
    sink.store(first + chunk * Threads * Width, values);
  }
}

}  // namespace skeleton
