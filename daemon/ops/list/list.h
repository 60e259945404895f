// TensorLists: sequences in variants, which behave as values.
#pragma once

#include "ops/list/items.h"

extern const ObjectClass list_class, optional_class;

// The list in input 0, checked against the attribute "element_dtype" if the op has it. Borrowed.
Status *list_input(const Call *call, Sequence **ret);

// Input `index` as an element shape: a vector with -1 for what is unknown, or just -1.
Status *element_shape_operand(const Inference *inference, int index, Shape *ret);

// Sets output 0 to a copy of the list in input 0, for the kernel to change. If nothing else can see
// the input, the copy is the list itself, so a loop that sets n items takes O(n) time.
Status *list_output_copy(Call *call, Sequence **ret);

// Output 0 is a list with the element shape of the one in input 0.
Status *infer_same_list(Inference *inference);
