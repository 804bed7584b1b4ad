constexpr int MULTIPLY_THREADS = 16;  // along each side of a block; also the depth of a tile
constexpr int MULTIPLY_TILE = 4 * MULTIPLY_THREADS;

// c = a b, for n x n matrices stored by rows. A block makes a 64 x 64 tile of c from tiles of a and b in
// shared memory, and each of its threads keeps 4 x 4 sums in registers.
extern "C" __global__ void matrix_multiply(int n, const float *__restrict__ a, const float *__restrict__ b,
                                           float *__restrict__ c) {
  constexpr int DEPTH = MULTIPLY_THREADS, TILE = MULTIPLY_TILE;
  __shared__ float a_tile[TILE * DEPTH], b_tile[DEPTH * TILE];
  int x = threadIdx.x, y = threadIdx.y;
  int top = blockIdx.y * TILE, left = blockIdx.x * TILE;
  auto element = [n](const float *matrix, int row, int column) {
    return row < n && column < n ? matrix[(long long) row * n + column] : 0.0f;
  };

  float sums[4 * 4] = {};
  for (int start = 0; start < n; start += DEPTH) {
    for (int part = 0; part < TILE; part += DEPTH) {
      a_tile[(y + part) * DEPTH + x] = element(a, top + y + part, start + x);
      b_tile[y * TILE + x + part] = element(b, start + y, left + x + part);
    }
    __syncthreads();
#pragma unroll
    for (int k = 0; k < DEPTH; k++) {
      for (int i = 0; i < 4; i++) {
        for (int j = 0; j < 4; j++) {
          sums[4 * i + j] += a_tile[(y + DEPTH * i) * DEPTH + k] * b_tile[k * TILE + 4 * x + j];
        }
      }
    }
    __syncthreads();
  }

  for (int i = 0; i < 4; i++) {
    for (int j = 0; j < 4; j++) {
      int row = top + y + DEPTH * i, column = left + 4 * x + j;
      if (row < n && column < n) c[(long long) row * n + column] = sums[4 * i + j];
    }
  }
}
