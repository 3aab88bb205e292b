/* Branch predictors. Each function learns the outcome, and returns whether it had guessed wrong. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { WEIGHT_BITS = 13, TARGET_BITS = 11, RETURN_DEPTH = 32 };

typedef struct {
    uint16_t tag, target; /* both hashed */
} TargetGuess;

typedef struct {
    int8_t weights[4][1 << WEIGHT_BITS];
    TargetGuess targets[3][1 << TARGET_BITS];
    uint64_t returns[RETURN_DEPTH];
    /* As in current cores, this is the path of taken branches: each doubles it, and adds a hash. So
     * its lowest n bits depend on the latest n of them alone. */
    uint64_t history;
    uint32_t depth; /* modulo RETURN_DEPTH, the entry for the next call */
} Predictor;

static inline uint64_t branch_hash(uint64_t number)
{
    return number * 0x9e3779b97f4a7c15;
}

static inline void train_weight(int8_t *weight, int step, int limit)
{
    if (__builtin_expect_with_probability(*weight != (int8_t)limit, 1, 0.999))
        *weight = (int8_t)(*weight + step);
}

/* A hashed perceptron over the branch alone and with 9, 24 and 64 branches of history. The branch's
 * own weight can outvote the others, which a random history fills with noise. `seed` is a hash of
 * its address, of WEIGHT_BITS. */
static inline bool mispredicts_direction(Predictor *predictor, uint64_t history, uint64_t seed,
                                         bool taken)
{
    enum { SHIFT = 64 - WEIGHT_BITS, SURE = 6 };
    uint64_t hash = branch_hash(history); /* its low bits depend on the history's low bits alone */
    int8_t *own = &predictor->weights[0][seed];
    int8_t *near = &predictor->weights[1][seed ^ (history & 0x1ff)];
    int8_t *middle = &predictor->weights[2][seed ^ (uint32_t)hash << 8 >> (32 - WEIGHT_BITS)];
    int8_t *far = &predictor->weights[3][seed ^ hash >> SHIFT];
    int step = 2 * taken - 1, agreement = (*own + *near + *middle + *far) * step;
    if (__builtin_expect(agreement > SURE, 1))
        return false;
    __asm__("" ::: "memory"); /* loading the weights again is cheaper than keeping them */
    train_weight(own, step, 127 * step);
    train_weight(near, step, 31 * step);
    train_weight(middle, step, 31 * step);
    train_weight(far, step, 31 * step);
    return agreement < taken; /* a sum of 0 guesses "not taken" */
}

/* The longest history that is known decides. A wrong guess is also noted under the next longer. */
static inline bool mispredicts_target(Predictor *predictor, uint64_t history, uint64_t branch,
                                      uint64_t target)
{
    const uint64_t paths[] = {0, history & 0xff, history & 0xffffff};
    TargetGuess *guesses[3];
    uint16_t tags[3], hashed = branch_hash(target) >> 48;
    unsigned best = 0;
    for (unsigned i = 0; i < 3; i++) {
        uint64_t hash = branch_hash(branch ^ paths[i] << 20);
        guesses[i] = &predictor->targets[i][hash >> (64 - TARGET_BITS)];
        tags[i] = (uint16_t)(hash >> 36);
        best = guesses[i]->tag == tags[i] ? i : best;
    }
    if (guesses[best]->target == hashed)
        return false;
    for (unsigned i = best; i <= best + 1 && i < 3; i++)
        *guesses[i] = (TargetGuess){tags[i], hashed};
    return true;
}
