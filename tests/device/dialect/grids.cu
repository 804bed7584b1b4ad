#define KERNEL extern "C" __global__ void

__device__ unsigned rank_in_grid() {
    const unsigned block = blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z);
    const unsigned thread = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
    return block * blockDim.x * blockDim.y * blockDim.z + thread;
}

KERNEL visit(int *visits, int barrier) {
    if (barrier) __syncthreads();
    visits[rank_in_grid()] += 1;
}

KERNEL count_lanes(int *lanes) { lanes[rank_in_grid()] = __popc(__ballot_sync(0xffffffff, 1)); }

template <class T>
__device__ T *dynamic_memory() {
    extern __shared__ __align__(16) unsigned char bytes[];
    return reinterpret_cast<T *>(bytes);
}

// Writes through one declaration of dynamic shared memory, and reads through another.
KERNEL reverse(int *values, int count) {
    extern __shared__ int staged[];
    values += blockIdx.x * count;
    for (int i = threadIdx.x; i < count; i += blockDim.x) staged[i] = values[i];
    __syncthreads();
    for (int i = threadIdx.x; i < count; i += blockDim.x) values[i] = dynamic_memory<int>()[count - 1 - i];
}

KERNEL contend(int *integers, float *single, double *wide) {
    atomicAdd(integers, 1);
    atomicMax_system(integers + 1, int(rank_in_grid()));
    atomicAdd(single, 1.f);
    atomicAdd(wide, 0.5);
}

KERNEL chain(volatile int *totals) {
    if (threadIdx.x != 0) return;
    int before = 0;
    while (blockIdx.x > 0 && (before = totals[blockIdx.x - 1]) == 0) continue;
    __threadfence();
    totals[blockIdx.x] = before + 1;
}

KERNEL swap_pairs(const float4 *__restrict__ from, float4 *__restrict__ to) {
    const float4 v = __ldg(from + threadIdx.x);
    to[threadIdx.x] = make_float4(v.y, v.x, v.w, v.z);
}

KERNEL greet(int number) { printf("thread %d has %5.2f and %s\n", threadIdx.x, number / 4.f, "text"); }
