// The order that every sort gives its keys.
#pragma once
#include "base.cuh"

namespace scm {
template <int Fraction> struct Half;
}

namespace skeleton {

template <class Key> constexpr bool SIGNED_INTEGER = Key(-1) < Key(0) && Key(0.5) == Key(0);
template <int Fraction> constexpr bool SIGNED_INTEGER<scm::Half<Fraction>> = false;

// Unsigned bits in the order of the keys. Both zeros are equal, and NaNs come last.
SKELETON unsigned ordered(float key) {
  const int bits = bit_cast<int>(key + 0.0f);
  return key != key ? ~0u : unsigned(bits) ^ (unsigned(bits >> 31) | 1u << 31);
}

SKELETON Bits64 ordered(double key) {
  const Index bits = bit_cast<Index>(key + 0.0);
  return key != key ? ~0ull : Bits64(bits) ^ (Bits64(bits >> 63) | 1ull << 63);
}

template <int Fraction> SKELETON unsigned ordered(scm::Half<Fraction> key) {
  return key != key ? 0xffff : key == 0.0f ? 0x8000 : key.bits ^ (key.bits >> 15 ? 0xffff : 0x8000);
}

template <class Key> SKELETON auto ordered(Key key) {
  constexpr bool SIGNED = SIGNED_INTEGER<Key>;
  if constexpr (sizeof(Key) == 8) return Bits64(key) ^ Bits64(SIGNED) << 63;
  else return unsigned(key) + (unsigned(SIGNED) << (8 * sizeof(Key) - 1));
}

}  // namespace skeleton
