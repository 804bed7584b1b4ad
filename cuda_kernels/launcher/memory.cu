// Fills and copies as kernels, which the launch queue can put in a graph. memory_kernels.h launches them.

typedef unsigned long long Word;

// Cuts a range of bytes into aligned units, and the few bytes before and after them.
template <class Unit, class OnUnit, class OnByte>
__device__ __forceinline__ void sweep(const char *start, Word bytes, OnUnit on_unit, OnByte on_byte) {
    const Word thread = blockIdx.x * Word(blockDim.x) + threadIdx.x, threads = gridDim.x * Word(blockDim.x);
    const Word misfit = -Word(start) % sizeof(Unit), head = misfit < bytes ? misfit : bytes;
    const Word units = (bytes - head) / sizeof(Unit), tail = head + units * sizeof(Unit);
    for (Word unit = thread; unit < units; unit += threads) on_unit(head + unit * sizeof(Unit));
    if (thread < head) on_byte(thread);
    if (tail + thread < bytes) on_byte(tail + thread);
}

// `pattern` and `upper` are the element repeated to 16 bytes, and `target` is aligned to the element.
extern "C" __global__ void fill_bytes(char *target, Word pattern, Word upper, Word bytes) {
    sweep<ulonglong2>(
        target, bytes, [=](Word at) { *(ulonglong2 *)(target + at) = {pattern, upper}; },
        [=](Word at) { target[at] = char(pattern >> Word(target + at) % 8 * 8); });
}

template <class Unit> __device__ __forceinline__ void copy_in(char *target, const char *source, Word bytes) {
    sweep<Unit>(
        target, bytes, [=](Word at) { *(Unit *)(target + at) = *(const Unit *)(source + at); },
        [=](Word at) { target[at] = source[at]; });
}

extern "C" __global__ void copy_bytes(char *target, const char *source, Word bytes) {
    const Word distance = Word(target) - Word(source);
    if (distance % 16 == 0) copy_in<ulonglong2>(target, source, bytes);
    else if (distance % 4 == 0) copy_in<unsigned>(target, source, bytes);
    else copy_in<char>(target, source, bytes);
}

// For one block. The host sees the flag sooner than the driver would tell it that the kernel has ended.
extern "C" __global__ void read_bytes(char *host, const char *source, Word bytes, volatile Word *has_arrived) {
    if (Word(source) % 4 == 0) copy_in<unsigned>(host, source, bytes);
    else copy_in<char>(host, source, bytes);
    __threadfence_system();
    __syncthreads();
    if (threadIdx.x == 0) *has_arrived = 1;
}
