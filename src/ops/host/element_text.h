// Elements as NumPy prints them: with the fewest digits that identify them, in columns.
#ifndef WEFT_OPS_ELEMENT_TEXT_H
#define WEFT_OPS_ELEMENT_TEXT_H

#include <weft/types.h>

// What all the elements of one array share, so that they line up.
struct element_style {
    wf_dtype dtype;
    bool is_scientific;
    int whole_width; // with the sign
    int fraction_width;
    int exponent_width;
};

struct element_text {
    char text[96];
};

struct element_style element_style_for(wf_dtype dtype, const void *elements, int64_t count,
                                       int rank);
struct element_text element_text(const struct element_style *style, const void *element);

// As a scalar prints, with all the digits that it needs.
struct element_text element_text_alone(wf_dtype dtype, const void *element);

#endif
