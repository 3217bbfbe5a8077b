// How WGSL computes each operation and cast.
//
// Drivers reassociate and contract float arithmetic and assume that nothing is NaN. Against that,
// each function starts with values that come from a launch argument, so the driver cannot know
// them: `zero`, `one`, `minus_zero` and `never`. Adding `zero` to a result's bits hides where it
// came from (two exclusive ors would cancel). Where fma is never split, it does the same for free.
//
// Narrow integers are held extended to 32 bits, and 16-bit floats as their bits. Without support
// for them, 64-bit values are held as two words, the low one first.
#include "lang/printer.h"

#define HIDE32(value) "bitcast<f32>(bitcast<u32>(" value ") + zero)"
#define HIDE64(value) "bitcast<f64>(bitcast<u64>(" value ") + u64(zero))"
#define SIGN64 "(0x8000000000000000lu + u64(zero))"
#define IS_NAN32(value) "((bitcast<u32>(" value ") << 1u) > 0xff000000u)"
#define IS_NAN64(value) "((bitcast<u64>(" value ") << 1u) > 0xffe0000000000000lu)"

// clang-format off
#define FLOAT_RULES(dtypes, HIDE, IS_NAN, ONE, MINUS_ZERO)                                       \
    {OPERATION_LESS, dtypes, BY_BITS, "@_exact_less($0, $1)"},                                   \
    {OPERATION_AT_MOST, dtypes, BY_BITS, "@_exact_at_most($0, $1)"},                             \
    {OPERATION_EQUAL, dtypes, BY_BITS, "@_exact_equal($0, $1)"},                                 \
    {OPERATION_NOT_EQUAL, dtypes, BY_BITS, "(!@_exact_equal($0, $1))"},                          \
    {OPERATION_MIN, dtypes, BY_BITS, "@_exact_min($0, $1)"},                                     \
    {OPERATION_MAX, dtypes, BY_BITS, "@_exact_max($0, $1)"},                                     \
    {OPERATION_FMA, dtypes, FEIGNS_FLAWS, HIDE(HIDE("$0 * $1") " + $2")},                        \
    {OPERATION_LESS, dtypes, FEIGNS_FLAWS, "(($1 <= $0) == never)"},                             \
    {OPERATION_DIVIDE, dtypes, ALWAYS, HIDE("@divide($0, " HIDE("$1") ")")},                     \
    {OPERATION_ADD, dtypes, ON_NVIDIA, "fma($0, " ONE ", $1)"},                                  \
    {OPERATION_SUBTRACT, dtypes, ON_NVIDIA, "fma(-$1, " ONE ", $0)"},                            \
    {OPERATION_MULTIPLY, dtypes, ON_NVIDIA, "fma($0, $1, " MINUS_ZERO ")"},                      \
    {OPERATION_FMA, dtypes, ON_NVIDIA, "fma($0, $1, $2)"},                                       \
    {OPERATION_NEGATE, dtypes, ON_NVIDIA, "(-$0)"},                                              \
    {OPERATION_ADD, dtypes, ALWAYS, HIDE("$0 + $1")},                                            \
    {OPERATION_SUBTRACT, dtypes, ALWAYS, HIDE("$0 - " HIDE("$1"))},                              \
    {OPERATION_MULTIPLY, dtypes, ALWAYS, HIDE("$0 * $1")},                                       \
    {OPERATION_FMA, dtypes, ALWAYS, HIDE("fma($0, $1, $2)")},                                    \
    {OPERATION_NEGATE, dtypes, ALWAYS, HIDE("-$0")},                                             \
    {OPERATION_LESS, dtypes, ALWAYS, "(($0 < $1) != never)"},                                    \
    {OPERATION_AT_MOST, dtypes, ALWAYS, "(($0 <= " HIDE("$1") ") != never)"},                    \
    {OPERATION_EQUAL, dtypes, ALWAYS, "(($0 == " HIDE("$1") ") != never)"},                      \
    {OPERATION_NOT_EQUAL, dtypes, ALWAYS, "(($0 == " HIDE("$1") ") == never)"},                  \
    {OPERATION_MIN, dtypes, ALWAYS, "select($1, $0, (($0 < $1) != never) | " IS_NAN("$0") ")"},  \
    {OPERATION_MAX, dtypes, ALWAYS, "select($1, $0, (($1 < $0) != never) | " IS_NAN("$0") ")"},  \
    {OPERATION_ABS, dtypes, ALWAYS, "abs($0)"},                                                  \
    {OPERATION_IS_NAN, dtypes, ALWAYS, IS_NAN("$0")}
