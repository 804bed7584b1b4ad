// Stencils whose neighbourhoods fit in registers. Threads share nothing but the cache.
#pragma once
#include "base.cuh"

namespace skeleton {

// The array is volumes of depth x height x width, and the width is a multiple of Width. A thread takes Width
// neighbours in each of Strip layers. A block takes 2^lane_bits threads across, on neighbouring lines.
// The unsigned type I holds twice the array's size.
template <class I, int Threads, int Width, int Strip> struct Window {
  I depth, height, width, volume, z, y, x;
  bool exists;

  SKELETON Window(I lines, I depth, I height, I width, int lane_bits) : depth(depth), height(height), width(width) {
    const unsigned across = unsigned((width / Width - 1) >> lane_bits) + 1;
    const I line = I(blockIdx.x / across) * (Threads >> lane_bits) + (threadIdx.x >> lane_bits);
    const I strips = pieces<I>(depth, Strip), strip = line / height;
    x = ((I(blockIdx.x % across) << lane_bits) + (threadIdx.x & ((1 << lane_bits) - 1))) * Width;
    y = line - strip * height;
    volume = strip < strips ? 0 : strip / strips;
    z = (strip - volume * strips) * Strip;
    exists = line < lines && x < width;
  }

  // The coordinate that the boundary rule gives for another, and whether it had to move.
  struct Landing {
    I at;
    bool has_moved;
  };

  SKELETON Landing stay(I own) const { return {own, false}; }
  template <class Rule> SKELETON Landing land(const Rule &rule, I own, Index offset) const {
    const Index wanted = Index(own) + offset, at = rule(wanted);
    return {I(at), at != wanted};
  }

  SKELETON Index row(I layer, I line) const { return (volume * depth + layer) * height + line; }
  SKELETON bool has(int layer) const { return layer == 0 || z + layer < depth; }

  // N neighbours. Where a coordinate has moved they are the `border`, if there is one.
  template <int N, class Source, class... Border>
  SKELETON auto read(const Source &source, Landing layer, Landing line, Landing column, Border... border) const {
    typename Source::Input inputs[N];
    Pack<typename Source::Value, N> run;
    source.fetch(row(layer.at, line.at), column.at, inputs);
#pragma unroll
    for (int k = 0; k < N; k++) {
      run.items[k] = source(inputs[k]);
      ((run.items[k] = layer.has_moved | line.has_moved | column.has_moved ? border : run.items[k]), ...);
    }
    return run;
  }

  // Visits the window of each element by itself.
  template <class Visit> SKELETON void for_each(Visit visit) const {
#pragma unroll 1
    for (int k = 0; k < Strip * Width && has(k / Width); k++) {
      Window one = *this;
      one.z += k / Width, one.x += k % Width;
#ifndef SCHEMECU_CPU
      // Otherwise the compiler keeps earlier coordinates in registers, to use them again here.
      if constexpr (sizeof(I) == 4) asm volatile("" : "+r"(one.volume), "+r"(one.y));
#endif
      visit(one);
    }
  }

  // With a pack from each stencil. Computing those may clear `holds`, and then nothing is stored.
  template <class Sink, class... Packs>
  SKELETON void store(const Sink &sink, int layer, const bool &holds, const Packs &...packs) const {
    if (holds) sink.store(row(z + layer, y) * width + x, packs.items...);
  }
};

}  // namespace skeleton
