// Comparing attributes by value.
#pragma once

#include "base/attr.h"

bool attr_items_equal(const Attr *a, int a_index, const Attr *b, int b_index);
// Whatever their names.
bool attr_equal(const Attr *a, const Attr *b);
// Whatever their order.
bool attrs_equal(const Attrs *a, const Attrs *b);
// The same, but for those whose names begin with an underscore, which are TensorFlow's own notes.
bool public_attrs_equal(const Attrs *a, const Attrs *b);
