#include "runtime/loop_ops.h"

#include <inttypes.h>

#include "base/util.h"
#include "ops/control.h"
#include "ops/list/items.h"

// The place of the row that input 1 names in input 0.
static Status *find_row(const Call *call, size_t row_bytes, char **ret) {
    int64_t index = tensor_int(call->in[1], 0), count = call->in[0]->shape.dims[0];
    if (index < 0 || index >= count)
        return status_invalid("there is no item %" PRId64 " among %" PRId64, index, count);
    *ret = (char *)call->in[0]->data + (size_t)index * row_bytes;
    return NULL;
}

static Status *infer_get_row(Inference *inference) {
    inference->out[0]->shape = shape_tail(&inference->in[0]->shape);
    return NULL;
}

static Status *run_get_row(Call *call) {
    size_t bytes = tensor_bytes(call->out[0]);
    char *row = NULL;
    TRY(find_row(call, bytes, &row));
    memcpy(call->out[0]->data, row, bytes);
    return NULL;
}

static Status *run_blank(Call *call) {
    memset(call->out[0]->data, 0, tensor_bytes(call->out[0]));
    return NULL;
}

static Status *run_put_row(Call *call) {
    size_t bytes = tensor_bytes(call->in[2]);
    char *row = NULL;
    TRY(find_row(call, bytes, &row));
    memcpy(row, call->in[2]->data, bytes);
    return NULL;
}

static Status *run_cell(Call *call) {
    memcpy(call->out[0]->data, call->in[0]->data, tensor_bytes(call->out[0]));
    return NULL;
}

static Status *run_carry(Call *call) {
    int count = call->in_count / 2;
    for (int i = 0; i < count; i++)
        memcpy(call->in[i]->data, call->in[count + i]->data, tensor_bytes(call->in[i]));
    return NULL;
}

// OP_READS_STATE keeps passes from taking two of them for one, or moving one out of a loop.
const Op get_row_op = {"GetRow", infer_get_row, run_get_row, OP_PLAIN_READS};
const Op blank_op = {"Blank", infer_from_shape_attr, run_blank, OP_READS_STATE};
const Op put_row_op = {"PutRow", infer_unknown, run_put_row, OP_PLAIN_READS};
const Op cell_op = {"Cell", infer_unchanged, run_cell, OP_READS_STATE | OP_PLAIN_READS};
const Op carry_op = {"Carry", infer_unknown, run_carry, OP_PLAIN_READS};
