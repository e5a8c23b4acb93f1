// Assertions and seeded randomness for the native tests.
#ifndef CHECK_H
#define CHECK_H

#include "../src/internal.h"

#include <stdio.h>
#include <stdlib.h>

// A failure shows it: the round's seed, or 0 outside a property test.
static uint32_t seed;
static uint64_t generator;

#define CHECK(claim) check(claim, #claim, __FILE__, __LINE__)

static inline void check(bool holds, const char *claim, const char *file, int line) {
    if (holds) return;
    (void)fprintf(stderr, "%s:%d: with seed %u, this is false: %s\n", file, line, seed, claim);
    exit(1);
}

static inline uint32_t below(uint32_t bound) {
    generator = generator * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(generator >> 32) % bound;
}

static inline void for_each_seed(uint32_t rounds, void (*property)(void)) {
    for (seed = 1; seed <= rounds; seed++) {
        generator = seed * 0x9E3779B97F4A7C15U;
        property();
        corral_release_memory();
    }
    seed = 0;
}

#endif
