// What compiled kernels and the runtime library know of each other.
#pragma once

struct uint3 {
    unsigned x, y, z;
};

struct dim3 {
    unsigned x, y, z;
    constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
    constexpr dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
    constexpr operator uint3() const { return {x, y, z}; }
};

// The initial-exec model makes reading an index one load, where the default calls a function.
#define SCHEMECU_TLS __thread __attribute__((tls_model("initial-exec")))
#define SCHEMECU_EXPORT extern "C" __attribute__((visibility("default")))

namespace schemecu_cpu {

enum class WarpOp { sync, shuffle, ballot, match, add, min, max, bit_and, bit_or, bit_xor };
enum class Rounding { rn, rz, ru, rd };
enum class Arithmetic { add, multiply, divide, root, fused };

struct Tally {
    unsigned yes, no;
};

}  // namespace schemecu_cpu

#pragma GCC visibility push(default)
extern "C" {

// The x at which a kernel's loop over threads ends a row; 0 once each thread has a fiber of its own.
extern SCHEMECU_TLS unsigned schemecu_row_end;

schemecu_cpu::Tally schemecu_barrier(bool vote) noexcept;
// A barrier for the aligned group of `threads` threads, a multiple of 32, that the caller is in.
void schemecu_tile_barrier(unsigned threads) noexcept;
// Waits for the lanes in the mask. A ballot's result has the lanes that took part in its upper half.
unsigned long long schemecu_warp(schemecu_cpu::WarpOp op, unsigned mask, unsigned long long value,
                                 unsigned source) noexcept;
// The lanes that reach the same place before the warp can go no further.
unsigned schemecu_converge(unsigned place) noexcept;
// One pointer for each thread of the block, through which groups pass values of any type.
void **schemecu_mailboxes() noexcept;
// Let other threads run: at once, or when called so often that the caller must be spinning.
void schemecu_pause() noexcept;
void schemecu_contended() noexcept;
[[noreturn]] void schemecu_trap() noexcept;
long long schemecu_nanoseconds() noexcept;

float schemecu_round_float(schemecu_cpu::Arithmetic, schemecu_cpu::Rounding, float, float, float) noexcept;
double schemecu_round_double(schemecu_cpu::Arithmetic, schemecu_cpu::Rounding, double, double,
                             double) noexcept;
float schemecu_narrow_float(schemecu_cpu::Rounding, long double) noexcept;
double schemecu_narrow_double(schemecu_cpu::Rounding, long double) noexcept;
double schemecu_sinpi(double) noexcept;
double schemecu_cospi(double) noexcept;
double schemecu_erfinv(double) noexcept;
double schemecu_erfcinv(double) noexcept;
double schemecu_erfcx(double) noexcept;
}
#pragma GCC visibility pop
