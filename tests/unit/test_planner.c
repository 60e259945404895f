// That the passes do simplify. That they keep the answers is for the conformance cases to show.
#include <stdio.h>

#include "base/util.h"
#include "ops/fused.h"
#include "ops/resources.h"
#include "ops/weight_cache.h"
#include "runtime/executor.h"
#include "runtime/planner.h"
#include "runtime/shape_history.h"
#include "support/scratch.h"
#include "support/suite.h"
#include "unit/graph_text.h"

static Planner planner;

static void setup(void) {
    size_t size = 0;
    AUTO_FREE char *graph_def = read_whole_file(BUILD_DIR "/tests/graphs/planner.pb", &size);
    must(graph_new(&planner.graph));
    must(graph_import(planner.graph, graph_def, size, &(ImportOptions){0}, NULL));
    must(resources_new(&planner.resources));
    must(weight_cache_new(&planner.weights));
}

static void teardown(void) {
    weight_cache_free(planner.weights);
    resources_free(planner.resources);
    graph_unref(planner.graph);
}

static Plan *plan_fetch(const char *fetch_name, const char *feed_name, Tensor fed) {
    Port feed = {graph_find(planner.graph, feed_name), 0};
    Port fetch = {graph_find(planner.graph, fetch_name), 0};
    RunRequest request = {&feed, &fed, &fetch, .feed_count = 1, .fetch_count = 1};
    Plan *plan = NULL;
    must(plan_run(&planner, &request, 2, NULL, &plan));
    return plan;
}

static Plan *plan_image(const char *fetch_name, int64_t size) {
    return plan_fetch(fetch_name, "image", (Tensor){DT_FLOAT, .shape = {4, {1, size, size, 16}}});
}

static void initialize_filter(void) {
    const Node *target = graph_find(planner.graph, "initialize");
    CLEANUP(plan_unrefp) Plan *plan = NULL;
    Workspace *workspace = NULL;
    must(plan_run(&planner, &(RunRequest){.targets = &target, .target_count = 1}, 1, NULL, &plan));
    must(workspace_new(plan, &workspace));
    must(execute(workspace, NULL, &(Host){0}, NULL));
    workspace_free(workspace);
}

static void assert_steps(const Plan *plan, const char *expected) {
    char names[256] = "";
    for (int i = 0; i < plan->step_count; i++) {
        size_t used = strlen(names);
        (void)snprintf(names + used, sizeof names - used, "%s%s", i ? " " : "",
                       plan->steps[i].op->name);
        ck_assert(!plan->steps[i].is_dynamic);
    }
    ck_assert_str_eq(names, expected);
}

START_TEST(a_residual_block_is_three_fused_steps_on_packed_weights) {
    initialize_filter();
    CLEANUP(plan_unrefp) Plan *plan = plan_image("block", 8);
    assert_steps(plan, FUSED_CONV " " FUSED_CONV " " FUSED_CONV);
    for (int i = 0; i < plan->step_count; i++)
        ck_assert_ptr_null(plan->slots[plan->steps[i].in.slots[FUSED_WEIGHTS]].tensor.data);
    ck_assert_int_eq(plan->steps[2].in.count, FUSED_ADDEND + 1);
}
END_TEST

START_TEST(a_write_ends_a_variables_folding_for_good) {
    initialize_filter();
    uint64_t epoch = resources_epoch(planner.resources);
    plan_unref(plan_image("conv", 8));
    initialize_filter();
    ck_assert_uint_eq(resources_epoch(planner.resources), epoch + 1);

    CLEANUP(plan_unrefp) Plan *plan = plan_image("filter", 8);
    ck_assert_int_eq(plan->step_count, 1);
    initialize_filter();
    ck_assert_uint_eq(resources_epoch(planner.resources), epoch + 1);
}
END_TEST

