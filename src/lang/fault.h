// What a failed launch leaves in its words, for the printer and for lang_describe_fault.
#ifndef WEFT_LANG_FAULT_H
#define WEFT_LANG_FAULT_H

#include "lang/lang.h"

// In a message, these stand for a long, which takes two words, and for a name's number.
#define FAULT_NUMBER "{}"
#define FAULT_NAME "{name}"

// Sites are numbered from 1.
enum {
    FAULT_LAST_SITE, // the highest that any thread ended with
    FAULT_CLAIM,     // set by the one thread that writes the rest
    FAULT_OWN_SITE,
    FAULT_FIRST_VALUE,
    FAULT_VALUE_WORDS = LANG_FAULT_WORDS - FAULT_FIRST_VALUE,
};

// Moves to the next placeholder and gives its words, or 0 at the text's end.
int lang_find_placeholder(const char **text);

#endif
