// JSON that gives values to several inputs, or has rows: objects by name, arrays of those, and the
// bodies of TensorFlow Serving's REST requests.
#pragma once

#include "formats/format.h"
#include "formats/json.h"
#include "formats/json_members.h"
#include "rows/row.h"

// What a body is called, by the member that holds its values.
typedef enum Body {
    BODY_NONE,
    BODY_INSTANCES,
    BODY_INPUTS,
    BODY_RECORDS, // no request, but a bare array of objects
} Body;

// A body, and the signature that it names.
typedef struct Request {
    char *signature;
    char *text;
} Request;

// Leaves zeros.
void request_done(Request *request);

typedef struct JsonInput {
    const ReadOptions *options;
    const char *signature; // the name that a body may give, or NULL
    Request *misdirected;  // if set, receives a body that fails by naming another
    Body body;             // receives what was read
} JsonInput;

// Whether it is an array of objects that name inputs.
bool json_is_records(Span text, const Ports *ports);

// Each fills `row`, which has no values yet.

// The whole batch, in any of the forms.
Error *json_read_batch(JsonInput *input, Json json, Row *row);
// One row of a batch.
Error *json_read_instance(JsonInput *input, Json json, Row *row);
// A line of a stream: a body, or a row. A value that lacks no dimension stays as it is.
Error *json_read_line(JsonInput *input, Json json, Row *row);
