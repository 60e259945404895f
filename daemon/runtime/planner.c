#include "runtime/planner.h"

#include "base/util.h"
#include "runtime/assemble.h"
#include "runtime/lower/lower.h"
#include "runtime/passes/passes.h"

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
    TRY(fuse(program, cancel));
    TRY(prune(program));
    TRY(fuse_expansions(program));
    return prune(program);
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