// clang-format on

const struct operation_rule wgsl_operations[] = {
    {OPERATION_SELECT, ANY, ALWAYS, "select($1, $0, $2)"},
    {OPERATION_ABS, FLOATS, BY_BITS, "bitcast<f32>(bitcast<u32>($0) & (0x7fffffffu + zero))"},
    {OPERATION_NEGATE, FLOATS, BY_BITS, "bitcast<f32>(bitcast<u32>($0) ^ (0x80000000u + zero))"},
    {OPERATION_ABS, DOUBLES, BY_BITS, "bitcast<f64>(bitcast<u64>($0) & ~" SIGN64 ")"},
    {OPERATION_NEGATE, DOUBLES, BY_BITS, "bitcast<f64>(bitcast<u64>($0) ^ " SIGN64 ")"},
    {OPERATION_MAX, FLOATS, BY_BITS | LAST_IS_FIXED, "@_bounded_below($0, $1)"},
    {OPERATION_MAX, FLOATS, BY_BITS | FIRST_IS_FIXED, "@_bounded_below($1, $0)"},
    {OPERATION_MIN, FLOATS, BY_BITS | LAST_IS_FIXED, "@_bounded_above($0, $1)"},
    {OPERATION_MIN, FLOATS, BY_BITS | FIRST_IS_FIXED, "@_bounded_above($1, $0)"},
    // The correction hides the result already. In plain sight, x / x would become 1.
    {OPERATION_DIVIDE, FLOATS, ON_NVIDIA | CORRECTS_QUOTIENTS, "@divide($0, " HIDE32("$1") ")"},
    FLOAT_RULES(FLOATS, HIDE32, IS_NAN32, "one", "minus_zero"),
    FLOAT_RULES(DOUBLES, HIDE64, IS_NAN64, "f64(one)", "f64(minus_zero)"),

    {OPERATION_ADD, WIDE, LACKS_INT64, "@_pair_add($0, $1)"},
    {OPERATION_SUBTRACT, WIDE, LACKS_INT64, "@_pair_subtract($0, $1)"},
    {OPERATION_NEGATE, WIDE, LACKS_INT64, "@_pair_subtract(vec2<u32>(), $0)"},
    {OPERATION_MULTIPLY, WIDE, LACKS_INT64, "@_pair_multiply($0, $1)"},
    {OPERATION_DIVIDE, WIDE, LACKS_INT64, "@_long_quotient($0, $1)"},
    {OPERATION_REMAINDER, WIDE, LACKS_INT64, "@_long_remainder($0, $1)"},
    {OPERATION_SHIFT_LEFT, WIDE, LACKS_INT64, "@_pair_shift_left($0, $1)"},
    {OPERATION_SHIFT_RIGHT, ULONGS, LACKS_INT64, "@_pair_shift_right($0, $1, 0u)"},
    {OPERATION_SHIFT_RIGHT, LONGS, LACKS_INT64, "@_pair_shift_right($0, $1, 0u - ($0.y >> 31u))"},
    {OPERATION_LESS, ULONGS, LACKS_INT64, "@_pair_less($0, $1, 0u)"},
    {OPERATION_LESS, LONGS, LACKS_INT64, "@_pair_less($0, $1, 0x80000000u)"},
    {OPERATION_AT_MOST, ULONGS, LACKS_INT64, "(!@_pair_less($1, $0, 0u))"},
    {OPERATION_AT_MOST, LONGS, LACKS_INT64, "(!@_pair_less($1, $0, 0x80000000u))"},
    {OPERATION_EQUAL, WIDE, LACKS_INT64, "all($0 == $1)"},
    {OPERATION_NOT_EQUAL, WIDE, LACKS_INT64, "any($0 != $1)"},
    {OPERATION_MIN, WIDE, LACKS_INT64, "@_smaller($0, $1)"},
    {OPERATION_MAX, WIDE, LACKS_INT64, "@_larger($0, $1)"},

    // NVIDIA's compiler loses the device on a widened product that is compared with 2^32.
    {OPERATION_MULTIPLY, WIDE, ON_NVIDIA, "($0 * $1 + $T(zero))"},

    // WGSL's x / 0 is x, and some drivers get a signed % wrong.
    {OPERATION_DIVIDE, ANY, SAFE_DIVISOR, "($0 / $1)"},
    {OPERATION_DIVIDE, ANY, ALWAYS, "select($0 / $1, $T(), $1 == $T())"},
    {OPERATION_REMAINDER, SIGNED, SAFE_DIVISOR, "($0 - $0 / $1 * $1)"},
    {OPERATION_REMAINDER, SIGNED, ALWAYS, "select($0 - $0 / $1 * $1, $T(), $1 == $T())"},
    {OPERATION_NEGATE, UINTS | ULONGS, ALWAYS, "($T() - $0)"},
    {OPERATION_MULTIPLY_HIGH, ANY, ALWAYS, "@_multiply_high($0, $1)"},
    {OPERATION_POPCOUNT, WORDS, ALWAYS, "i32(countOneBits($0))"},
    {OPERATION_LEADING_ZEROS, WORDS, ALWAYS, "i32(countLeadingZeros(u32($0)))"},
    {OPERATION_TRAILING_ZEROS, WORDS, ALWAYS, "i32(countTrailingZeros(u32($0)))"},
    {OPERATION_POPCOUNT, WIDE, ALWAYS, "@_long_popcount($0)"},
    {OPERATION_LEADING_ZEROS, WIDE, ALWAYS, "@_long_clz($0)"},
    {OPERATION_TRAILING_ZEROS, WIDE, ALWAYS, "@_long_ctz($0)"},
    {0},
};

