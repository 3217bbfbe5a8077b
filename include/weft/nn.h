// The layers of neural networks. Activations are in elementwise.h.
//
// Integers become floats, as for wf_exp. 16-bit floats are computed in float32 and rounded once.
#ifndef WEFT_NN_H
#define WEFT_NN_H

#include <weft/array.h>

WF_BEGIN_DECLARATIONS

WF_API wf_array wf_softmax(wf_array x, int axis);
WF_API wf_array wf_log_softmax(wf_array x, int axis);

// Along the last axis: (x - mean) / sqrt(variance + epsilon) * gain + bias, and
// x / sqrt(mean(x^2) + epsilon) * gain. `gain` and `bias` broadcast, and may be wf_none().
WF_API wf_array wf_layer_norm(wf_array x, wf_array gain, wf_array bias, double epsilon);
WF_API wf_array wf_rms_norm(wf_array x, wf_array gain, double epsilon);

// silu(gate) * value
WF_API wf_array wf_gated_silu(wf_array gate, wf_array value);

typedef enum wf_rotary_pairs {
    WF_ROTARY_ADJACENT,   // pair i is elements 2 i and 2 i + 1
    WF_ROTARY_HALF_SPLIT, // pair i is elements i and i + width / 2
} wf_rotary_pairs;

// Turns pair i of the last axis by the angle position * base^(-2 i / width). `positions` holds
// integers that broadcast to the other axes; a host number is the first of consecutive positions
// along the last axis but one. Far positions are as accurate as near ones.
WF_API wf_array wf_rotary(wf_array x, wf_array positions, double base, wf_rotary_pairs pairs);

// A zeroed struct gives the defaults.
typedef struct wf_attention_options {
    // Each query sees only the keys up to its own place, the last query being at the last key.
    bool causal;
    // Broadcasts to [..., heads, queries, keys]. A bool is true where a query may see a key; a
    // float is added to the score. A query that sees no key gives zeros.
    wf_array mask;
    // Multiplies the scores. 0 stands for 1 / sqrt(width).
    double scale;
} wf_attention_options;

// softmax(query key^T * scale) value, without storing the scores. `options` may be NULL.
//
//     query   [..., heads, queries, width]        the axes before `queries` may be left out
//     key     [..., key_heads, keys, width]       key_heads divides heads, and neighbouring heads
//     value   [..., key_heads, keys, value_width] share one
//     result  [..., heads, queries, value_width]
WF_API wf_array wf_attention(wf_array query, wf_array key, wf_array value,
                             const wf_attention_options *options);

// Writes `key` and `value` into `cache` from `position` on, and attends to all that the cache holds
// up to their end. The cache is [2, ..., key_heads, capacity, width], keys first, and gives the
// dtype. Its handle is rebound as by wf_set_slice: in place, and not at all if the call fails.
WF_API wf_array wf_cached_attention(wf_array query, wf_array key, wf_array value, wf_array cache,
                                    int64_t position, const wf_attention_options *options);

// ---- Convolution and pooling ----
//
// `x` is [batch, channels, 1 to 3 spatial axes], or with `channels_last` [batch, ..., channels].

// A zeroed struct, or NULL, gives the defaults. A wf_shape here has a number for each spatial axis,
// or one for all of them.
typedef struct wf_window_options {
    wf_shape stride;        // 1; for a pool, the window's size
    wf_shape padding;       // 0
    wf_shape padding_after; // `padding`, which otherwise goes on both sides
    wf_shape dilation;      // 1
    // In place of a padding: what gives size / stride results, rounded up, or size * stride from a
    // transposed convolution. An odd element of it goes after.
    bool same;
    bool channels_last;

    int64_t groups;          // of a convolution's channels; 0 stands for 1
    wf_shape output_padding; // further results at the end of a transposed convolution's axes
    bool rounds_up;          // a pool's last window may pass the end (PyTorch's ceil_mode)
    bool skips_padding;      // an average is over the array's own elements alone
} wf_window_options;

// Sums of windows times `weight`, which is not flipped. Dtypes are promoted as by wf_matmul and
// wf_add. `bias` has an element for each output channel, or is wf_none().
//
//     weight   [outputs, channels / groups, window...]
//              [outputs, window..., channels / groups]   with channels_last
WF_API wf_array wf_conv(wf_array x, wf_array weight, wf_array bias,
                        const wf_window_options *options);

// The transpose of that: each element adds its multiples of `weight` to a window of the result, and
// the padding is cut off. `weight` is as for the convolution that this transposes.
WF_API wf_array wf_conv_transpose(wf_array x, wf_array weight, wf_array bias,
                                  const wf_window_options *options);

// The largest element of each window, in the dtype of `x`; and their mean, with zeros as padding.
WF_API wf_array wf_max_pool(wf_array x, wf_shape window, const wf_window_options *options);
WF_API wf_array wf_avg_pool(wf_array x, wf_shape window, const wf_window_options *options);

WF_END_DECLARATIONS

#define wf_layer_norm(x, gain, bias, epsilon) \
    wf_layer_norm(x, WF_OPERAND(gain), WF_OPERAND(bias), epsilon)
#define wf_rms_norm(x, gain, epsilon) wf_rms_norm(x, WF_OPERAND(gain), epsilon)
#define wf_rotary(x, positions, base, pairs) wf_rotary(x, WF_OPERAND(positions), base, pairs)

#endif
