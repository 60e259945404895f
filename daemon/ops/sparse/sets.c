// Sets that lie along the last axis of dense or sparse tensors.
#include <strings.h>

#include "base/limited_calloc.h"
#include "base/util.h"
#include "ops/array/operands.h"
#include "ops/array/strided.h"
#include "ops/sparse/sparse.h"

// Which operands have a value, as bits.
enum Sides {
    LEFT = 1,
    RIGHT = 2,
    BOTH = LEFT | RIGHT
};

typedef struct Member {
    int64_t set; // the row-major position among the leading axes
    const Tensor *values;
    int64_t index; // in `values`
    unsigned sides;
} Member;

typedef struct Members {
    Member *items;
    size_t count;
    size_t capacity;
    Shape sets; // the operands' shape without the last axis
} Members;

static void members_done(Members *members) {
    free(members->items);
}

static Status *admit(Members *members, Shape shape, int64_t count) {
    TRY(shape_check_min_rank(&shape, 2));
    shape.rank--;
    TRY(status_prefix(shape_merge(&members->sets, &shape, &members->sets), "the sets' shapes"));
    TRY(tensor_measure(DT_BOOL, &shape, &(size_t){0}));
    bool has_room = limited_reserve(&members->items, &members->capacity,
                                    members->count + (size_t)count + 1, sizeof(Member));
    return has_room ? NULL : status_no_memory();
}

static Status *add_dense(Members *members, const Tensor *dense, unsigned side) {
    int64_t count = tensor_count(dense);
    TRY(admit(members, dense->shape, count));
    for (int64_t i = 0, width = shape_dim(&dense->shape, -1); i < count; i++)
        members->items[members->count++] = (Member){i / width, dense, i, side};
    return NULL;
}

static Status *add_sparse(Members *members, const Call *call, int first, unsigned side) {
    Sparse sparse;
    TRY(sparse_input(call, first, &sparse));
    TRY(admit(members, sparse.shape, sparse.count));
    TRY(attr_bool(call->attrs, "validate_indices") ? sparse_check_canonical(&sparse)
                                                   : sparse_check_bounds(&sparse));
    for (int64_t i = 0; i < sparse.count; i++)
        members->items[members->count++] =
            (Member){sparse_offset(&sparse, i, members->sets.rank), sparse.values, i, side};
    return NULL;
}

static int compare_integers(int64_t a, int64_t b) {
    return (a > b) - (a < b);
}

static int compare_members(const Member *a, const Member *b) {
    if (a->set != b->set)
        return compare_integers(a->set, b->set);
    if (a->values->dtype != DT_STRING)
        return compare_integers(tensor_int(a->values, a->index), tensor_int(b->values, b->index));
    const TString *x = tensor_at(a->values, a->index), *y = tensor_at(b->values, b->index);
    size_t common = x->size < y->size ? x->size : y->size;
    int order = common ? memcmp(x->data, y->data, common) : 0;
    return order ? order : compare_integers((int64_t)x->size, (int64_t)y->size);
}

typedef struct Sorting {
    const Cancel *cancel;
    int64_t steps;
    bool is_interrupted; // then all members count as equal, which ends the sort soon
} Sorting;

static int compare_until_cancelled(const void *left, const void *right, void *context) {
    Sorting *sorting = context;
    if (!sorting->is_interrupted)
        sorting->is_interrupted = cancel_interrupts(sorting->cancel, sorting->steps++);
    return sorting->is_interrupted ? 0 : compare_members(left, right);
}

// Sorts the members, and leaves one for each value of each set.
static Status *merge_members(Members *members, const Cancel *cancel) {
    qsort_r(members->items, members->count, sizeof(Member), compare_until_cancelled,
            &(Sorting){cancel});
    TRY(cancel_check(cancel));
    size_t kept = 0;
    for (size_t i = 0; i < members->count; i++) {
        TRY(cancel_poll(cancel, (int64_t)i));
        if (kept > 0 && compare_members(&members->items[kept - 1], &members->items[i]) == 0)
            members->items[kept - 1].sides |= members->items[i].sides;
        else
            members->items[kept++] = members->items[i];
    }
    members->count = kept;
    return NULL;
}

