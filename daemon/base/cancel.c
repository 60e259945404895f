#include "base/cancel.h"

#include <stddef.h>

void cancel_fire(Cancel *cancel, const char *reason) {
    const char *none = NULL;
    atomic_compare_exchange_strong(&cancel->reason, &none, reason);
}

Status *cancel_check(const Cancel *cancel) {
    for (; cancel; cancel = cancel->parent) {
        const char *reason = atomic_load_explicit(&cancel->reason, memory_order_relaxed);
        if (reason)
            return status_new(CODE_CANCELLED, "%s", reason);
        if (cancel->deadline && monotonic_ns() >= cancel->deadline)
            return status_new(CODE_DEADLINE_EXCEEDED, "the deadline has passed");
        if (cancel->other_parent)
            TRY(cancel_check(cancel->other_parent));
    }
    return NULL;
}
