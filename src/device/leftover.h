// What the host is done with, and queued work may still use. Freeing it waits for no one: it is
// disposed of later, once its ticket has finished.
#ifndef WEFT_DEVICE_LEFTOVER_H
#define WEFT_DEVICE_LEFTOVER_H

#include <weft/types.h>

// A member of the record that it stands for, so that leaving one behind cannot fail.
struct leftover {
    // Called with the device's lock held, which it may drop for a while.
    void (*dispose)(wf_device *device, struct leftover *leftover);
    uint64_t heap_bytes;           // that the driver gets back
    bool is_urgent;                // another runtime waits for it
    uint64_t ticket, fault_serial; // when it was left
    struct leftover *next;
};

#define LEFTOVER_OWNER(type, pointer) ((type *)((char *)(pointer)-offsetof(type, leftover)))

#endif