static Status *run_size(Call *call) {
    CLEANUP(members_done) Members members = {.sets = shape_unknown()};
    TRY(add_sparse(&members, call, 0, LEFT));
    TRY(merge_members(&members, call->host->cancel));
    TRY(call_allocate(call, 0, &members.sets));
    TRY(tensor_fill(call->out[0], NULL, call->host->cancel));
    for (size_t i = 0; i < members.count; i++)
        ((int32_t *)call->out[0]->data)[members.items[i].set]++;
    return NULL;
}

// The left operand is sparse if there are six inputs, and the right one if there are four or more.
static int right_operand(int in_count) {
    return in_count == 6 ? 3 : 1;
}

static Status *merge_rank(const Inference *inference, int first, bool is_sparse, int64_t *rank) {
    SparseSize size = {.rank = inference->in[first]->shape.rank};
    if (is_sparse)
        TRY(infer_sparse_input(inference, first, &size));
    return status_prefix(dim_merge(*rank, size.rank, rank), "the operands' ranks");
}

static Status *infer_operation(Inference *inference) {
    int64_t rank = UNKNOWN;
    TRY(merge_rank(inference, 0, inference->in_count == 6, &rank));
    TRY(merge_rank(inference, right_operand(inference->in_count), inference->in_count > 2, &rank));
    return infer_sparse_output(inference, (SparseSize){UNKNOWN, rank});
}

// Bit s of the result tells whether to keep a value that the sides s have.
static Status *find_operation(const char *name, unsigned *ret) {
    static const struct {
        const char *name;
        unsigned keeps;
    } operations[] = {
        {"a-b", 1 << LEFT},
        {"b-a", 1 << RIGHT},
        {"intersection", 1 << BOTH},
        {"union", 1 << LEFT | 1 << RIGHT | 1 << BOTH},
    };
    for (size_t i = 0; i < COUNT_OF(operations); i++) {
        *ret = operations[i].keeps;
        if (strcasecmp(name, operations[i].name) == 0)
            return NULL;
    }
    return status_invalid("'%s' is not a set operation", name);
}

static Status *output_members(Call *call, const Members *members) {
    Shape shape = members->sets;
    int last = shape.rank;
    TRY(shape_append(&shape, 0));
    SparseWriter writer;
    TRY(sparse_output(call, 0, 1, (int64_t)members->count, &shape, &writer));
    int64_t place = 0;
    for (size_t i = 0; i < members->count; i++) {
        const Member *member = &members->items[i];
        int64_t *index = sparse_write(&writer, NULL, member->values, member->index);
        place = i > 0 && member[-1].set == member->set ? place + 1 : 0;
        index[last] = place;
        shape.dims[last] = max64(shape.dims[last], place + 1);
        int64_t set = member->set;
        for (int axis = last - 1; axis >= 0; set /= shape.dims[axis--])
            index[axis] = set % shape.dims[axis];
    }
    return output_dims(call, 2, &shape);
}

static Status *run_operation(Call *call) {
    unsigned keeps = 0;
    TRY(find_operation(attr_string(call->attrs, "set_operation"), &keeps));
    CLEANUP(members_done) Members members = {.sets = shape_unknown()};
    int right = right_operand(call->in_count);
    TRY(call->in_count == 6 ? add_sparse(&members, call, 0, LEFT)
                            : add_dense(&members, call->in[0], LEFT));
    TRY(call->in_count > 2 ? add_sparse(&members, call, right, RIGHT)
                           : add_dense(&members, call->in[right], RIGHT));
    TRY(merge_members(&members, call->host->cancel));
    size_t kept = 0;
    for (size_t i = 0; i < members.count; i++)
        if (keeps >> members.items[i].sides & 1)
            members.items[kept++] = members.items[i];
    members.count = kept;
    return output_members(call, &members);
}

const Op set_ops[] = {
    {"DenseToDenseSetOperation", infer_operation, run_operation},
    {"DenseToSparseSetOperation", infer_operation, run_operation},
    {"SetSize", infer_unknown, run_size},
    {"SparseToSparseSetOperation", infer_operation, run_operation},
    {0},
};
