// A program as people write them. Each name that starts with host_ must go, and the kernels must compile.
#include <cuda_runtime.h>
#include <unistd.h>
#include <chrono>
#include <cstdio>
#include <iostream>
#include <thrust/device_vector.h>
#include <vector>
using namespace std;
using namespace std::chrono;
using std::vector;

#define BOTH __host__ __device__
#define CHECK(call) do { if ((call) != cudaSuccess) { printf("failed: {\n"); exit(1); } } while (0)
#define SCALE_KERNEL(name, by) __global__ void name(float *x) { x[threadIdx.x] *= by; }
#define PRINTER(name) void name() { cout << 1; }
#define WIDTH (tile * 2)

const int tile = 4, unrelated = 5;
static const float half_of(0.5f);
constexpr int twice(int n) { return 2 * n; }
enum { first = 1, second };
typedef float (*Transform)(float);
typedef struct { float x, y; } Point;
vector<float> host_data{1, 2, 3};
static cudaStream_t host_stream;
const char *host_text = R"(} __global__ ")";
float host_table[2][2] = {{1, 2}, {3, 4}};
auto host_lambda = [](int n) { return n; };

struct host_Timer {
    cudaEvent_t start;
    host_Timer() : start{} { cudaEventCreate(&start); }
};

struct __align__(8) Body {
    float mass;
    Transform transform;
    float (*callback)(float);
    Body() = default;
    Body(const string &host_name) : mass{1}, transform(0) { cout << host_name; }
    BOTH float weight() const { return mass * half_of; }
    BOTH bool operator<(const Body &other) const { return mass < other.mass; }
    void host_print(ostream &out) const { out << mass << '}'; }
    void host_declared(vector<float> &);
    friend ostream &operator<<(ostream &host_out, const Body &body) { return host_out << body.mass; }
  private:
    static void host_secret() { cudaFree(0); }
};
void Body::host_declared(vector<float> &) { cudaDeviceSynchronize(); }

struct Negate {
    __device__ float operator()(float x) const { return -x; }
};
__device__ float halve(float x) { return x / 2; }
__device__ float (*transforms[1])(float) = {halve};
float (*host_transforms[1])(float) = {0};
struct Tag { enum { amount = 3 }; };

#if 0
it's { not code
#endif

SCALE_KERNEL(triple, 3)
PRINTER(host_printer)
int host_after_macro() { return cudaGetLastError(); }

#ifdef __cplusplus
extern "C" {
#endif
__global__ void __launch_bounds__(64) plain(Point *p) { p->x = twice(WIDTH) + second; }
void host_wrapper(Point *p) { plain<<<1, 1, 0, host_stream>>>(p); }
#ifdef __cplusplus
}
#endif

namespace outer::inner {
#ifdef WIDE
__global__ void weigh(Body *bodies, double *out) {
#else
__global__ void weigh(Body *bodies, float *out) {
#endif
    *out = bodies->weight();
}
const char *host_name() { return "x"; }
}

template <class F, class T = Tag, bool Big = (1 > 2)>
__global__ void apply(float *x) { x[threadIdx.x] = F()(x[threadIdx.x]) + T::amount; }
template <class F> void host_apply(float *x) { apply<F><<<1, 1>>>(x); }
template void host_apply<Negate>(float *);
struct Body host_make() { return Body("x"); }

int main(int, char **) {
    thrust::device_vector<float> host_vector(1'000);
    CHECK(cudaDeviceSynchronize());
}
