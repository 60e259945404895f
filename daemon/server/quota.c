// Buffers and shared memory are charged as they come. Graphs, plans, messages and oneDNN's code are
// too many and too small for that, so while there is a limit the heap is weighed now and then.
#include "server/quota.h"

#include <malloc.h>

#include "base/memory_limit.h"
#include "base/util.h"
#include "server/loop.h"
#include "server/settings.h"

enum {
    WEIGHING_INTERVAL_MS = 250
};

static uv_timer_t weighing;

// A buffer that comes or goes meanwhile would pass for overhead, but hardly twice in a row.
static void weigh_heap(uv_timer_t *timer) {
    (void)timer;
    static int64_t last;
    struct mallinfo2 heap = mallinfo2();
    int64_t in_buffers = (int64_t)memory_charged_in_heap();
    int64_t overhead = max64((int64_t)(heap.uordblks + heap.hblkhd) - in_buffers, 0);
    memory_set_overhead((size_t)min64(overhead, last));
    last = overhead;
}

void quota_apply_settings(void) {
    bool limited = settings.user_memory != UNLIMITED;
    memory_set_limit(settings.user_memory);
    loop_repeat(&weighing, weigh_heap, limited ? WEIGHING_INTERVAL_MS : 0);
    if (!limited)
        memory_set_overhead(0);
}
