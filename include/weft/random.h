// Random numbers with explicit keys. Element i is a pure function of the key and i, so a random
// array fuses like any elementwise operation and takes no memory until it is stored. Uniform values
// and integers are the same on every device; normal values agree to a few ULP.
#ifndef WEFT_RANDOM_H
#define WEFT_RANDOM_H

#include <weft/array.h>

WF_BEGIN_DECLARATIONS

// One sequence of Philox4x32-10: `seed` is its key, and `stream` the upper half of its counter.
// Keys that differ in either are independent. Use each key for one array only.
typedef struct wf_key {
    uint64_t seed;
    uint64_t stream;
} wf_key;

static inline wf_key wf_key_of(uint64_t seed, uint64_t stream) {
    wf_key key = {seed, stream};
    return key;
}

// Returns the key and moves it on to the next stream: wf_random_normal(wf_key_next(&key), ...).
static inline wf_key wf_key_next(wf_key *key) {
    return wf_key_of(key->seed, key->stream++);
}

// In [0, 1), for a float dtype.
WF_API wf_array wf_random_uniform(wf_key key, wf_dtype dtype, wf_shape shape);

// With mean 0 and variance 1, for a float dtype.
WF_API wf_array wf_random_normal(wf_key key, wf_dtype dtype, wf_shape shape);

// In [low, high), which must fit the integer or bool dtype. The dtype does not change the values.
WF_API wf_array wf_random_integers(wf_key key, int64_t low, int64_t high, wf_dtype dtype,
                                   wf_shape shape);

// Likewise from `low` to `last`, both included, which reaches the ends of int64 and uint64. They
// may be arrays that broadcast to the shape, and then the call waits to check them.
WF_API wf_array wf_random_between(wf_key key, wf_array low, wf_array last, wf_dtype dtype,
                                  wf_shape shape);

// A random order of 0 to count - 1, as int64.
WF_API wf_array wf_random_permutation(wf_key key, int64_t count);

// int64 positions in a vector of weights, each drawn with a chance in proportion to its weight.
// Unless `replaces`, none is drawn twice. Waits, to check the weights.
WF_API wf_array wf_random_choice(wf_key key, wf_array weights, bool replaces, wf_shape shape);

// The parameters of these are numbers, or arrays that broadcast to the shape. A negative `alpha`
// gives NaN; counts are int64, and are drawn as if a parameter out of range were the nearest in it.
WF_API wf_array wf_random_gamma(wf_key key, wf_array alpha, wf_dtype dtype, wf_shape shape);
WF_API wf_array wf_random_poisson(wf_key key, wf_array mean, wf_shape shape);
WF_API wf_array wf_random_binomial(wf_key key, wf_array trials, wf_array chance, wf_shape shape);

// NumPy's distributions of these names, with their parameters.
typedef enum wf_distribution {
    WF_DRAW_UNIFORM,           // low, high
    WF_DRAW_NORMAL,            // loc, scale
    WF_DRAW_LOGNORMAL,         // mean, sigma
    WF_DRAW_EXPONENTIAL,       // scale
    WF_DRAW_RAYLEIGH,          // scale
    WF_DRAW_LAPLACE,           // loc, scale
    WF_DRAW_GUMBEL,            // loc, scale
    WF_DRAW_LOGISTIC,          // loc, scale
    WF_DRAW_CAUCHY,            // none
    WF_DRAW_PARETO,            // a
    WF_DRAW_WEIBULL,           // a
    WF_DRAW_POWER,             // a
    WF_DRAW_TRIANGULAR,        // left, mode, right
    WF_DRAW_GAMMA,             // shape, scale
    WF_DRAW_CHISQUARE,         // df
    WF_DRAW_T,                 // df
    WF_DRAW_F,                 // dfnum, dfden
    WF_DRAW_BETA,              // a, b
    WF_DRAW_DIRICHLET,         // alpha; the results sum to 1 along the last axis
    WF_DRAW_POISSON,           // lam
    WF_DRAW_BINOMIAL,          // n, p
    WF_DRAW_NEGATIVE_BINOMIAL, // n, p
    WF_DRAW_GEOMETRIC,         // p
} wf_distribution;

// wf_random_draw(key, WF_DRAW_BETA, WF_LIST(wf_int(2), b), WF_FLOAT32, shape). The parameters
// broadcast to the shape. One out of range is an error, so the call waits to check an array.
// WF_NO_DTYPE is the default float, or int64 for the last four.
WF_API wf_array wf_random_draw(wf_key key, wf_distribution distribution, wf_list parameters,
                               wf_dtype dtype, wf_shape shape);

// How many of the trials fall to each of a vector of chances, as int64 along a last axis after
// `shape`. The last chance is what the others leave. Waits, to check them.
WF_API wf_array wf_random_multinomial(wf_key key, wf_array trials, wf_array chances,
                                      wf_shape shape);

WF_END_DECLARATIONS

#define wf_random_between(key, low, last, ...) \
    wf_random_between(key, WF_OPERAND(low), WF_OPERAND(last), __VA_ARGS__)
#define wf_random_gamma(key, alpha, ...) wf_random_gamma(key, WF_OPERAND(alpha), __VA_ARGS__)
#define wf_random_poisson(key, mean, shape) wf_random_poisson(key, WF_OPERAND(mean), shape)
#define wf_random_binomial(key, trials, chance, shape) \
    wf_random_binomial(key, WF_OPERAND(trials), WF_OPERAND(chance), shape)
#define wf_random_multinomial(key, trials, ...) \
    wf_random_multinomial(key, WF_OPERAND(trials), __VA_ARGS__)

#endif
