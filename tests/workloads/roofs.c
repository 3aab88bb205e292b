/* roofs triad|chase|product MIB PASSES: kernels whose flops and bytes are known, each in a region
 * of its name. The product needs -DWITH_BLAS. */
#include <perfset/region.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef WITH_BLAS
#include <cblas.h>
#endif

/* As in STREAM, so that the arrays do not meet in the same sets and banks. */
enum { OFFSET_BYTES = 9 * 4096 };

/* Not static, so that the compiler makes no special copy of it. */
void triad(double *restrict a, const double *restrict b, const double *restrict c, size_t count);

/* Two flops an element; two lines read, and one that is read and then written. */
__attribute__((noinline)) void triad(double *restrict a, const double *restrict b,
                                     const double *restrict c, size_t count)
{
    for (size_t i = 0; i < count; i++)
        a[i] = b[i] + 3 * c[i];
}

typedef struct Line {
    struct Line *next;
    char rest[56];
} Line;

const Line *chase(const Line *at, size_t count);

__attribute__((noinline)) const Line *chase(const Line *at, size_t count)
{
    while (count--)
        at = at->next;
    return at;
}

static double run_triad(double *area, size_t bytes, long passes)
{
    size_t count = bytes / 3 / sizeof *area, stride = count + OFFSET_BYTES / sizeof *area;
    for (size_t i = 0; i < 3 * stride; i++)
        area[i] = 1;
    perfset_region_begin("triad");
    while (passes--)
        triad(area, area + stride, area + 2 * stride, count);
    perfset_region_end("triad");
    return area[0];
}

/* Sattolo's shuffle makes one cycle of all the lines. */
static double run_chase(Line *lines, size_t bytes, long passes)
{
    size_t count = bytes / sizeof *lines;
    unsigned long seed = 1;
    for (size_t i = 0; i < count; i++)
        lines[i].next = &lines[i];
    for (size_t i = count - 1; i > 0; i--) {
        seed = seed * 6364136223846793005UL + 1;
        Line *other = &lines[(seed >> 32) * i >> 32], *next = other->next;
        other->next = lines[i].next;
        lines[i].next = next;
    }
    perfset_region_begin("chase");
    const Line *end = chase(lines, count * passes);
    perfset_region_end("chase");
    return end == lines;
}

#ifdef WITH_BLAS
static double run_product(double *area, size_t bytes, long passes)
{
    size_t n = 1;
    while (3 * (n + 1) * (n + 1) * sizeof *area <= bytes)
        n++;
    for (size_t i = 0; i < 3 * n * n; i++)
        area[i] = 1;
    int side = (int)n;
    perfset_region_begin("product");
    while (passes--)
        cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, side, side, side, 1, area + n * n,
                    side, area + 2 * n * n, side, 0, area, side);
    perfset_region_end("product");
    return area[0];
}
#endif

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    size_t bytes = strtoul(argv[2], NULL, 10) << 20;
    long passes = strtol(argv[3], NULL, 10);
    void *area = aligned_alloc(4096, bytes + 3UL * OFFSET_BYTES);
    double result = -1;
    if (strcmp(argv[1], "triad") == 0)
        result = run_triad(area, bytes, passes);
    if (strcmp(argv[1], "chase") == 0)
        result = run_chase(area, bytes, passes);
#ifdef WITH_BLAS
    if (strcmp(argv[1], "product") == 0)
        result = run_product(area, bytes, passes);
#endif
    printf("%g\n", result);
    free(area);
    return result < 0 ? 2 : 0;
}
