// A counted row of tensors: the body of lists, arrays, stacks, optionals and boxed ragged tensors.
#pragma once

#include "ops/op.h"

typedef struct Item {
    Tensor tensor; // has no `data` until it is set
    bool was_read; // kept by arrays only
} Item;

typedef struct Sequence {
    Object object;
    Item *items;
    int64_t count;
    Buffer *storage; // behind `items`
    int depth;       // of the sequences inside its items

    // What the items should be. The ops enforce these, each kind by its own rules.
    DType dtype;
    Shape element_shape;
    int64_t limit; // on `count`; negative for none
} Sequence;

// The `destroy` of every class of sequence.
void sequence_destroy(Object *object);

// An empty sequence with no limit, at the start of a zeroed struct of `size` bytes.
Status *sequence_new(const ObjectClass *class, size_t size, Sequence **ret);
// The same, for items on their way through one kernel.
Status *sequence_new_temporary(Sequence **ret);
// One with the same items, of a class whose struct is a bare Sequence.
Status *sequence_copy(const Sequence *source, Sequence **ret);

static inline void sequence_unrefp(Sequence **sequence) {
    object_unref((Object *)*sequence);
}

// New items are unset.
Status *sequence_resize(Sequence *sequence, int64_t count);
// Shares `tensor`, or unsets the item if that has no `data`. `index` is in range.
Status *sequence_set(Sequence *sequence, int64_t index, const Tensor *tensor);
Status *sequence_append(Sequence *sequence, const Tensor *tensor);
Status *sequence_append_all(Sequence *sequence, const Sequence *source);

// INVALID_ARGUMENT unless the sequence has such an item, holds that type, or admits that shape.
Status *sequence_check_index(const Sequence *sequence, int64_t index);
Status *sequence_check_dtype(const Sequence *sequence, DType dtype);
Status *sequence_check_shape(const Sequence *sequence, const Shape *shape);

// Narrows `shape` to that of every item that is set.
Status *sequence_merge_shapes(const Sequence *sequence, Shape *shape);

// The sequence of that class in element `i` of a tensor of objects. Borrowed.
Status *sequence_at(const Tensor *tensor, int64_t i, const ObjectClass *class, Sequence **ret);
// The same for a tensor of one element, which may also be a handle of the string kind.
Status *sequence_of(const Tensor *tensor, const ObjectClass *class, Sequence **ret);
// Sets an output to the sequence: a variant, a resource handle, or the older handle of two strings.
Status *sequence_output(Call *call, int index, Sequence *sequence);
