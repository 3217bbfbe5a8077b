// Finds out what a driver's arithmetic does, so that the prelude can make up for it.
#ifndef WEFT_DEVICE_PROBE_H
#define WEFT_DEVICE_PROBE_H

#include "base/error.h"

#include <weft/device.h>

// Sets the flaws of the device's target. The device is ready to launch, with an empty heap.
wf_status probe_arithmetic(wf_device *device);

// Names one of the flaws found. NULL past the last.
const char *probe_flaw_name(const wf_device *device, size_t index);

#endif
