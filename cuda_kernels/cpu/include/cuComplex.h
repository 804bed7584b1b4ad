// Complex numbers as pairs of floats or doubles.
#pragma once

#define SCHEMECU_COMPLEX(C, T, f)                                                                          \
    typedef T##2 C;                                                                                        \
    inline C make_##C(T real, T imaginary) { return {real, imaginary}; }                                   \
    inline T cuCreal##f(C a) { return a.x; }                                                               \
    inline T cuCimag##f(C a) { return a.y; }                                                               \
    inline T cuCabs##f(C a) { return hypot(a.x, a.y); }                                                    \
    inline C cuConj##f(C a) { return {a.x, -a.y}; }                                                        \
    inline C cuCadd##f(C a, C b) { return {a.x + b.x, a.y + b.y}; }                                        \
    inline C cuCsub##f(C a, C b) { return {a.x - b.x, a.y - b.y}; }                                        \
    inline C cuCmul##f(C a, C b) { return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x}; }                \
    inline C cuCfma##f(C a, C b, C c) { return cuCadd##f(cuCmul##f(a, b), c); }                            \
    inline C cuCdiv##f(C a, C b) {                                                                         \
        /* The divisor is made a unit first, so that its square cannot overflow. */                        \
        const T size = cuCabs##f(b);                                                                       \
        return cuCmul##f({a.x / size, a.y / size}, {b.x / size, -b.y / size});                             \
    }
SCHEMECU_COMPLEX(cuFloatComplex, float, f)
SCHEMECU_COMPLEX(cuDoubleComplex, double, )

typedef cuFloatComplex cuComplex;
inline cuComplex make_cuComplex(float real, float imaginary) { return {real, imaginary}; }
inline cuDoubleComplex cuComplexFloatToDouble(cuFloatComplex a) { return {a.x, a.y}; }
inline cuFloatComplex cuComplexDoubleToFloat(cuDoubleComplex a) { return {float(a.x), float(a.y)}; }