enum {
    HELD_AS_INT = NARROW_SIGNED | INTS,
    HELD_AS_UINT = NARROW_UNSIGNED | UINTS,
    HELD_AS_WORD = HELD_AS_INT | HELD_AS_UINT,
};

const struct cast_rule wgsl_casts[] = {
    {HALVES, FLOATS, ON_NVIDIA, "unpack2x16float($0).x", 0},
    {FLOATS, HALVES, ON_NVIDIA, "(pack2x16float(vec2($0, 0.0f)) + zero)", 0},
    {HALVES, FLOATS, ALWAYS, "@_half_to_float($0)", 0},
    {FLOATS, HALVES, ALWAYS, "@_float_to_half($0)", 0},

    {HELD_AS_WORD, BOOLS, ALWAYS, "($0 != 0)", 0},
    {WIDE, BOOLS, LACKS_INT64, "any($0 != vec2<u32>())", 0},
    {WIDE, BOOLS, ALWAYS, "($0 != 0)", 0},
    {FLOATS, BOOLS, ALWAYS, "((bitcast<u32>($0) << 1u) != 0u)", 0},
    {DOUBLES, BOOLS, ALWAYS, "@_double_to_bool($0)", 0},
    {BOOLS, HELD_AS_WORD, ALWAYS, "$T($0)", 0},
    {BOOLS, ANY, ALWAYS, NULL, WF_UINT32},

    {HELD_AS_WORD, DTYPE_BIT(WF_INT8), ALWAYS, "(i32(u32($0) << 24u) >> 24u)", 0},
    {HELD_AS_WORD, DTYPE_BIT(WF_INT16), ALWAYS, "(i32(u32($0) << 16u) >> 16u)", 0},
    {HELD_AS_WORD, DTYPE_BIT(WF_UINT8), ALWAYS, "(u32($0) & 0xffu)", 0},
    {HELD_AS_WORD, DTYPE_BIT(WF_UINT16), ALWAYS, "(u32($0) & 0xffffu)", 0},
    {HELD_AS_WORD, WORDS, ALWAYS, "$T($0)", 0},
    {NARROW_SIGNED | NARROW_UNSIGNED, ANY, ALWAYS, NULL, WF_INT32},

    {INTS, WIDE, LACKS_INT64, "vec2<u32>(u32($0), u32($0 >> 31u))", 0},
    {UINTS, WIDE, LACKS_INT64, "vec2<u32>($0, 0u)", 0},
    {WIDE, WIDE, LACKS_INT64, "$0", 0},
    {WIDE, UINTS, LACKS_INT64, "$0.x", 0},
    {INTS, LONGS, ON_NVIDIA, "i64($0)", 0},
    // Mesa 22 narrows a comparison with a widened int, and gets it wrong for negative ones.
    {INTS, LONGS, ALWAYS, "(i64($0) | bitcast<i64>(u64(zero)))", 0},
    {INTS, ULONGS, ALWAYS, NULL, WF_INT64},
    {UINTS, ULONGS, ALWAYS, "u64($0)", 0},
    {UINTS, LONGS, ALWAYS, NULL, WF_UINT64},
    {WIDE, WIDE, ALWAYS, "bitcast<$T>($0)", 0},
    {ULONGS, UINTS, ALWAYS, "u32($0)", 0},
    {LONGS, UINTS, ALWAYS, NULL, WF_UINT64},
    {WIDE, HELD_AS_WORD, ALWAYS, NULL, WF_UINT32},

    {REALS, INTS, ALWAYS, "@_to_int($0)", 0},
    {REALS, UINTS, ALWAYS, "@_to_uint($0)", 0},
    {REALS, LONGS, ALWAYS, "@_to_long($0)", 0},
    {REALS, ULONGS, ALWAYS, "@_to_ulong($0)", 0},
    {WIDE, FLOATS, LACKS_INT64, "@_integer_to_float($0)", 0},
    {WORDS | WIDE, DOUBLES, LACKS_FLOAT64, "@_integer_to_double($0)", 0},
    {FLOATS, DOUBLES, LACKS_FLOAT64, "@_float_to_double($0)", 0},
    {DOUBLES, FLOATS, LACKS_FLOAT64, "@_double_to_float($0)", 0},
    {FLOATS, DOUBLES, FLUSHES_FLOATS, HIDE64("@_exact_widen($0)"), 0},
    {DOUBLES, FLOATS, FLUSHES_FLOATS, HIDE32("@_exact_narrow($0)"), 0},
    {UINTS, FLOATS, ON_NVIDIA, HIDE32("f32($0)"), 0},
    // SwiftShader's own conversion rounds twice.
    {UINTS, FLOATS, ALWAYS, HIDE32("f32($0 >> 16u) * 65536.0f + f32($0 & 0xffffu)"), 0},
    {ANY, FLOATS, ALWAYS, HIDE32("f32($0)"), 0},
    {ANY, DOUBLES, ALWAYS, HIDE64("f64($0)"), 0},
    {0},
};

const struct cast_rule wgsl_bitcasts[] = {
    {DOUBLES | ULONGS, ANY, LACKS_FLOAT64, "$0", 0},
    {ANY, ANY, ALWAYS, "bitcast<$T>($0)", 0},
    {0},
};
