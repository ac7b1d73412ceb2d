/* Integrates 4/(1+x^2) over MPI ranks, summing up after every CHUNK points. Usage: pi CHUNK */
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { POINTS = 20000000 };

int main(int argc, char **argv) {
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    const long chunk = argc == 2 ? atol(argv[1]) : 0;
    if (chunk < 1) MPI_Abort(MPI_COMM_WORLD, 2);

    double began = MPI_Wtime(), pi = 0;
    for (long start = 0; start < POINTS; start += chunk) {
        double mine = 0, all;
        for (long i = start + rank; i < start + chunk && i < POINTS; i += ranks) {
            const double x = (i + 0.5) / POINTS;
            mine += 4 / (1 + x * x) / POINTS;
        }
        MPI_Allreduce(&mine, &all, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        pi += all;
    }
    if (rank == 0)
        fprintf(stderr, "#TUNE elapsed=%.9f correct=%d world=%d\n", MPI_Wtime() - began,
                fabs(pi - M_PI) < 1e-8, ranks);
    return MPI_Finalize();
}
