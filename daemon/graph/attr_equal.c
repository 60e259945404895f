#include "graph/attr_equal.h"

#include "base/util.h"

static bool same_bytes(const void *a, const void *b, size_t size) {
    return a == b || memcmp(a, b, size) == 0;
}

static bool tensors_equal(const Tensor *a, const Tensor *b) {
    if (a->dtype != b->dtype || !shape_equal(&a->shape, &b->shape))
        return false;
    if (!a->data || !b->data)
        return a->data == b->data;
    if (a->dtype != DT_STRING)
        return same_bytes(a->data, b->data, tensor_bytes(a));
    for (int64_t i = 0, count = tensor_count(a); i < count; i++)
        if (!tstring_equal((const TString *)a->data + i, (const TString *)b->data + i))
            return false;
    return true;
}

bool attr_items_equal(const Attr *a, int a_index, const Attr *b, int b_index) {
    switch (a->kind == b->kind ? a->kind : ATTR_NONE) {
    case ATTR_STRING:
    case ATTR_PLACEHOLDER:
        return a->strings[a_index].size == b->strings[b_index].size &&
               same_bytes(a->strings[a_index].data, b->strings[b_index].data,
                          a->strings[a_index].size);
    case ATTR_INT:
        return a->ints[a_index] == b->ints[b_index];
    case ATTR_FLOAT:
        return same_bytes(&a->floats[a_index], &b->floats[b_index], sizeof(float));
    case ATTR_BOOL:
        return a->bools[a_index] == b->bools[b_index];
    case ATTR_TYPE:
        return a->types[a_index] == b->types[b_index];
    case ATTR_SHAPE:
        return shape_equal(&a->shapes[a_index], &b->shapes[b_index]);
    case ATTR_TENSOR:
        return tensors_equal(&a->tensors[a_index], &b->tensors[b_index]);
    case ATTR_FUNCTION:
        return streq(a->functions[a_index].name, b->functions[b_index].name) &&
               attrs_equal(&a->functions[a_index].attrs, &b->functions[b_index].attrs);
    default:
        return false;
    }
}

bool attr_equal(const Attr *a, const Attr *b) {
    if (a->is_list != b->is_list || a->count != b->count)
        return false;
    for (int i = 0; i < a->count; i++)
        if (!attr_items_equal(a, i, b, i))
            return false;
    return true;
}

bool attrs_equal(const Attrs *a, const Attrs *b) {
    if (a->count != b->count)
        return false;
    for (int i = 0; i < a->count && a->items != b->items; i++) {
        const Attr *namesake = attr_find(b, a->items[i].name);
        if (!namesake || !attr_equal(&a->items[i], namesake))
            return false;
    }
    return true;
}

static bool has_public_attrs_of(const Attrs *attrs, const Attrs *other) {
    for (int i = 0; i < other->count; i++) {
        const Attr *attr = &other->items[i], *namesake = attr_find(attrs, attr->name);
        if (attr->name[0] != '_' && !(namesake && attr_equal(attr, namesake)))
            return false;
    }
    return true;
}

bool public_attrs_equal(const Attrs *a, const Attrs *b) {
    return has_public_attrs_of(a, b) && has_public_attrs_of(b, a);
}
