/* Blocked matrix product. Usage: matmul BLOCK CHECKSUM_FILE */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 384 };
static double a[N][N], b[N][N], c[N][N];

static int end(int start, int block) { return start + block < N ? start + block : N; }

static void multiply(int block) {
#pragma omp parallel for
    for (int i0 = 0; i0 < N; i0 += block)
        for (int k0 = 0; k0 < N; k0 += block)
            for (int j0 = 0; j0 < N; j0 += block) {
                const int i1 = end(i0, block), k1 = end(k0, block), j1 = end(j0, block);
                for (int i = i0; i < i1; i++)
                    for (int k = k0; k < k1; k++)
                        for (int j = j0; j < j1; j++)
                            c[i][j] += a[i][k] * b[k][j];
            }
}

int main(int argc, char **argv) {
    FILE *out = argc == 3 && atoi(argv[1]) > 0 ? fopen(argv[2], "w") : NULL;
    if (!out) {
        fputs("usage: matmul BLOCK CHECKSUM_FILE\n", stderr);
        return 2;
    }
    /* Small whole numbers, so that every order of summing gives the same result. */
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++) {
            a[i][j] = (i + 2 * j) % 7;
            b[i][j] = (3 * i + j) % 5;
        }
    double began = omp_get_wtime();
    multiply(atoi(argv[1]));
    double elapsed = omp_get_wtime() - began, checksum = 0;
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            checksum += c[i][j] * ((i + j) % 11);
    fprintf(out, "%.0f\n", checksum);
    fprintf(stderr, "#TUNE elapsed=%.9f gflops=%.3f\n", elapsed, 2e-9 * N * N * N / elapsed);
    return fclose(out) != 0;
}
