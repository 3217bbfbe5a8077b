// The layers of neural networks.
#include "binding.h"

static wf_array leaky_relu(PyObject *const *arg) {
    wf_array x = as_array(arg[0]);
    return wf_leaky_relu(x, as_operand_like(arg[1], x));
}

static wf_array layer_norm(PyObject *const *arg) {
    return wf_layer_norm(as_array(arg[0]), as_optional(arg[1]), as_optional(arg[2]),
                         as_double(arg[3]));
}

static wf_array rms_norm(PyObject *const *arg) {
    return wf_rms_norm(as_array(arg[0]), as_optional(arg[1]), as_double(arg[2]));
}

static wf_array gated_silu(PyObject *const *arg) {
    return wf_gated_silu(as_array(arg[0]), as_array(arg[1]));
}

static wf_array rotary(PyObject *const *arg) {
    static const char *const pairs[] = {
        [WF_ROTARY_ADJACENT] = "adjacent", [WF_ROTARY_HALF_SPLIT] = "half_split", NULL};
    return wf_rotary(as_array(arg[0]), as_operand(arg[1]), as_double(arg[2]),
                     as_choice(arg[3], "pairs", pairs));
}

// From (causal, mask, scale).
static wf_attention_options attention_options(PyObject *const *arg) {
    wf_attention_options options = {.causal = as_flag(arg[0]), .mask = as_optional(arg[1])};
    if (arg[2] == Py_None) return options;
    options.scale = as_double(arg[2]);
    if (options.scale == 0 && !PyErr_Occurred())
        PyErr_SetString(PyExc_ValueError, "scale cannot be 0; None gives 1 / sqrt(width)");
    return options;
}

static wf_array attention(PyObject *const *arg) {
    wf_attention_options options = attention_options(arg + 3);
    return wf_attention(as_array(arg[0]), as_array(arg[1]), as_array(arg[2]), &options);
}

static wf_array cached_attention(PyObject *const *arg) {
    wf_array query = as_array(arg[0]), key = as_array(arg[1]), value = as_array(arg[2]);
    int64_t position = as_int64(arg[4]);
    wf_attention_options options = attention_options(arg + 5);
    Array *cache = (Array *)arg[3];
    if (!PyErr_Occurred() && !is_array(arg[3]))
        PyErr_SetString(PyExc_TypeError, "the cache is written to, so it must be a weft.Array");
    if (PyErr_Occurred() || !array_check_writable(cache)) return wf_none();
    wf_array updated = cache->base ? wf_copy(array_value(cache)) : cache->value;
    wf_array result = wf_cached_attention(query, key, value, updated, position, &options);
    if (wf_failed(result))
        wf_take_error();
    else if (cache->base)
        array_assigned(wf_set_strided(cache->base->value, updated, cache->region));
    return result;
}

// A padding is a name, or for each axis a number or a pair of them.
static void read_padding(PyObject *padding, wf_window_options *options) {
    static const char *const names[] = {"valid", "same", NULL};
    if (PyErr_Occurred()) return;
    if (PyUnicode_Check(padding)) {
        options->same = as_choice(padding, "padding", names) == 1;
        return;
    }
    bool is_listed = PyTuple_Check(padding) || PyList_Check(padding);
    if (!is_listed || PySequence_Size(padding) > WF_MAX_RANK) {
        options->padding = as_shape(padding);
        return;
    }
    for (int axis = 0; axis < PySequence_Size(padding) && !PyErr_Occurred(); axis++) {
        PyObject *item = PySequence_GetItem(padding, axis);
        wf_shape sides = as_shape(item);
        Py_XDECREF(item);
        if (sides.rank != 1 && sides.rank != 2 && !PyErr_Occurred())
            PyErr_SetString(PyExc_ValueError, "the padding of an axis is a number or a pair");
        options->padding.dims[options->padding.rank++] = sides.dims[0];
        options->padding_after.dims[options->padding_after.rank++] = sides.dims[sides.rank == 2];
    }
}

// From (stride, padding, dilation, channels_last).
static wf_window_options window_options(PyObject *const *arg) {
    wf_window_options options = {.dilation = as_shape(arg[2]), .channels_last = as_flag(arg[3])};
    if (arg[0] != Py_None) options.stride = as_shape(arg[0]);
    read_padding(arg[1], &options);
    return options;
}

