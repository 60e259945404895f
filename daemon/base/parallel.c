#include "base/parallel.h"

#include <math.h>
#include <omp.h>
#include <stdalign.h>

#include "base/crew.h"
#include "base/util.h"

enum {
    // Starting and joining a spinning team takes 1 to 2 µs: about this many simple operations.
    COST_PER_THREAD = 16 * 1024,
    MAX_CHUNK_COST = 1 << 23, // 2 to 10 ms
    CHUNKS_PER_SHARE = 4, // products on two threads gain about a tenth over 1, and no more from 8
    MAX_SHARES = 64,
};

static _Thread_local struct {
    int threads;
    int index;
    bool shares_loop;
} self = {.threads = 1};

int parallel_threads(void) {
    return self.shares_loop ? 1 : self.threads;
}

int parallel_thread_index(void) {
    return self.index;
}

void parallel_set_threads(int threads) {
    if (self.shares_loop)
        return;
    crew_dismiss();
    self.threads = threads;
    omp_set_num_threads(threads);
}

void parallel_hand_to_openmp(void) {
    parallel_set_threads(self.threads);
}

// A thread starts on its own share, whose data the previous loop has likely left in its cache. Then
// it takes chunks from the shares of slower threads.
typedef struct Share {
    alignas(64) _Atomic int64_t next;
    int64_t end;
} Share;

typedef struct Loop {
    const Cancel *cancel;
    ParallelBody *body;
    void *context;
    int64_t chunk;
    int64_t least; // to which chunks shrink near a share's end, so that all threads end together
    int share_count;
    Share *shares;
    _Atomic(Status *) failure;
} Loop;

static Status *take_chunks(Loop *loop, int thread) {
    for (int i = 0; i < loop->share_count; i++) {
        Share *share = &loop->shares[(thread + i) % loop->share_count];
        while (share->next < share->end) {
            TRY(cancel_check(loop->cancel));
            int64_t length = min64(loop->chunk, max64((share->end - share->next) / 2, loop->least));
            int64_t begin = atomic_fetch_add(&share->next, length);
            if (begin < share->end)
                loop->body(loop->context, begin, min64(begin + length, share->end));
        }
    }
    return NULL;
}

static void take_part(void *context, int member) {
    Loop *loop = context;
    self.index = member;
    self.shares_loop = true;
    Status *status = take_chunks(loop, member);
    self.shares_loop = false;
    if (status)
        status_free(atomic_exchange(&loop->failure, status));
}

static Status *share_out(Loop *loop, int64_t count) {
    Share shares[MAX_SHARES];
    int64_t length = (count - 1) / loop->share_count + 1;
    for (int i = 0; i < loop->share_count; i++) {
        atomic_init(&shares[i].next, i * length);
        shares[i].end = min64((i + 1) * length, count);
    }
    loop->shares = shares;
    if (loop->share_count == 1)
        return take_chunks(loop, 0);
    crew_run(loop->share_count < MAX_SHARES ? loop->share_count : self.threads, take_part, loop);
    return loop->failure;
}

Status *parallel_for_cancellable(const Cancel *cancel, int64_t count, double item_cost,
                                 ParallelBody *body, void *context) {
    double cost = (double)count * item_cost;
    double worth = cost / COST_PER_THREAD;
    int64_t shares = worth < 2 ? 1 : min64(min64(count, MAX_SHARES), parallel_threads());
    if (shares > 1 && (double)shares > worth)
        shares = (int64_t)worth;
    bool is_long = cancel && cost > MAX_CHUNK_COST;
    if (shares == 1 && !is_long) {
        if (count > 0)
            body(context, 0, count);
        return NULL;
    }
    int64_t chunks_each = 1;
    if (shares > 1)
        chunks_each = (int64_t)fmin(worth / (double)shares, CHUNKS_PER_SHARE);
    int64_t chunk = (count - 1) / (shares * chunks_each) + 1;
    if (is_long)
        chunk = min64(chunk, (int64_t)(MAX_CHUNK_COST / item_cost) + 1);
    int64_t least = shares > 1 ? (int64_t)(COST_PER_THREAD / item_cost) + 1 : chunk;
    return share_out(&(Loop){is_long ? cancel : NULL, body, context, chunk, least, (int)shares},
                     count);
}

void parallel_for(int64_t count, int64_t item_cost, ParallelBody *body, void *context) {
    parallel_for_cancellable(NULL, count, (double)item_cost, body, context);
}
