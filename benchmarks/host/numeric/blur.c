#include <math.h>
#include <stdio.h>

enum { SIZE = 512 };
static const float weights[] = {.0625, .125, .0625, .125, .25, .125, .0625, .125, .0625};
static float a[SIZE * SIZE], b[SIZE * SIZE];

static void blur(const float *from, float *to) {
  for (long y = 1; y < SIZE - 1; y++)
    for (long x = 1; x < SIZE - 1; x++) {
      double sum = 0;
      for (long j = 0; j < 3; j++)
        for (long i = 0; i < 3; i++) sum += (double)weights[3 * j + i] * from[(y + j - 1) * SIZE + x + i - 1];
      to[y * SIZE + x] = sum;
    }
}

int main(void) {
  for (long i = 0; i < SIZE * SIZE; i++) a[i] = i * i % 251, b[i] = 1;
  for (long round = 0; round < 60; round++) blur(a, b), blur(b, a);
  printf("%ld\n", (long)floor(1000.0 * a[100 * SIZE + 34]));
}
