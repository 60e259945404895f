#include "runtime/heritage.h"

#include "base/map.h"
#include "base/util.h"
#include "ops/resources.h"
#include "ops/table/table.h"
#include "ops/variable.h"
#include "runtime/loop_ops.h"

// NULL for another kind of resource.
static Tensor *value_of(const Resource *resource) {
    Object *object = resource ? resource->object : NULL;
    return object && object->class == &variable_class ? variable_sealed_value((Variable *)object)
                                                      : NULL;
}

static Table *table_of(const Resource *resource) {
    return resource->object->class == &table_class ? (Table *)resource->object : NULL;
}

// A handle or a list could lead back to the model's own state.
static bool can_be_copied(const Resource *resource) {
    const Tensor *value = value_of(resource);
    const Table *table = table_of(resource);
    if (value)
        return dtype_class(value->dtype) != CLASS_OBJECT;
    return table && table->is_defined && dtype_class(table->value_dtype) != CLASS_OBJECT;
}

bool heritage_can_be_copied(const Resources *sealed) {
    for (const Resource *resource = resources_sealed(sealed); resource; resource = resource->older)
        if (!can_be_copied(resource))
            return false;
    return true;
}

Status *heritage_copy(const Resources *sealed, Resources *heir) {
    for (const Resource *resource = resources_sealed(sealed); resource;
         resource = resource->older) {
        if (resources_find(heir, resource->key))
            continue; // by an attempt that ran out of memory
        Object *copy = NULL;
        Table *table = table_of(resource);
        TRY(table ? table_copy(table, &copy)
                  : variable_copy((Variable *)resource->object, heir, &copy));
        TRY(resources_add(heir, resource->key, copy));
    }
    return NULL;
}

static bool are_equal_numbers(const Tensor *a, const Tensor *b) {
    return a && b && a->data && b->data && a->dtype == b->dtype && dtype_is_plain(a->dtype) &&
           shape_equal(&a->shape, &b->shape) && memcmp(a->data, b->data, tensor_bytes(a)) == 0;
}

void heritage_share_values(const Resources *sealed, Resources *kin) {
    for (const Resource *resource = resources_sealed(sealed); resource;
         resource = resource->older) {
        Tensor *value = value_of(resource);
        const Tensor *namesake = value_of(resources_find(kin, resource->key));
        if (!are_equal_numbers(value, namesake))
            continue;
        tensor_done(value);
        *value = *namesake;
        buffer_ref(value->buffer);
    }
}

static size_t bytes_with_strings(const Tensor *tensor) {
    if (!tensor->data)
        return 0;
    size_t bytes = tensor_bytes(tensor);
    for (int64_t i = 0; tensor->dtype == DT_STRING && i < tensor_count(tensor); i++)
        bytes += ((const TString *)tensor->data)[i].size;
    return bytes;
}

size_t heritage_bytes(const Resources *sealed) {
    CLEANUP(map_done) Map counted = {0};
    size_t bytes = 0;
    for (const Resource *resource = resources_sealed(sealed); resource;
         resource = resource->older) {
        Tensor *value = value_of(resource);
        const Table *table = table_of(resource);
        if (table)
            bytes += bytes_with_strings(&table->entries.keys.storage) +
                     bytes_with_strings(&table->entries.values.storage);
        else if (value && !map_get(&counted, &value->data, sizeof value->data) &&
                 map_put(&counted, &value->data, sizeof value->data, value))
            bytes += bytes_with_strings(value);
    }
    return bytes;
}

static bool holds_handle(const Plan *plan, int slot) {
    return plan->slots[slot].tensor.dtype == DT_RESOURCE;
}

// Arrays, stacks and a loop's cells belong to the run that makes them.
static bool keeps_to_its_run(const Op *op) {
    return op == &blank_op || op == &cell_op ||
           strncmp(op->name, "TensorArray", strlen("TensorArray")) == 0 ||
           strncmp(op->name, "Stack", strlen("Stack")) == 0;
}

// A step that has no handle finds its state in some other way, as a random op finds its stream,
// and may well change it.
static bool step_only_reads(const Plan *plan, const Step *step) {
    const Op *op = step->op;
    if (op->flags & (OP_WRITES_STATE | OP_WAITS | OP_NAMES_RESOURCE))
        return false;
    return !(op->flags & OP_READS_STATE) || keeps_to_its_run(op) ||
           (step->in.count > 0 && holds_handle(plan, step->in.slots[0]));
}

bool plan_only_reads(const Plan *plan) {
    for (int i = 0; i < plan->step_count; i++)
        if (!step_only_reads(plan, &plan->steps[i]))
            return false;
    // Whoever got a handle could write through it.
    for (int i = 0; i < plan->fetch_count; i++)
        if (dtype_class(plan->slots[plan->fetches[i].slot].tensor.dtype) == CLASS_OBJECT)
            return false;
    return true;
}
