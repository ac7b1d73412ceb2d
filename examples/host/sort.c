/* Usage: sort FILE CUTOFF. A merge sort that leaves up to CUTOFF numbers to insertion sort. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MOST = 1 << 22 };
static int numbers[MOST], spare[MOST / 2];

static void insertion_sort(int *v, int n) {
    for (int i = 1; i < n; i++) {
        int value = v[i], j = i;
        for (; j > 0 && v[j - 1] > value; j--) v[j] = v[j - 1];
        v[j] = value;
    }
}

static void merge_sort(int *v, int n, int cutoff) {
    if (n <= cutoff || n < 2) {
        insertion_sort(v, n);
        return;
    }
    int half = n / 2;
    merge_sort(v, half, cutoff);
    merge_sort(v + half, n - half, cutoff);
    memcpy(spare, v, half * sizeof *v);
    for (int left = 0, right = half, out = 0; left < half; out++)
        v[out] = right < n && v[right] < spare[left] ? v[right++] : spare[left++];
}

int main(int argc, char **argv) {
    FILE *file = argc == 3 ? fopen(argv[1], "r") : NULL;
    if (!file) {
        fputs("usage: sort FILE CUTOFF\n", stderr);
        return 2;
    }
    int n = 0, correct = 1;
    while (n < MOST && fscanf(file, "%d", &numbers[n]) == 1) n++;
    fclose(file);

    clock_t began = clock();
    merge_sort(numbers, n, atoi(argv[2]));
    double seconds = (double)(clock() - began) / CLOCKS_PER_SEC;

    for (int i = 1; i < n; i++) correct &= numbers[i - 1] <= numbers[i];
    fprintf(stderr, "#TUNE elapsed=%f correct=%d\n", seconds, correct);
    return 0;
}