START_TEST(shape_arithmetic_and_views_vanish_and_a_chain_runs_in_place) {
    CLEANUP(plan_unrefp) Plan *plan = plan_image("chain", 8);
    assert_steps(plan, "Neg Pointwise");
    ck_assert_uint_eq(plan->arena_size, sizeof(float) * 8 * 8 * 16);
}
END_TEST

START_TEST(a_constant_decides_a_branch) {
    CLEANUP(plan_unrefp) Plan *plan = plan_image("decided", 8);
    assert_steps(plan, "Abs");
}
END_TEST

START_TEST(only_a_large_plan_takes_the_team) {
    initialize_filter();
    CLEANUP(plan_unrefp) Plan *small = plan_image("block", 8);
    CLEANUP(plan_unrefp) Plan *large = plan_image("block", 128);
    ck_assert_int_eq(small->threads, 1);
    ck_assert_int_eq(large->threads, 2);
    ck_assert(!small->takes_turns && large->takes_turns);
}
END_TEST

START_TEST(a_plan_of_many_small_steps_takes_turns_on_one_core) {
    AUTO_FREE char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    fputs(PLACEHOLDER("link0", "FLOAT", DIM(40000)) CONSTANT("axis", "INT32", "int_val: 0"), out);
    for (int i = 0; i < 400; i++)
        fprintf(out, NODE("link%d", "Cumsum", "input: ['link%d', 'axis']"), i + 1, i);
    fputs(CONSTANT("copies", "INT32", OF_SHAPE(DIM(1)) "int_val: 40"), out);
    fputs(NODE("early", "Tile", "input: ['link1', 'copies']"), out);
    fputs(NODE("late", "Tile", "input: ['link400', 'copies']"), out);
    fclose(out);
    graph = planner.graph;
    must(import(text));
    Tensor fed = {DT_FLOAT, .shape = shape_vector(40000)};
    CLEANUP(plan_unrefp) Plan *early = plan_fetch("early", "link0", fed);
    CLEANUP(plan_unrefp) Plan *late = plan_fetch("late", "link0", fed);
    ck_assert_int_eq(early->threads, 2);
    ck_assert_int_eq(late->threads, 1);
    ck_assert(late->takes_turns);
}
END_TEST

// Its client may be stopped, and never answer.
START_TEST(a_large_plan_that_asks_for_a_file_leaves_the_team_to_others) {
    initialize_filter();
    Port feed = {graph_find(planner.graph, "image"), 0};
    Port fetches[] = {{graph_find(planner.graph, "block"), 0},
                      {graph_find(planner.graph, "contents"), 0}};
    Tensor image = {DT_FLOAT, .shape = {4, {1, 128, 128, 16}}};
    RunRequest request = {&feed, &image, fetches, .feed_count = 1, .fetch_count = 2};
    CLEANUP(plan_unrefp) Plan *plan = NULL;
    must(plan_run(&planner, &request, 2, NULL, &plan));
    ck_assert_int_eq(plan->threads, 1);
    ck_assert(!plan->takes_turns);
}
END_TEST

START_TEST(only_plain_numbers_stay_in_shared_memory) {
    CLEANUP(plan_unrefp) Plan *computed = plan_image("chain", 8);
    CLEANUP(plan_unrefp) Plan *echoed = plan_image("image", 8);
    CLEANUP(plan_unrefp) Plan *indexed = plan_fetch("picked", "pick", (Tensor){DT_INT32});
    ck_assert(computed->feeds[0].reads_in_place);
    ck_assert(!echoed->feeds[0].reads_in_place);
    ck_assert(!indexed->feeds[0].reads_in_place);
}
END_TEST

START_TEST(a_plan_for_any_size_is_still_fused) {
    initialize_filter();
    CLEANUP(plan_unrefp) Plan *plan = plan_image("hidden", UNKNOWN);
    const Step *last = &plan->steps[plan->step_count - 1];
    ck_assert_str_eq(last->op->name, FUSED_CONV);
    ck_assert(last->is_dynamic);
    ck_assert_int_eq(plan->threads, 2);
}
END_TEST

