#include "base/memory_limit.h"

#include <stdatomic.h>
#include <stdint.h>

#include "base/util.h"

enum {
    MAX_SAVED = 64 << 10
};

// Far more than any machine has, and little enough that sums cannot overflow.
#define NO_LIMIT (INT64_C(1) << 52)

static _Atomic int64_t charged, in_pages, overhead, limit = NO_LIMIT;
static _Thread_local int64_t saved;
static bool (*_Atomic reclaimer)(void);

void memory_settle(void) {
    atomic_fetch_add_explicit(&charged, saved, memory_order_relaxed);
    saved = 0;
}

static bool is_within_limit(void) {
    return charged + overhead <= limit;
}

static bool make_room(void) {
    for (bool (*reclaim)(void) = reclaimer; !is_within_limit() && reclaim && reclaim();)
        memory_settle();
    return is_within_limit();
}

static Status *refuse(size_t size) {
    return status_new(CODE_RESOURCE_EXHAUSTED,
                      "%zu bytes more, with %zu in use, would pass this user's limit of %zu "
                      "(the daemon's setting user_memory)",
                      size, memory_in_use(), (size_t)limit);
}

Status *memory_charge(size_t size) {
    if (size > NO_LIMIT)
        return refuse(size);
    saved += (int64_t)size;
    if (saved <= MAX_SAVED)
        return NULL;
    memory_settle();
    if ((int64_t)size <= limit && make_room())
        return NULL;
    charged -= (int64_t)size;
    return refuse(size);
}

void memory_refund(size_t size) {
    saved -= (int64_t)size;
    if (saved < -MAX_SAVED)
        memory_settle();
}

Status *memory_charge_pages(size_t size) {
    TRY(memory_charge(size));
    in_pages += (int64_t)size;
    return NULL;
}

void memory_refund_pages(size_t size) {
    in_pages -= (int64_t)size;
    memory_refund(size);
}

Status *memory_check(void) {
    if (make_room())
        return NULL;
    return status_new(CODE_RESOURCE_EXHAUSTED,
                      "%zu bytes are in use, which is past this user's limit of %zu "
                      "(the daemon's setting user_memory)",
                      memory_in_use(), (size_t)limit);
}

size_t memory_charged_in_heap(void) {
    return (size_t)max64(charged - in_pages, 0);
}

size_t memory_in_use(void) {
    return (size_t)max64(charged + overhead, 0);
}

void memory_set_limit(size_t size) {
    limit = size < NO_LIMIT ? (int64_t)size : NO_LIMIT;
}

void memory_set_reclaimer(bool (*reclaim)(void)) {
    reclaimer = reclaim;
}

void memory_set_overhead(size_t size) {
    overhead = (int64_t)size;
}
