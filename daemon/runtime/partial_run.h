// A partial run: one run whose feeds arrive, and whose fetches leave, over several calls.
#pragma once

#include "base/map.h"
#include "runtime/session.h"

// A session's unfinished partial runs, by their numbers. Any thread may call. All zeros is none.
typedef struct PartialRuns {
    Map by_number;
} PartialRuns;

void partial_runs_done(PartialRuns *runs);

// `whole` has every feed, fetch and target of the run, and no values.
Status *partial_run_begin(PartialRuns *runs, uint64_t number, Session *session,
                          const RunRequest *whole);

// As session_run, for some of those feeds and fetches, each of which comes once. The part's targets
// are ignored: each of the run's is run as soon as it can be. The run ends with its last feed and
// fetch, or with an error other than a wrong choice of them.
Status *partial_run_continue(PartialRuns *runs, uint64_t number, const RunRequest *part, Host *host,
                             Tensor *ret_outputs);
