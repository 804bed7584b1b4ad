#include <stdio.h>

static long seed = 12345, x, y;
static int visits[4096];

static long random_below(long limit) {
  seed = seed * 48271 % 2147483647;
  return seed * limit / 2147483647;
}

int main(void) {
  for (long step = 0; step < 25000000; step++) {
    switch (random_below(4)) {
      case 0: x++; break;
      case 1: x--; break;
      case 2: y++; break;
      default: y--;
    }
    visits[64 * (y & 63) + (x & 63)]++;
  }
  printf("(%ld %ld %d)\n", x, y, visits[0]);
}
