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
    PyObject *integer = PyErr_Occurred() ? NULL : PyNumber_Index(object);
    PyObject *bound = integer ? PyObject_CallMethod(integer, "__sub__", "l", less) : NULL;
    wf_array number = bound ? as_operand(bound) : wf_none();
    Py_XDECREF(bound);
    Py_XDECREF(integer);
    return number;
}

static wf_array integers(PyObject *const *arg) {
    return wf_random_between(as_key(arg[0]), as_bound(arg[1], 0), as_bound(arg[2], 1),
                             as_dtype(arg[4], WF_INT64), as_shape(arg[3]));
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

static wf_array gamma_variates(PyObject *const *arg) {
    return wf_random_gamma(as_key(arg[0]), as_operand(arg[1]), as_dtype(arg[3], WF_NO_DTYPE),
                           as_shape(arg[2]));
}

static wf_array poisson(PyObject *const *arg) {
    return wf_random_poisson(as_key(arg[0]), as_operand(arg[1]), as_shape(arg[2]));
}

static wf_array binomial(PyObject *const *arg) {
    return wf_random_binomial(as_key(arg[0]), as_operand(arg[1]), as_operand(arg[2]),
                              as_shape(arg[3]));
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
    {DOC("_gamma(key, alpha, shape, dtype, /)", "Gamma variates."), .create = gamma_variates},
    {DOC("_poisson(key, lam, shape, /)", "Poisson counts."), .create = poisson},
    {DOC("_binomial(key, trials, p, shape, /)", "Binomial counts."), .create = binomial},
    {0},
};
