/*
 * Computes blocks and writes them to a temporary file, in three stages: in sequence, in parallel,
 * and in parallel but under a mutex. The last is the mistake that `perfset record` should find.
 */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>

enum { WORKERS = 2, BLOCK_WORDS = 8192, ROUNDS = 600 };

static _Thread_local uint64_t block[BLOCK_WORDS];
static FILE *output;
static pthread_mutex_t output_lock = PTHREAD_MUTEX_INITIALIZER;

__attribute__((noinline)) static void compute(uint64_t seed)
{
    for (int word = 0; word < BLOCK_WORDS; word++) {
        for (int round = 0; round < ROUNDS; round++)
            seed = (seed ^ seed >> 31) * 0x9e3779b97f4a7c15 + 1;
        block[word] = seed;
    }
}

static void *in_sequence(void *unused)
{
    for (int i = 0; i < 45; i++) {
        compute(i);
        fwrite(block, sizeof block, 1, output);
    }
    return unused;
}

static void *in_parallel(void *unused)
{
    for (int i = 0; i < 45; i++) {
        compute(i);
        pthread_mutex_lock(&output_lock);
        fwrite(block, sizeof block, 1, output);
        pthread_mutex_unlock(&output_lock);
    }
    return unused;
}

static void *under_mutex(void *unused)
{
    for (int i = 0; i < 100; i++) {
        pthread_mutex_lock(&output_lock);
        compute(i); /* needs no lock */
        fwrite(block, sizeof block, 1, output);
        pthread_mutex_unlock(&output_lock);
    }
    return unused;
}

static void run_stage(const char *name, void *(*work)(void *), int count)
{
    pthread_t threads[WORKERS];
    for (int i = 0; i < count; i++) {
        pthread_create(&threads[i], NULL, work, NULL);
        pthread_setname_np(threads[i], name);
    }
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

int main(void)
{
    output = tmpfile();
    if (!output) {
        perror("demo: tmpfile");
        return 1;
    }
    run_stage("sequence", in_sequence, 1);
    run_stage("parallel", in_parallel, WORKERS);
    run_stage("mutex", under_mutex, WORKERS);
    return fclose(output) != 0;
}
