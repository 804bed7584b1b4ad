#include <math.h>
#include <stdio.h>

enum { N = 2000000 };
static float x[N], y[N];

int main(void) {
  double total = 0;
  for (long round = 0; round < 40; round++) {
    for (long i = 0; i < N; i++) x[i] = 0.001 * ((i + round) % 1000);
    for (long i = 0; i < N; i++) y[i] = 2.5 * x[i] + 1.0;
    double worst = 0;
    for (long i = 0; i < N; i++) {
      double error = fabs(y[i] - (2.5 * x[i] + 1.0));
      if (error > worst) worst = error;
    }
    total += worst;
  }
  printf("%ld\n", (long)floor(total * 1e12));
}
