// Random numbers. weft/random.py makes the keys.
#include "binding.h"

static wf_key as_key(PyObject *object) {
    unsigned long long seed = 0, stream = 0;
    if (!PyErr_Occurred())
        PyArg_Parse(object, "(KK);a key comes from weft.random.key", &seed, &stream);
    return wf_key_of(seed, stream);
}

static wf_array uniform(PyObject *const *arg) {
    return wf_random_uniform(as_key(arg[0]), as_dtype(arg[2], WF_FLOAT32), as_shape(arg[1]));
}

static wf_array normal(PyObject *const *arg) {
    return wf_random_normal(as_key(arg[0]), as_dtype(arg[2], WF_FLOAT32), as_shape(arg[1]));
}

// The integer, less `less`.
static wf_array as_bound(PyObject *object, long less) {
    if (is_array(object) && array_rank((Array *)object) > 0) return wf_sub(as_array(object), less);
    PyObject *integer = PyErr_Occurred() ? NULL : PyNumber_Index(object);
    PyObject *bound = integer ? PyObject_CallMethod(integer, "__sub__", "l", less) : NULL;
    wf_array number = bound ? as_operand(bound) : wf_none();
    Py_XDECREF(bound);
    Py_XDECREF(integer);
    return number;
}

static wf_array integers(PyObject *const *arg) {
    wf_key key = as_key(arg[0]);
    wf_array low = as_bound(arg[1], 0), last = as_bound(arg[2], 1);
    wf_dtype dtype = as_dtype(arg[4], WF_INT64);
    wf_shape shape = as_shape(arg[3]);
    return WITHOUT_GIL(wf_random_between(key, low, last, dtype, shape));
}

static wf_array permutation(PyObject *const *arg) {
    return wf_random_permutation(as_key(arg[0]), as_int64(arg[1]));
}

static wf_array choice(PyObject *const *arg) {
    wf_key key = as_key(arg[0]);
    wf_array weights = as_array(arg[1]);
    bool replaces = as_flag(arg[2]);
    wf_shape shape = as_shape(arg[3]);
    return WITHOUT_GIL(wf_random_choice(key, weights, replaces, shape));
}

static wf_array draw(PyObject *const *arg) {
    static const char *const names[] = {[WF_DRAW_UNIFORM] = "uniform",
                                        [WF_DRAW_NORMAL] = "normal",
                                        [WF_DRAW_LOGNORMAL] = "lognormal",
                                        [WF_DRAW_EXPONENTIAL] = "exponential",
                                        [WF_DRAW_RAYLEIGH] = "rayleigh",
                                        [WF_DRAW_LAPLACE] = "laplace",
                                        [WF_DRAW_GUMBEL] = "gumbel",
                                        [WF_DRAW_LOGISTIC] = "logistic",
                                        [WF_DRAW_CAUCHY] = "cauchy",
                                        [WF_DRAW_PARETO] = "pareto",
                                        [WF_DRAW_WEIBULL] = "weibull",
                                        [WF_DRAW_POWER] = "power",
                                        [WF_DRAW_TRIANGULAR] = "triangular",
                                        [WF_DRAW_GAMMA] = "gamma",
                                        [WF_DRAW_CHISQUARE] = "chisquare",
                                        [WF_DRAW_T] = "t",
                                        [WF_DRAW_F] = "f",
                                        [WF_DRAW_BETA] = "beta",
                                        [WF_DRAW_DIRICHLET] = "dirichlet",
                                        [WF_DRAW_POISSON] = "poisson",
                                        [WF_DRAW_BINOMIAL] = "binomial",
                                        [WF_DRAW_NEGATIVE_BINOMIAL] = "negative_binomial",
                                        [WF_DRAW_GEOMETRIC] = "geometric",
                                        NULL};
    wf_key key = as_key(arg[0]);
    wf_distribution distribution = as_choice(arg[1], "distribution", names);
    wf_list parameters = as_list(arg[2], as_operand);
    wf_shape shape = as_shape(arg[3]);
    wf_dtype dtype = as_dtype(arg[4], WF_NO_DTYPE);
    wf_array result = WITHOUT_GIL(wf_random_draw(key, distribution, parameters, dtype, shape));
    list_free(parameters);
    return result;
}

static wf_array multinomial(PyObject *const *arg) {
    wf_key key = as_key(arg[0]);
    wf_array trials = as_operand(arg[1]), chances = as_array(arg[2]);
    wf_shape shape = as_shape(arg[3]);
    return WITHOUT_GIL(wf_random_multinomial(key, trials, chances, shape));
}

const struct function random_functions[] = {
    {DOC("_uniform(key, shape, dtype=None, *, device=None)", "In [0, 1); float32 by default."),
     .create = uniform},
    {DOC("_normal(key, shape, dtype=None, *, device=None)",
         "With mean 0 and variance 1; float32 by default."),
     .create = normal},
    {DOC("_integers(key, low, high, shape, dtype=None, *, device=None)",
         "In [low, high); int64 by default."),
     .create = integers},
    {DOC("_permutation(key, count, /)", "A random order."), .create = permutation},
    {DOC("_choice(key, weights, replace, shape, /)", "Positions, drawn by weight."),
     .create = choice},
    {DOC("_draw(key, distribution, parameters, shape, dtype, /)", "Variates."), .create = draw},
    {DOC("_multinomial(key, trials, chances, shape, /)", "Counts."), .create = multinomial},
    {0},
};
