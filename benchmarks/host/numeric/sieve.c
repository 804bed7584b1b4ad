#include <stdio.h>
#include <stdlib.h>

static long count_primes(long limit) {
  unsigned char *composite = calloc(limit, 1);
  long count = 0;
  for (long n = 2; n < limit; n++)
    if (!composite[n]) {
      count++;
      for (long multiple = n * n; multiple < limit; multiple += n) composite[multiple] = 1;
    }
  free(composite);
  return count;
}

int main(void) {
  long total = 0;
  for (long round = 0; round < 40; round++) total += count_primes(2000000 + round);
  printf("%ld\n", total);
}
