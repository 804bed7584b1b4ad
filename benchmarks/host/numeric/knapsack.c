#include <stdio.h>

enum { CAPACITY = 100000 };
static long best[CAPACITY + 1];

static void add_item(long weight, long value) {
  for (long room = CAPACITY; room >= weight; room--) {
    long with = value + best[room - weight];
    if (with > best[room]) best[room] = with;
  }
}

int main(void) {
  for (long item = 1; item <= 2500; item++) add_item(1 + item * 37 % 991, 1 + item * item % 1009);
  printf("%ld\n", best[CAPACITY]);
}
