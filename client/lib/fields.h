// Reading and writing TensorFlow's own messages in place, by their field numbers.
#pragma once

#include "message.h"
#include "proto/tensorflow_fields.h"
#include "status.h"
#include "tensorflow/c/tf_buffer.h"

// Whether the outermost fields are well formed.
bool is_message(const void *data, size_t size);

// Consumes a message up to and including its next length-delimited field of that number.
bool next_bytes(Wire *message, uint32_t tag, Wire *ret);
size_t count_fields(Wire message, uint32_t tag);
// The last such field, or an empty one or 0 if there is none.
Wire find_bytes(Wire message, uint32_t tag);
uint64_t find_number(Wire message, uint32_t tag);
// The last field of that number whose own first field is `name`, as a map's key is.
bool find_named(Wire message, uint32_t tag, Wire name, Wire *ret);

Wire text_bytes(const char *text); // NULL is empty
bool bytes_equal(Wire a, Wire b);

// The values of a repeated field, packed or not. Set the first three members.
typedef struct Items {
    Wire message;
    uint32_t tag;
    WireType type; // of one value
    Wire packed;
} Items;

bool items_next(Items *items, WireField *ret);

// As write_close, with the length in its shortest form, which is what TensorFlow would write.
void write_end(Writer *writer, size_t opened);
// Writes nothing for NULL.
void write_text(Writer *writer, uint32_t tag, const char *text);
void write_wire(Writer *writer, uint32_t tag, Wire bytes);
// An entry of a map from names.
void write_entry(Writer *writer, uint32_t tag, const char *key, Wire value);
void write_named(Writer *writer, uint32_t tag, Wire key, Wire value);

Wire written(const Writer *writer);
// Refuses a writer that has run out of memory.
bool writer_check(const Writer *writer, TF_Status *status);
// Moves what was written into an empty buffer.
bool writer_deliver(Writer *writer, TF_Buffer *buffer, TF_Status *status);
// A new buffer with a copy of the bytes, or NULL.
TF_Buffer *buffer_from(Wire bytes, TF_Status *status);
// Refuses a buffer for a result that is NULL or not empty.
bool check_result_buffer(const TF_Buffer *buffer, const char *name, TF_Status *status);
