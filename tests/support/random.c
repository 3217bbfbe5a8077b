#include "support/test.h"

// SplitMix64.
uint64_t random_next(uint64_t *seed) {
    uint64_t bits = *seed += 0x9e3779b97f4a7c15U;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31);
}

int64_t random_below(uint64_t *seed, int64_t bound) {
    return (int64_t)(random_next(seed) % (uint64_t)bound);
}

double random_unit(uint64_t *seed) {
    return (double)(random_next(seed) >> 11) * 0x1p-53;
}
