// Tensors on their way to and from the daemon: small ones inside the message, others in a region.
#pragma once

#include "area.h"
#include "lanes.h"

enum {
    VALUE_COPY_SLICE = 2 << 20 // a few milliseconds, even into pages that are new
};

// The part of a lane's region that a run has not yet filled. `region` is NULL if there is none.
typedef struct Room {
    const Region *region;
    size_t used;
    // Optional. A long copy is left unfinished once this is true, which it must then stay.
    bool (*is_stopped)(void *context);
    void *context;
} Room;

// Refuses a tensor that cannot travel. Otherwise adds the room that it would like to `*room_size`.
bool value_measure(const TF_Tensor *tensor, int position, size_t *room_size, TF_Status *status);
// Writes a measured tensor as a Tensor message.
void value_write(Writer *writer, uint32_t tag, const TF_Tensor *tensor, Room *room);

// The rest of these take measured tensors too. A tensor's content is its elements, or its strings'
// bytes end to end.
size_t value_size(const TF_Tensor *tensor);
void value_copy(const TF_Tensor *tensor, size_t size, uint8_t *target);
// A reference to the area in which the content lies, or NULL.
Area *value_area(const TF_Tensor *tensor, size_t *ret_offset);
// The same, if the daemon has those bytes already and they are too many to send again.
Area *value_hold(const TF_Tensor *tensor, const Connection *connection, size_t *ret_offset);
// Writes a Tensor message that points to its content. With `hold` 0, into the attached memfd.
void value_write_held(Writer *writer, uint32_t tag, const TF_Tensor *tensor, uint64_t hold,
                      size_t offset);

void span_write(Writer *writer, uint32_t tag, const Region *region, size_t offset, size_t size);

// Makes a tensor from a Tensor message, and adds the room that it would have liked to `*room_size`.
// Returns 0, -ENOMEM or -EPROTO; `*ret` may be set, for the caller to delete, even on failure.
int value_read(Wire message, const Region *region, size_t *room_size, TF_Tensor **ret);

// The one tensor in a call's `outputs`, or NULL.
TF_Tensor *value_from_reply(Call *call, const Region *region, size_t *room_size, TF_Status *status);

enum {
    VALUE_MAX_RANK = 16 // the protocol's
};

// A Tensor message, into which it points. The daemon packs repeated numbers, each list in one
// field.
typedef struct Value {
    TF_DataType type;
    int rank;
    int64_t dims[VALUE_MAX_RANK];
    size_t element_count;
    Wire content;
    tfd_Span span; // where the content is instead, if its size is not 0
    Wire string_sizes;
} Value;

// value_read() in steps. If `content` is the start of an `area`, the tensor is no copy.
bool value_parse(Wire message, Value *value);
bool value_locate(Value *value, const Region *region); // points `content` at the span, if any
int value_make(Value *value, Area *area, TF_Tensor **ret);
