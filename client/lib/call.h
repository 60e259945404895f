// One request, from writing it to reading its reply. A call lives on its thread's stack and holds
// no lock while it waits or serves an event, so serving one may make further calls.
#pragma once

#include "cancellation.h"
#include "loans.h"
#include "pending.h"
#include "proto/lane.h"

// Set `connection` and leave the rest zero.
typedef struct Call {
    Connection *connection;
    Lane *lane;                            // the way to go instead of the socket, if any
    TFE_CancellationManager *cancellation; // cancels the request, and is cancelled with it; or NULL
    uint64_t id;                           // of the next request; 0 for any
    bool takes_shapeless_ops;              // see Answer
    // Nobody has looked whether the daemon is there. Waiting on a lane settles that.
    bool is_unconfirmed;
    Tie tie;
    Loans loans; // given back when the reply comes
    Writer request;
    Frame frame;
    Response reply; // points into `frame`; set even if the daemon's answer is an error
} Call;

void call_done(Call *call);

// Sends `request`, which holds the `kind` of a Request, and serves events until the reply comes.
// `descriptor` is -1 for none, and stays the caller's.
bool call_perform(Call *call, int descriptor, TF_Status *status);

// The same with no thread waiting. Unless this fails, `pending` has been added and is the caller's.
bool call_start(Call *call, Pending *pending, TF_Status *status);
// When that is resumed. False if there was only an event, and it has been parked again. Otherwise
// it has been removed, and `status`, which is not NULL, is the call's.
bool call_resume(Call *call, Pending *pending, TF_Status *status);

// Writes the request from a nanopb struct first.
bool call_ask(Call *call, uint32_t tag, const pb_msgdesc_t *fields, const void *request,
              int descriptor, TF_Status *status);
// Decodes the reply, which must be of the kind `tag`.
bool call_read(Call *call, uint32_t tag, const pb_msgdesc_t *fields, void *ret, TF_Status *status);

// For a reply that breaks the protocol. False.
bool call_garbled(Call *call, TF_Status *status);
