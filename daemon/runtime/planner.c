#include "runtime/planner.h"

#include "base/util.h"
#include "runtime/assemble.h"
#include "runtime/flow.h"
#include "runtime/lower/lower.h"
#include "runtime/parts.h"
#include "runtime/passes/estimate_work.h"
#include "runtime/passes/passes.h"

// What a program must have from the start for a pass to be worth a walk through it.
enum {
    HAS_LOOP = 1 << 0,
    HAS_PRODUCT = 1 << 1, // or another op with a `cost`
};

typedef struct Pass {
    const char *name;
    Status *(*run)(Program *program, const Cancel *cancel);
    unsigned needs;
} Pass;

static const Pass optional_passes[] = {
    {"simplify", simplify},
    {"put_channels_last", put_channels_last, HAS_PRODUCT},
    {"share_results", share_results},
    {"simplify", simplify},
    {"index_rows", index_rows},
    {"find_activations", find_activations},
    {"hoist", hoist, HAS_LOOP},
    {"rewrite_products", rewrite_products, HAS_PRODUCT},
    {"cancel_transposes", cancel_transposes},
    {"restore_dilation", restore_dilation, HAS_PRODUCT},
    {"fuse", fuse, HAS_PRODUCT},
    {"pad_pools", pad_pools, HAS_PRODUCT},
    {"stride_early", stride_early, HAS_PRODUCT},
    {"fuse_expansions", fuse_expansions, HAS_PRODUCT},
    {"simplify", simplify, HAS_LOOP | HAS_PRODUCT},
    {"lengthen_rows", lengthen_rows},
    {"split_batches", split_batches},
    {"fuse_pointwise", fuse_pointwise},
    {"fuse_attention", fuse_attention, HAS_PRODUCT},
    {"join_in_place", join_in_place},
    {"overlap_loops", overlap_loops, HAS_LOOP},
    {"pin_carried", pin_carried, HAS_LOOP},
};

// Whether a list with commas has that item.
static bool is_listed(const char *list, const char *name) {
    while (list && *list) {
        size_t length = strcspn(list, ",");
        if (length == strlen(name) && memcmp(list, name, length) == 0)
            return true;
        list += length + (list[length] == ',');
    }
    return false;
}

static unsigned features_of(const Program *program) {
    unsigned features = 0;
    for (size_t i = 0; i < program->instr_count; i++) {
        const Op *op = program->instrs[i]->op;
        features |= (op == &loop_op ? HAS_LOOP : 0) | (op && op->cost ? HAS_PRODUCT : 0);
    }
    return features;
}

// A program that a pass has made goes through the passes after that one.
static Status *optimize(Program *program, size_t first_pass, const Cancel *cancel) {
    const char *skipped = getenv("TFD_SKIP_PASSES");
    unsigned features = features_of(program);
    for (size_t i = first_pass; i < COUNT_OF(optional_passes); i++) {
        const Pass *pass = &optional_passes[i];
        if (pass->needs & ~features || is_listed(skipped, "all") || is_listed(skipped, pass->name))
            continue;
        const Program *older = program->inner;
        TRY(pass->run(program, cancel));
        TRY(prune(program));
        for (Program *inner = program->inner; inner != older; inner = inner->next_inner) {
            TRY(prune(inner));
            TRY(optimize(inner, i + 1, cancel));
            TRY(count_work(inner, &inner->recipe->work));
        }
    }
    return NULL;
}

static Status *build_program(Program *program, const Planner *planner, const RunRequest *request,
                             const Cancel *cancel) {
    TRY(program_init(program));
    TRY(lower_run(program, planner->graph, request, cancel));
    TRY(prune(program));
    TRY(bind_resources(program, planner->resources, !request->once));
    TRY(prune(program));
    TRY(propagate(program, cancel));
    TRY(prune(program));
    TRY(require_kernels(program));
    return optimize(program, 0, cancel);
}

static Status *assemble_inner(Plan *outer, Program *program, const Cancel *cancel) {
    Plan *plan = NULL;
    TRY(plan_new(&plan));
    plan->next_inner = outer->inner;
    outer->inner = program->recipe->plan = plan;
    plan->threads = program->recipe->takes_one_thread ? 1 : outer->threads;
    plan->resources = outer->resources;
    plan->weights = outer->weights;
    return assemble_plan(plan, program, cancel);
}

Status *plan_run(const Planner *planner, const RunRequest *request, int max_threads,
                 const Cancel *cancel, Plan **ret) {
    CLEANUP(program_done) Program program = {.max_threads = max_threads};
    CLEANUP(plan_unrefp) Plan *plan = NULL;
    Workload workload = WORKLOAD_LIGHT;
    TRY(build_program(&program, planner, request, cancel));
    TRY(estimate_work(&program, &workload));
    TRY(plan_new(&plan));
    plan->threads = workload == WORKLOAD_PARALLEL ? max_threads : 1;
    plan->takes_turns = workload != WORKLOAD_LIGHT && max_threads > 1;
    plan->resources = planner->resources;
    plan->weights = planner->weights;
    for (Program *inner = program.inner; inner; inner = inner->next_inner)
        TRY(assemble_inner(plan, inner, cancel));
    TRY(assemble_plan(plan, &program, cancel));
    *ret = take_pointer(&plan);
    return NULL;
}
