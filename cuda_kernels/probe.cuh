// Leaves each kernel's signature in the binary, as a marked constant that toolchain/probe.py reads.
//
// This comes after the user's text, so it includes nothing, and its names are ones that the user's
// macros are unlikely to have taken. Constants are enumerators because NVRTC gives static members storage.
#pragma once

struct __half;
struct __half2;
struct __nv_bfloat16;
struct __nv_bfloat162;

namespace schemecu_probe {

enum { sp_value, sp_pointer, sp_const_pointer };
enum { sp_other, sp_signed, sp_unsigned, sp_float, sp_bool, sp_char, sp_bfloat };

template <unsigned Family_, unsigned Size_, unsigned Lanes_>
struct sp_numbers {
    enum : unsigned { sp_family = Family_, sp_size = Size_, sp_lanes = Lanes_ };
};

// Which numbers a type is made of.
template <class T_, bool IsEnum_ = __is_enum(T_)>
struct sp_element : sp_numbers<sp_other, 0, 1> {};
template <class T_>
struct sp_element<T_, true> : sp_element<__underlying_type(T_)> {};

#define SCHEMECU_ELEMENT(type, family, scalar, lanes) \
    template <>                                       \
    struct sp_element<type, false> : sp_numbers<family, sizeof(scalar), lanes> {};
#define SCHEMECU_FAMILY(stem, family, scalar)    \
    SCHEMECU_ELEMENT(scalar, family, scalar, 1)  \
    SCHEMECU_ELEMENT(stem##1, family, scalar, 1) \
    SCHEMECU_ELEMENT(stem##2, family, scalar, 2) \
    SCHEMECU_ELEMENT(stem##3, family, scalar, 3) \
    SCHEMECU_ELEMENT(stem##4, family, scalar, 4)

SCHEMECU_ELEMENT(bool, sp_bool, bool, 1)
SCHEMECU_ELEMENT(char, sp_char, char, 1)
SCHEMECU_FAMILY(char, sp_signed, signed char)
SCHEMECU_FAMILY(short, sp_signed, short)
SCHEMECU_FAMILY(int, sp_signed, int)
SCHEMECU_FAMILY(long, sp_signed, long)
SCHEMECU_FAMILY(longlong, sp_signed, long long)
SCHEMECU_FAMILY(uchar, sp_unsigned, unsigned char)
SCHEMECU_FAMILY(ushort, sp_unsigned, unsigned short)
SCHEMECU_FAMILY(uint, sp_unsigned, unsigned int)
SCHEMECU_FAMILY(ulong, sp_unsigned, unsigned long)
SCHEMECU_FAMILY(ulonglong, sp_unsigned, unsigned long long)
SCHEMECU_FAMILY(float, sp_float, float)
SCHEMECU_FAMILY(double, sp_float, double)
SCHEMECU_ELEMENT(__half, sp_float, short, 1)
SCHEMECU_ELEMENT(__half2, sp_float, short, 2)
SCHEMECU_ELEMENT(__nv_bfloat16, sp_bfloat, short, 1)
SCHEMECU_ELEMENT(__nv_bfloat162, sp_bfloat, short, 2)

#if !defined(SCHEMECU_CPU) && __CUDACC_VER_MAJOR__ >= 13
#define SCHEMECU_ALIGNED(stem, family, scalar)       \
    SCHEMECU_ELEMENT(stem##4_16a, family, scalar, 4) \
    SCHEMECU_ELEMENT(stem##4_32a, family, scalar, 4)
SCHEMECU_ALIGNED(long, sp_signed, long)
SCHEMECU_ALIGNED(longlong, sp_signed, long long)
SCHEMECU_ALIGNED(ulong, sp_unsigned, unsigned long)
SCHEMECU_ALIGNED(ulonglong, sp_unsigned, unsigned long long)
SCHEMECU_ALIGNED(double, sp_float, double)
#endif

// 1 for void, functions and incomplete types.
template <class T_, class = decltype(sizeof(0))>
struct sp_alignment {
    enum : unsigned { sp_bytes = 1 };
};
template <class T_>
struct sp_alignment<T_, decltype(sizeof(T_))> {
    enum : unsigned { sp_bytes = alignof(T_) };
};

template <unsigned Kind_, class T_>
struct sp_passed : sp_element<T_> {
    enum : unsigned { sp_kind = Kind_, sp_target = Kind_ == sp_value ? 1u : +sp_alignment<T_>::sp_bytes };
};

template <class T_>
struct sp_parameter : sp_passed<sp_value, T_> {};
template <class T_>
struct sp_parameter<T_ *> : sp_passed<sp_pointer, T_> {};
template <class T_>
struct sp_parameter<volatile T_ *> : sp_passed<sp_pointer, T_> {};
template <class T_>
struct sp_parameter<const T_ *> : sp_passed<sp_const_pointer, T_> {};
template <class T_>
struct sp_parameter<const volatile T_ *> : sp_passed<sp_const_pointer, T_> {};

template <unsigned Index_, class... P_>
struct sp_signature {
    unsigned sp_head[6] = {0x65686373, 0x7563656D, 0x9E3779B9, 0x62726F70, Index_, sizeof...(P_)};
    unsigned sp_records[sizeof...(P_) + 1][7] = {
        {sp_parameter<P_>::sp_kind, sp_parameter<P_>::sp_family, sp_parameter<P_>::sp_size,
         sp_parameter<P_>::sp_lanes, sizeof(P_), alignof(P_), sp_parameter<P_>::sp_target}...};
};

template <unsigned Index_, class... P_>
__device__ sp_signature<Index_, P_...> sp_signature_of(void (*)(P_...));

}  // namespace schemecu_probe

#ifdef SCHEMECU_CPU
#define SCHEMECU_KEPT __constant__
#else
#define SCHEMECU_KEPT __device__
#endif

#define SCHEMECU_PROBE(index, ...) \
    SCHEMECU_KEPT decltype(schemecu_probe::sp_signature_of<index>(&__VA_ARGS__)) schemecu_probe_##index{};
