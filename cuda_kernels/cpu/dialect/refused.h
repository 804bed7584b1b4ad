// What only a GPU can run. It is declared, so that a file's other kernels still load, and a use is an error.
#pragma once

// device/cpu/refusals.py looks for these words in the compiler's output.
#define SCHEMECU_REFUSED(what) __attribute__((error("needs a GPU: " what)))

typedef unsigned long long cudaTextureObject_t;
typedef unsigned long long cudaSurfaceObject_t;
enum cudaSurfaceBoundaryMode { cudaBoundaryModeZero, cudaBoundaryModeClamp, cudaBoundaryModeTrap };

#define SCHEMECU_SAMPLER(name, kind)              \
    template <class T = void, class... Arguments> \
    SCHEMECU_REFUSED(kind " (" #name ")")         \
    T name(Arguments...);
#define SCHEMECU_TEXTURE(shape)                     \
    SCHEMECU_SAMPLER(tex##shape, "textures")        \
    SCHEMECU_SAMPLER(tex##shape##Lod, "textures")   \
    SCHEMECU_SAMPLER(tex##shape##Grad, "textures")  \
    SCHEMECU_SAMPLER(surf##shape##read, "surfaces") \
    SCHEMECU_SAMPLER(surf##shape##write, "surfaces")
SCHEMECU_TEXTURE(1D)
SCHEMECU_TEXTURE(2D)
SCHEMECU_TEXTURE(3D)
SCHEMECU_TEXTURE(Cubemap)
SCHEMECU_TEXTURE(1DLayered)
SCHEMECU_TEXTURE(2DLayered)
SCHEMECU_TEXTURE(CubemapLayered)
SCHEMECU_SAMPLER(tex1Dfetch, "textures")
SCHEMECU_SAMPLER(tex2Dgather, "textures")
