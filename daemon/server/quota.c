// Buffers and shared memory are charged as they come. Graphs, plans, messages and oneDNN's code are
// too many and too small for that, so while there is a limit the heap is weighed now and then.
// Frames that are still coming have an allowance apart, or a client that stalled in a large one
// would have every other client's runs refused.
#include "server/quota.h"

#include <malloc.h>

#include "base/arena.h"
#include "base/memory_limit.h"
#include "base/util.h"
#include "proto/frame.h"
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
    int64_t accounted = (int64_t)(memory_charged_in_heap() + frame_allowance_used());
    size_t in_use = heap.uordblks + heap.hblkhd + arenas_mapped_size();
    int64_t overhead = max64((int64_t)in_use - accounted, 0);
    memory_set_overhead((size_t)min64(overhead, last));
    last = overhead;
}

void quota_apply_settings(void) {
    bool limited = settings.user_memory != UNLIMITED;
    memory_set_limit(settings.user_memory);
    // A request that is too large is still received whole, so that its connection survives it.
    frame_set_allowance(settings.user_memory > FRAME_MAX_SIZE ? settings.user_memory
                                                              : FRAME_MAX_SIZE);
    loop_repeat(&weighing, weigh_heap, limited ? WEIGHING_INTERVAL_MS : 0);
    if (!limited)
        memory_set_overhead(0);
}