// A run of request `number` on a [rows, 8] feed finds no plan. True if it gets one for that shape.
static bool gets_own_plan(ShapeHistory *history, int64_t number, int64_t rows, uint64_t epoch) {
    int64_t words[] = {number, rows, 8};
    PlanKey key = {words, COUNT_OF(words), 2};
    int threads = shape_history_generalize(history, key, epoch);
    if (threads == 0)
        shape_history_add(history, key, epoch, rows == 1 ? 2 : 1);
    else
        ck_assert(threads == 2 && words[0] == number && words[1] == UNKNOWN && words[2] == 8);
    return threads == 0;
}

START_TEST(shapes_that_never_repeat_share_a_plan) {
    CLEANUP(shape_history_done) ShapeHistory history;
    shape_history_init(&history);
    int plans = 0;
    for (int rows = 0; rows < PLANS_BEFORE_GENERALIZING + 3 * SPECIALIZING_PERIOD; rows++)
        plans += gets_own_plan(&history, 1, rows, 0);
    ck_assert_int_eq(plans, PLANS_BEFORE_GENERALIZING + 3);
    ck_assert(gets_own_plan(&history, 2, 5, 0));
}
END_TEST

START_TEST(fifty_shapes_each_get_a_plan_in_every_epoch) {
    CLEANUP(shape_history_done) ShapeHistory history;
    shape_history_init(&history);
    for (uint64_t epoch = 0; epoch < 3; epoch++)
        for (int rows = 0; rows < 50; rows++)
            ck_assert(gets_own_plan(&history, 1, rows, epoch));
}
END_TEST

static Status *count_packing(void *context, const Tensor *source, void *target) {
    ++*(int *)context;
    memcpy(target, source->data, tensor_bytes(source));
    return NULL;
}

static Buffer *pack(float value, const char *layout, int *count) {
    Packing packing = {layout, strlen(layout), sizeof value, count_packing, count};
    Buffer *packed = NULL;
    must(weight_cache_get(planner.weights, &(Tensor){DT_FLOAT, &value}, &packing, &packed));
    return packed;
}

START_TEST(equal_weights_are_packed_once_for_each_layout) {
    int count = 0;
    Buffer *packed[] = {pack(1, "a", &count), pack(1, "b", &count), pack(2, "a", &count), NULL};
    weight_cache_trim(planner.weights);
    packed[3] = pack(1, "a", &count);
    ck_assert_int_eq(count, 3);
    ck_assert_ptr_eq(packed[3], packed[0]);

    for (size_t i = 0; i < COUNT_OF(packed); i++)
        buffer_unref(packed[i]);
    weight_cache_trim(planner.weights);
    buffer_unref(pack(1, "a", &count));
    ck_assert_int_eq(count, 4);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("planner");
    TCase *tcase = tcase_create("planner");
    tcase_add_checked_fixture(tcase, setup, teardown);
    tcase_add_test(tcase, a_residual_block_is_three_fused_steps_on_packed_weights);
    tcase_add_test(tcase, a_write_ends_a_variables_folding_for_good);
    tcase_add_test(tcase, shape_arithmetic_and_views_vanish_and_a_chain_runs_in_place);
    tcase_add_test(tcase, a_constant_decides_a_branch);
    tcase_add_test(tcase, only_a_large_plan_takes_the_team);
    tcase_add_test(tcase, a_plan_of_many_small_steps_takes_turns_on_one_core);
    tcase_add_test(tcase, a_large_plan_that_asks_for_a_file_leaves_the_team_to_others);
    tcase_add_test(tcase, only_plain_numbers_stay_in_shared_memory);
    tcase_add_test(tcase, a_plan_for_any_size_is_still_fused);
    tcase_add_test(tcase, shapes_that_never_repeat_share_a_plan);
    tcase_add_test(tcase, fifty_shapes_each_get_a_plan_in_every_epoch);
    tcase_add_test(tcase, equal_weights_are_packed_once_for_each_layout);
    suite_add_tcase(suite, tcase);
    return suite;
}
