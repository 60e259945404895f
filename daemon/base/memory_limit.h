// This process's account of memory, and the limit on it, which is the setting user_memory.
//
// Buffers are charged as they are made. Each thread saves up its small changes, so that a run
// writes no shared counter; the account is therefore right to within 64 KiB for each thread.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/status.h"

// RESOURCE_EXHAUSTED, with nothing charged, if this would pass the limit.
Status *memory_charge(size_t size);
// On any thread, not only the one that was charged.
void memory_refund(size_t size);
// The same for memory that does not come from malloc.
Status *memory_charge_pages(size_t size);
void memory_refund_pages(size_t size);
// A thread that ends hands in what it has saved up.
void memory_settle(void);

// RESOURCE_EXHAUSTED if the limit has already been passed.
Status *memory_check(void);

size_t memory_charged_in_heap(void);
// All that is charged, and the overhead.
size_t memory_in_use(void);

// There is none at first.
void memory_set_limit(size_t size);
// Before anything is refused, `reclaim` is called on that thread, until there is room or it says
// that it had nothing to free.
void memory_set_reclaimer(bool (*reclaim)(void));
// What has been found to be in use without having been charged.
void memory_set_overhead(size_t size);
