// A blocked matrix product: matmul N ROWS COLUMNS DEPTH. It reports the time of one product.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

static int end_of(int start, int block, int n) { return start + block < n ? start + block : n; }

static void multiply(int n, int rows, int columns, int depth, const float *restrict a,
                     const float *restrict b, float *restrict c) {
    for (int i0 = 0; i0 < n; i0 += rows)
        for (int k0 = 0; k0 < n; k0 += depth)
            for (int j0 = 0; j0 < n; j0 += columns)
                for (int i = i0; i < end_of(i0, rows, n); i++)
                    for (int k = k0; k < end_of(k0, depth, n); k++)
                        for (int j = j0; j < end_of(j0, columns, n); j++)
                            c[i * n + j] += a[i * n + k] * b[k * n + j];
}

int main(int argc, char **argv) {
    if (argc != 5) return 2;
    int n = atoi(argv[1]), rows = atoi(argv[2]), columns = atoi(argv[3]), depth = atoi(argv[4]);
    float *a = malloc(sizeof *a * n * n), *b = malloc(sizeof *b * n * n);
    float *c = calloc(n * n, sizeof *c);
    for (int i = 0; i < n * n; i++) {  // small whole numbers, so that every order of sums is exact
        a[i] = i % 3;
        b[i] = i % 5;
    }
    int products = 1 + 50000000 / ((long)n * n * n);  // so that a small size takes long enough
    double began = now();
    for (int turn = 0; turn < products; turn++) multiply(n, rows, columns, depth, a, b, c);
    fprintf(stderr, "#TUNE elapsed=%.9f\n", (now() - began) / products);
    double sum = 0;
    for (int i = 0; i < n * n; i++) sum += (double)c[i] * (1 + i % 7);
    printf("%.0f\n", sum);
}
