#include "runtime/plan.h"

#include <stdlib.h>

static void plan_destroy(Object *object) {
    Plan *plan = (Plan *)object;
    for (int i = 0; i < plan->step_count; i++)
        kernel_done(&plan->steps[i].kernel);
    for (int i = 0; plan->slots && i < plan->slot_count; i++)
        tensor_done(&plan->slots[i].tensor);
    for (Plan *inner = plan->inner, *next; inner; inner = next) {
        next = inner->next_inner;
        plan_unref(inner);
    }
    arena_done(&plan->arena);
    free(plan);
}

Status *plan_new(Plan **ret) {
    static const ObjectClass plan_class = {"plan", plan_destroy};
    Plan *plan = calloc(1, sizeof *plan);
    if (!plan)
        return status_no_memory();
    object_init(&plan->object, &plan_class);
    *ret = plan;
    return NULL;
}

Preparation step_preparation(const Plan *plan, const Step *step, const Tensor *const *in,
                             Tensor *const *out) {
    return (Preparation){
        .op = step->op,
        .name = step->name,
        .attrs = &step->attrs,
        .in = in,
        .out = (const Tensor *const *)out,
        .in_count = step->in.count,
        .out_count = step->out.count,
        .threads = step->is_in_strand ? 1 : plan->threads,
        .resources = plan->resources,
        .weights = plan->weights,
    };
}
