// What the daemon asks of the client in the middle of a request.
#pragma once

#include <limits.h>

#include "connection.h"
#include "loans.h"

// Start with `descriptor` -1 and the rest zero.
typedef struct Answer {
    tfd_Answer message; // points into the fields below
    Writer more;        // further fields of the Answer, already written
    int descriptor;     // to attach
    Wire data;          // from malloc
    char error_text[ERRNO_TEXT_SIZE];
    TF_Status failure; // another way to make the answer an error
    Loans *loans;      // the request's, which its events share
    bool
        takes_shapeless_ops; // an op that has no shape function has unknown shapes, and is no error
} Answer;

// Does what a serialized Event asks, on the calling thread. Failure is an answer too.
void event_serve(Connection *connection, Wire event, Answer *answer);
void answer_write(const Answer *answer, Writer *request);
void answer_done(Answer *answer);

// Serves one kind of event, whose own message is `body`; events.c has the table. No lock is held,
// so it may run the program's code and make calls.
typedef void EventServer(Connection *connection, Wire body, Answer *answer);

// For servers. Both are false if they have made the answer an error. `text` must outlast it.
bool event_read(Wire body, const pb_msgdesc_t *fields, void *ret, Answer *answer);
bool answer_refuse(Answer *answer, TF_Code code, const char *text);

// shape_inference.c, kernel_construction.c and kernel_run.c
EventServer serve_infer_shapes;
EventServer serve_create_kernel;
EventServer serve_lend_room;
EventServer serve_run_kernel;

// file_events.c
EventServer serve_stat_file;
EventServer serve_open_file;
EventServer serve_read_file;
// For events that name a file. These too are false if they have made the answer an error.
bool event_path(Wire bytes, char path[static PATH_MAX], Answer *answer);
bool answer_refuse_errno(Answer *answer, int error);

// file_writes.c
EventServer serve_create_file;
EventServer serve_write_file;
EventServer serve_rename_files;
EventServer serve_remove_file;