// From (x, weight, bias, those four, groups).
static wf_array convolve(PyObject *const *arg, wf_shape output_padding,
                         __typeof__(wf_conv) *function) {
    wf_window_options options = window_options(arg + 3);
    options.output_padding = output_padding;
    options.groups = as_int64(arg[7]);
    if (options.groups == 0 && !PyErr_Occurred())
        PyErr_SetString(PyExc_ValueError, "groups cannot be 0");
    wf_array x = as_array(arg[0]), weight = as_array(arg[1]);
    return function(x, weight, arg[2] == Py_None ? wf_none() : as_array(arg[2]), &options);
}

static wf_array conv(PyObject *const *arg) {
    return convolve(arg, WF_SHAPE(), wf_conv);
}

static wf_array conv_transpose(PyObject *const *arg) {
    return convolve(arg, as_shape(arg[8]), wf_conv_transpose);
}

static wf_array max_pool(PyObject *const *arg) {
    wf_window_options options = window_options(arg + 2);
    options.rounds_up = as_flag(arg[6]);
    return wf_max_pool(as_array(arg[0]), as_shape(arg[1]), &options);
}

static wf_array avg_pool(PyObject *const *arg) {
    wf_window_options options = window_options(arg + 2);
    options.rounds_up = as_flag(arg[6]);
    options.skips_padding = !as_flag(arg[7]);
    return wf_avg_pool(as_array(arg[0]), as_shape(arg[1]), &options);
}

const struct function model_functions[] = {
    {DOC("leaky_relu(x, /, slope=0.01)", "Elementwise, x above zero, else slope * x."),
     .compute = leaky_relu},
    {DOC("softmax(x, /, axis=-1)", "exp(x) over its sum along the axis."), .along = wf_softmax},
    {DOC("log_softmax(x, /, axis=-1)", "The logarithm of softmax."), .along = wf_log_softmax},
    {DOC("layer_norm(x, /, gain=None, bias=None, *, epsilon=1e-05)",
         "(x - mean) / sqrt(variance + epsilon) * gain + bias, along the last axis."),
     .create = layer_norm},
    {DOC("rms_norm(x, /, gain=None, *, epsilon=1e-05)",
         "x / sqrt(mean(x * x) + epsilon) * gain, along the last axis."),
     .create = rms_norm},
    {DOC("gated_silu(gate, value, /)", "silu(gate) * value."), .compute = gated_silu},
    {DOC("rotary(x, /, positions=0, *, base=10000.0, pairs='adjacent')",
         "Rotary embedding of the last axis. A number is the first of consecutive positions."),
     .create = rotary},
    {DOC("attention(query, key, value, /, *, causal=False, mask=None, scale=None)",
         "softmax(query @ key.mT * scale) @ value over [..., heads, positions, width]."),
     .create = attention},
    {DOC("cached_attention(query, key, value, cache, position, /, *, causal=False, mask=None, "
         "scale=None)",
         "Write key and value into cache[0] and cache[1] from position on, and attend to the "
         "cache."),
     .create = cached_attention},
    {DOC("conv(x, weight, /, bias=None, *, stride=1, padding=0, dilation=1, channels_last=False, "
         "groups=1)",
         "Convolve [batch, channels, ...] with weights [outputs, channels / groups, ...], "
         "unflipped."),
     .create = conv},
    {DOC("conv_transpose(x, weight, /, bias=None, *, stride=1, padding=0, dilation=1, "
         "channels_last=False, groups=1, output_padding=0)",
         "The transpose of conv, with weights [channels, outputs / groups, ...]."),
     .create = conv_transpose},
    {DOC("max_pool(x, window, /, *, stride=None, padding=0, dilation=1, channels_last=False, "
         "ceil_mode=False)",
         "The largest element of each window over [batch, channels, ...]."),
     .create = max_pool},
    {DOC("avg_pool(x, window, /, *, stride=None, padding=0, dilation=1, channels_last=False, "
         "ceil_mode=False, count_include_pad=True)",
         "The mean of each window over [batch, channels, ...]."),
     .create = avg_pool},
    {0},
};
