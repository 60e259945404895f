#include "runtime/planner.h"

#include "base/util.h"
#include "runtime/assemble.h"
#include "runtime/lower/lower.h"
#include "runtime/passes/passes.h"

typedef struct Pass {
    const char *name;
    Status *(*run)(Program *program, const Cancel *cancel);
} Pass;

static const Pass optional_passes[] = {
    {"simplify", simplify},
    {"share_results", share_results},
    {"simplify", simplify},
    {"index_rows", index_rows},
    {"find_activations", find_activations},
    {"hoist", hoist},
    {"rewrite_products", rewrite_products},
    {"fuse", fuse},
    {"fuse_expansions", fuse_expansions},
    {"fuse_pointwise", fuse_pointwise},
    {"fuse_attention", fuse_attention},
    {"pin_carried", pin_carried},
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

static Status *optimize(Program *program, const Cancel *cancel) {
    const char *skipped = getenv("TFD_SKIP_PASSES");
    for (size_t i = 0; i < COUNT_OF(optional_passes); i++) {
        if (is_listed(skipped, "all") || is_listed(skipped, optional_passes[i].name))
            continue;
        TRY(optional_passes[i].run(program, cancel));
        TRY(prune(program));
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
    return optimize(program, cancel);
}

Status *plan_run(const Planner *planner, const RunRequest *request, int max_threads,
                 const Cancel *cancel, Plan **ret) {
    CLEANUP(program_done) Program program = {0};
    CLEANUP(plan_unrefp) Plan *plan = NULL;
    bool wants_team = false;
    TRY(build_program(&program, planner, request, cancel));
    TRY(estimate_work(&program, &wants_team));
    TRY(plan_new(&plan));
    plan->threads = wants_team ? max_threads : 1;
    plan->resources = planner->resources;
    plan->weights = planner->weights;
    TRY(assemble_plan(plan, &program, cancel));
    *ret = take_pointer(&plan);
    return NULL;
}
