constexpr float HEAT_RATE = 0.2f;  // stable up to 0.25

// One explicit step of the heat equation, on a square plate whose surroundings stay at zero.
extern "C" __global__ void heat_step(int side, const float *__restrict__ plate, float *__restrict__ next) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= side || y >= side) return;
  int i = y * side + x;
  float here = plate[i];
  float west = x > 0 ? plate[i - 1] : 0.0f;
  float east = x + 1 < side ? plate[i + 1] : 0.0f;
  float north = y > 0 ? plate[i - side] : 0.0f;
  float south = y + 1 < side ? plate[i + side] : 0.0f;
  next[i] = here + HEAT_RATE * (west + east + north + south - 4 * here);
}
