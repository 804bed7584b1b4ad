#include <stdio.h>
#include <stdlib.h>

typedef struct { long rows, columns; double *elements; } Matrix;
#define AT(m, i, j) (m).elements[(i) * (m).columns + (j)]

static Matrix make_matrix(long rows, long columns) {
  return (Matrix){rows, columns, calloc(rows * columns, sizeof(double))};
}

int main(void) {
  long n = 600;
  Matrix a = make_matrix(n, n), b = make_matrix(n, n), c = make_matrix(n, n);
  for (long i = 0; i < n; i++)
    for (long j = 0; j < n; j++) AT(a, i, j) = (i + 2 * j) % 7, AT(b, i, j) = i * j % 5;
  for (long i = 0; i < a.rows; i++)
    for (long j = 0; j < b.columns; j++) {
      double sum = 0;
      for (long k = 0; k < a.columns; k++) sum += AT(a, i, k) * AT(b, k, j);
      AT(c, i, j) = sum;
    }
  printf("%ld\n", (long)AT(c, 17, 43));
}
