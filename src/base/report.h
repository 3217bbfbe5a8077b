// Where an error leaves the library: wf_last_error() and the user's callback.
#ifndef WEFT_BASE_REPORT_H
#define WEFT_BASE_REPORT_H

#include "base/error.h"

// Ends a public function that returns a status: `return report(open_device(...));`. A failure's
// recorded message becomes wf_last_error() and goes to the callback, so hold no lock.
wf_status report(wf_status status);

// The two halves of that, for an error that arises in one call and is returned by another.
void report_to_callback(void);
void report_as_last_error(void);

#endif
