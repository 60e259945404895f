// Sessions share a model, and none can tell.
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/building.h"
#include "support/custom.h"
#include "support/daemon.h"
#include "support/sharing.h"
#include "support/stats.h"
#include "support/suite.h"

#define WIDE_BYTES ((int64_t)WIDE * WIDE * 4)

static TestModel first, second;

static void teardown(void) {
    if (first.session)
        close_test_model(&first);
    if (second.session)
        close_test_model(&second);
    building_teardown();
}

// How far a counter has moved since this was last asked of it.
static int64_t growth(TFD_Stat stat) {
    static int64_t last[TFD_STAT_BYTES_HASHED + 1];
    int64_t before = last[stat];
    last[stat] = daemon_stat(stat);
    return last[stat] - before;
}

static void forget_growth(void) {
    for (TFD_Stat stat = TFD_STAT_MODEL_LOADS; stat <= TFD_STAT_BYTES_HASHED; stat++)
        growth(stat);
}

static void assert_nothing_was_made(void) {
    ck_assert_int_eq(growth(TFD_STAT_MODEL_LOADS), 0);
    ck_assert_int_eq(growth(TFD_STAT_PLANS_MADE), 0);
    ck_assert_int_eq(growth(TFD_STAT_BYTES_PACKED), 0);
}

// With one thread, so that no plan is made only because the team happens to be resting.
static void reopen(TestModel *model, const char *directory) {
    if (model->session)
        close_test_model(model);
    TF_SessionOptions *options = TF_NewSessionOptions();
    TF_SetConfig(options, "\x10\x01", 2, status);
    model->graph = TF_NewGraph();
    model->session = TF_LoadSessionFromSavedModel(
        options, NULL, directory, (const char *[]){"serve"}, 1, model->graph, NULL, status);
    assert_ok(status);
    TF_DeleteSessionOptions(options);
}

static void assert_unloadable(const char *directory, TF_Code code) {
    TF_Graph *empty = TF_NewGraph();
    ck_assert_ptr_null(TF_LoadSessionFromSavedModel(
        NULL, NULL, directory, (const char *[]){"serve"}, 1, empty, NULL, status));
    ck_assert_int_eq(TF_GetCode(status), code);
    TF_DeleteGraph(empty);
}

// Changes the bytes and leaves the inode, the size and the time of modification.
static void overwrite(const char *name, const void *data, size_t size) {
    struct stat before;
    int file = open(scratch_path(name), O_WRONLY);
    ck_assert_int_eq(fstat(file, &before), 0);
    ck_assert_int_le(size, before.st_size);
    ck_assert_int_eq(write(file, data, size), size);
    ck_assert_int_eq(futimens(file, (struct timespec[]){before.st_atim, before.st_mtim}), 0);
    close(file);
}

static void overwrite_from(const char *name, const char *source) {
    size_t size = 0;
    char *data = read_whole_file(scratch_path(source), &size);
    overwrite(name, data, size);
    free(data);
}

START_TEST(any_path_leads_to_one_copy) {
    const char *directory = write_model("model", WIDE, 2, "init");
    reopen(&first, directory);
    ck_assert_float_eq(weight_of(&first, 1, WIDE), 2);
    ck_assert_int_ge(growth(TFD_STAT_BYTES_PACKED), WIDE_BYTES);
    ck_assert_int_eq(symlink(directory, scratch_path("link")), 0);
    const char *paths[] = {directory, scratch_path("link"), scratch_copy(directory, "copy")};
    forget_growth();
    for (int i = 0; i < 3; i++) {
        reopen(&second, paths[i]);
        ck_assert_float_eq(weight_of(&second, 1, WIDE), 2);
        assert_nothing_was_made();
    }
}
END_TEST

START_TEST(processes_that_load_at_once_load_once) {
    const char *directory = write_model("model", WIDE, 2, "init");
    forget_growth();
    pid_t children[6];
    for (int i = 0; i < 6; i++) {
        children[i] = fork();
        if (children[i] == 0) {
            first = open_saved_model(directory);
            _exit(weight_of(&first, 1, WIDE) != 2);
        }
    }
    for (int i = 0; i < 6; i++)
        assert_child_succeeds(children[i]);
    ck_assert_int_eq(growth(TFD_STAT_MODEL_LOADS), 1);
}
END_TEST

START_TEST(a_write_stays_in_its_session) {
    const char *directory = write_model("model", NARROW, 2, "init");
    reopen(&first, directory);
    reopen(&second, directory);
    if (_i) // the variable is then folded into a shared plan first
        ck_assert_float_eq(weight_of(&first, 1, NARROW), 2);
    must_run_target(&first, "double", NULL);
    must_run_target(&first, "double", NULL);
    ck_assert_float_eq(weight_of(&first, 1, NARROW), 8);
    ck_assert_float_eq(weight_of(&second, 1, NARROW), 2);
    ck_assert_int_eq(fetch_number(&first, "note"), 7);

    must_run_target(&second, "erase", NULL);
    ck_assert_int_eq(fetch_number(&second, "note"), -1);
    ck_assert_int_eq(fetch_number(&first, "note"), 7);
    reopen(&first, directory);
    ck_assert_float_eq(weight_of(&first, 1, NARROW), 2);
    ck_assert_int_eq(fetch_number(&first, "note"), 7);
}
END_TEST

START_TEST(a_partial_run_writes_to_its_own_session) {
    const char *directory = write_model("model", NARROW, 2, "init");
    reopen(&first, directory);
    reopen(&second, directory);
    weight_of(&first, 1, NARROW);
    const TF_Operation *target = TF_GraphOperationByName(first.graph, "double");
    TF_Output note = find_output(first.graph, "note");
    TF_Tensor *value = NULL;
    const char *run = NULL;
    TF_SessionPRunSetup(first.session, NULL, 0, &note, 1, &target, 1, &run, status);
    assert_ok(status);
    TF_SessionPRun(first.session, run, NULL, NULL, 0, &note, &value, 1, &target, 1, status);
    assert_ok(status);
    ck_assert_float_eq(weight_of(&first, 1, NARROW), 4);
    ck_assert_float_eq(weight_of(&second, 1, NARROW), 2);
    TF_DeletePRunHandle(run);
    TF_DeleteTensor(value);
}
END_TEST

START_TEST(a_session_that_has_written_still_shares_the_other_weights) {
    const char *directory = write_model("model", WIDE, 2, "init");
    reopen(&first, directory);
    reopen(&second, directory);
    weight_of(&first, 1, WIDE);
    forget_growth();
    must_run_target(&second, "erase", NULL);
    ck_assert_float_eq(weight_of(&second, 1, WIDE), 2);
    ck_assert_int_eq(growth(TFD_STAT_BYTES_PACKED), 0);
    ck_assert_int_eq(growth(TFD_STAT_BYTES_HASHED), 0);
}
END_TEST

static TF_Tensor *fetch_from_new_session(const char *directory, const char *name) {
    reopen(&first, directory);
    return must_fetch(&first, name, NULL);
}

static void assert_equal_twice(const char *directory, const char *name, bool expected) {
    TF_Tensor *a = fetch_from_new_session(directory, name);
    TF_Tensor *b = fetch_from_new_session(directory, name);
    ck_assert_int_eq(memcmp(TF_TensorData(a), TF_TensorData(b), TF_TensorByteSize(a)) == 0,
                     expected);
    TF_DeleteTensor(a);
    TF_DeleteTensor(b);
}

START_TEST(each_session_has_its_own_random_numbers) {
    const char *directory = write_model("model", NARROW, 2, "init");
    assert_equal_twice(directory, "noise", true);
    assert_equal_twice(directory, "chance", false);
    assert_equal_twice(write_model("random", NARROW, 2, "init_by_chance"), "weights", false);
}
END_TEST

START_TEST(an_init_op_that_writes_runs_for_each_client) {
    const char *directory = write_model("model", NARROW, 2, "init_by_writing");
    for (int i = 0; i < 2; i++) {
        const char *path = scratch_write("model/assets/words.txt", "old", 3);
        reopen(&first, directory);
        char *text = read_whole_file(path, NULL);
        ck_assert_str_eq(text, "b");
        free(text);
    }
}
END_TEST

START_TEST(assets_are_part_of_a_model) {
    const char *directory = write_model("model", WIDE, 2, "init_words");
    reopen(&first, directory);
    weight_of(&first, 1, WIDE);
    forget_growth();
    reopen(&second, directory);
    assert_nothing_was_made();
    must_run_target(&second, "double", NULL);
    ck_assert_int_eq(fetch_number(&second, "line"), 1);

    overwrite("model/assets/words.txt", "b\na\n", 4);
    reopen(&second, directory);
    ck_assert_int_eq(fetch_number(&second, "line"), 0);
    ck_assert_int_eq(fetch_number(&first, "line"), 1);
    ck_assert_float_eq(weight_of(&second, 1, WIDE), 2);
    ck_assert_int_eq(growth(TFD_STAT_BYTES_PACKED), 0);

    ck_assert_int_eq(unlink(scratch_path("model/assets/words.txt")), 0);
    assert_unloadable(directory, TF_NOT_FOUND);
}
END_TEST

// A write to a page that is already dirty leaves the file's times as they were.
START_TEST(a_large_asset_rewritten_through_a_mapping_is_not_stale) {
    const char *directory = write_model("model", NARROW, 2, "init_words");
    int file = open(scratch_path("model/assets/words.txt"), O_RDWR);
    ck_assert_int_eq(ftruncate(file, WIDE_BYTES), 0);
    char *words = mmap(NULL, WIDE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    ck_assert_ptr_ne(words, MAP_FAILED);
    words[0] = 'c';
    await_settled("model/assets/words.txt");
    reopen(&first, directory);
    words[0] = 'b';
    words[2] = 'c';
    reopen(&second, directory);
    ck_assert_int_eq(fetch_number(&first, "line"), 1);
    ck_assert_int_eq(fetch_number(&second, "line"), 0);
    munmap(words, WIDE_BYTES);
    close(file);
}
END_TEST

START_TEST(a_copy_is_given_its_own_asset_paths) {
    reopen(&first, "tests/models/tf1");
    reopen(&second, scratch_copy("tests/models/tf1", "copy"));
    TF_Tensor *path = must_fetch(&second, "path", NULL);
    const TF_TString *text = TF_TensorData(path);
    const char *end = "/copy/assets/words.txt";
    ck_assert(memmem(TF_TString_GetDataPointer(text), TF_TString_GetSize(text), end, strlen(end)));
    TF_DeleteTensor(path);
}
END_TEST

START_TEST(files_rewritten_in_place_are_never_stale) {
    const char *directory = write_model("model", WIDE, 2, "init");
    write_model("next", WIDE, 3, "init");
    if (_i)
        await_settled("model/" SHARD);
    reopen(&first, directory);
    forget_growth();
    reopen(&second, directory);
    if (_i && !getenv("TFD_TRANSPORT"))
        ck_assert_int_lt(growth(TFD_STAT_BYTES_HASHED), WIDE_BYTES / 100);

    overwrite_from("model/" SHARD, "next/" SHARD);
    assert_unloadable(directory, TF_DATA_LOSS);
    overwrite_from("model/variables/variables.index", "next/variables/variables.index");
    reopen(&second, directory);
    ck_assert_float_eq(weight_of(&second, 1, WIDE), 3);
    ck_assert_float_eq(weight_of(&first, 1, WIDE), 2);
}
END_TEST

START_TEST(a_checkpoint_that_comes_or_goes_is_noticed) {
    const char *directory = write_model("model", NARROW, 2, "init");
    const char *variables = scratch_path("model/variables"), *aside = scratch_path("aside");
    for (int i = 0; i < 2; i++) {
        ck_assert_int_eq(rename(variables, aside), 0);
        reopen(&first, directory);
        ck_assert_ptr_null(try_fetch(&first, "weights", NULL, status));
        ck_assert_int_eq(rename(aside, variables), 0);
        reopen(&first, directory);
        ck_assert_float_eq(weight_of(&first, 1, NARROW), 2);
    }
    ck_assert_int_eq(unlink(scratch_path("model/" SHARD)), 0);
    assert_unloadable(directory, TF_NOT_FOUND);
}
END_TEST

START_TEST(a_blank_session_on_a_loaded_graph_has_no_values) {
    reopen(&first, write_model("model", NARROW, 2, "init"));
    weight_of(&first, 1, NARROW);
    TestModel blank = {first.graph, open_session(first.graph)};
    ck_assert_ptr_null(try_fetch(&blank, "weights", NULL, status));
    assert_status(status, TF_FAILED_PRECONDITION, "has no value");
    close_session(blank.session);
}
END_TEST

START_TEST(nodes_added_to_one_graph_are_its_own) {
    const char *directory = write_model("model", NARROW, 2, "init");
    reopen(&first, directory);
    reopen(&second, directory);
    add_op(first.graph, "Neg", "added", OUTPUTS(find_output(first.graph, "note")));
    add_op(second.graph, "Square", "added", OUTPUTS(find_output(second.graph, "note")));
    ck_assert_int_eq(fetch_number(&first, "added"), -7);
    ck_assert_int_eq(fetch_number(&second, "added"), 49);
    reopen(&second, directory);
    ck_assert_ptr_null(TF_GraphOperationByName(second.graph, "added"));
}
END_TEST

START_TEST(a_copy_knows_the_names_of_the_model) {
    const char *directory = write_model("model", NARROW, 2, "init");
    reopen(&first, directory);
    TF_OperationDescription *twin = TF_NewOperation(first.graph, "NoOp", "note");
    ck_assert_ptr_null(TF_FinishOperation(twin, status));
    assert_status(status, TF_INVALID_ARGUMENT, "already");
    ck_assert_int_eq(fetch_number(&first, "note"), 7);
}
END_TEST

START_TEST(an_edit_after_a_run_does_not_reach_the_model) {
    TF_Buffer *graph_def = make_frozen_graph(NARROW, 2);
    first = open_graph_def(graph_def);
    ck_assert_float_eq(weight_of(&first, NARROW, NARROW), 2);
    TF_Input weights = {TF_GraphOperationByName(first.graph, "y"), 1};
    TF_UpdateEdge(first.graph, find_output(first.graph, "x"), weights, status);
    assert_ok(status);
    second = open_graph_def(graph_def);
    ck_assert_float_eq(weight_of(&second, NARROW, NARROW), 2);
    TF_DeleteBuffer(graph_def);
}
END_TEST

START_TEST(frozen_graphs_share_until_one_is_edited) {
    TF_Buffer *graph_def = make_frozen_graph(NARROW, 2), *other = make_frozen_graph(NARROW, 3);
    first = open_graph_def(graph_def);
    weight_of(&first, NARROW, NARROW);
    forget_growth();
    second = open_graph_def(graph_def);
    ck_assert_float_eq(weight_of(&second, NARROW, NARROW), 2);
    assert_nothing_was_made();

    TestModel edited = open_graph_def(graph_def);
    TF_Input weights = {TF_GraphOperationByName(edited.graph, "y"), 1};
    TF_UpdateEdge(edited.graph, find_output(edited.graph, "x"), weights, status);
    assert_ok(status);
    ck_assert_float_eq(weight_of(&edited, NARROW, NARROW), 1);
    ck_assert_float_eq(weight_of(&first, NARROW, NARROW), 2);
    close_test_model(&edited);

    close_test_model(&second);
    second = open_graph_def(other);
    ck_assert_float_eq(weight_of(&second, NARROW, NARROW), 3);
    TF_DeleteBuffer(graph_def);
    TF_DeleteBuffer(other);
}
END_TEST

// How many different files of that size this process has open.
static int count_files(size_t size) {
    ino_t inodes[2] = {0};
    int count = 0;
    for (int descriptor = 0; descriptor < 256; descriptor++) {
        struct stat facts;
        if (fstat(descriptor, &facts) < 0 || (size_t)facts.st_size != size ||
            facts.st_ino == inodes[0])
            continue;
        ck_assert_int_lt(count, 2);
        inodes[count++] = facts.st_ino;
    }
    return count;
}

START_TEST(importers_keep_one_graph_def_between_them) {
    TF_Buffer *graph_def = make_frozen_graph(WIDE, 2);
    first = open_graph_def(graph_def);
    second = open_graph_def(graph_def);
    ck_assert_int_gt(graph_def->length, WIDE_BYTES);
    if (!getenv("TFD_TRANSPORT"))
        ck_assert_int_eq(count_files(graph_def->length), 1);
    TF_DeleteBuffer(graph_def);
    close_test_model(&first);
    daemon_restart();
    ck_assert_float_eq(weight_of(&second, 1, WIDE), 2);
}
END_TEST

static void compute_thrice(void *kernel, TF_OpKernelContext *context) {
    (void)kernel;
    compute_scaled(context, 3);
}

static bool scales_by(const char *text, ComputeFunction *compute, float factor) {
    register_float_op("Scale", compute);
    TF_Buffer *graph_def = TF_NewBuffer();
    TFD_GraphDefFromText(&(TF_Buffer){text, strlen(text)}, graph_def, status);
    first = open_graph_def(graph_def);
    TF_DeleteBuffer(graph_def);
    return run_scalar(&first, "y", 1) == factor;
}

START_TEST(each_process_runs_its_own_custom_op) {
#define X "node { name: 'x' op: 'Placeholder' attr { key: 'dtype' value { type: DT_FLOAT } } }"
    static const char *const texts[] = {
        X "node { name: 'y' op: 'Scale' input: 'x' }",
        X "node { name: 'y' op: 'f' input: 'x' }"
          "library { function { signature { name: 'f' input_arg { name: 'a' type: DT_FLOAT }"
          "                                 output_arg { name: 'b' type: DT_FLOAT } }"
          "  node_def { name: 's' op: 'Scale' input: 'a' } ret { key: 'b' value: 's:y:0' } } }",
    };
    pid_t child = fork();
    if (child == 0)
        _exit(!scales_by(texts[_i], compute_thrice, 3));
    ck_assert(scales_by(texts[_i], compute_twice, 2));
    assert_child_succeeds(child);
}
END_TEST

START_TEST(a_fork_and_a_restart_find_the_model_again) {
    reopen(&first, write_model("model", NARROW, 2, "init"));
    weight_of(&first, 1, NARROW);
    forget_growth();
    pid_t child = fork();
    if (child == 0) {
        must_run_target(&first, "double", NULL);
        _exit(weight_of(&first, 1, NARROW) != 4);
    }
    assert_child_succeeds(child);
    ck_assert_int_eq(growth(TFD_STAT_MODEL_LOADS), 0);
    ck_assert_float_eq(weight_of(&first, 1, NARROW), 2);
    daemon_restart();
    ck_assert_float_eq(weight_of(&first, 1, NARROW), 2);
}
END_TEST

START_TEST(fifty_lengths_are_planned_once_and_their_weights_hashed_once) {
    reopen(&first, write_model("model", WIDE, 2, "init"));
    forget_growth();
    for (int length = 1; length <= 50; length++)
        ck_assert_float_eq(weight_of(&first, length, WIDE), 2);
    ck_assert_int_eq(growth(TFD_STAT_BYTES_HASHED), WIDE_BYTES);
    ck_assert_int_lt(growth(TFD_STAT_BYTES_PACKED), 3 * WIDE_BYTES);
    ck_assert_int_eq(growth(TFD_STAT_PLANS_MADE), 50);
    for (int i = 0; i < 100; i++)
        ck_assert_float_eq(weight_of(&first, 1 + i * 7 % 50, WIDE), 2);
    assert_nothing_was_made();
    ck_assert_int_eq(growth(TFD_STAT_BYTES_HASHED), 0);
}
END_TEST

static float first_element(const char *fetch, int rows) {
    TF_Tensor *x = make_floats(NULL, DIMS(rows, WIDE));
    *(float *)TF_TensorData(x) = 1;
    TF_Tensor *y = must_fetch(&first, fetch, FEEDS({"x", x}));
    float element = *(float *)TF_TensorData(y);
    TF_DeleteTensor(x);
    TF_DeleteTensor(y);
    return element;
}

START_TEST(scaled_weights_are_told_apart_without_hashing_them) {
    reopen(&first, write_model("model", WIDE, 2, "init"));
    forget_growth();
    for (int rows = 1; rows <= 3; rows++) {
        ck_assert_float_eq(first_element("halved", rows), 1);
        ck_assert_float_eq(first_element("negated", rows), -1);
        ck_assert_float_eq(first_element("y", rows), 2);
    }
    ck_assert_int_eq(growth(TFD_STAT_BYTES_HASHED), WIDE_BYTES);
}
END_TEST

Suite *test_suite(void) {
    TCase *tcase = tcase_create("sharing");
    tcase_add_checked_fixture(tcase, building_setup, teardown);
    tcase_add_test(tcase, any_path_leads_to_one_copy);
    tcase_add_test(tcase, processes_that_load_at_once_load_once);
    tcase_add_loop_test(tcase, a_write_stays_in_its_session, 0, 2);
    tcase_add_test(tcase, a_partial_run_writes_to_its_own_session);
    tcase_add_test(tcase, a_session_that_has_written_still_shares_the_other_weights);
    tcase_add_test(tcase, each_session_has_its_own_random_numbers);
    tcase_add_test(tcase, an_init_op_that_writes_runs_for_each_client);
    tcase_add_test(tcase, assets_are_part_of_a_model);
    tcase_add_test(tcase, a_large_asset_rewritten_through_a_mapping_is_not_stale);
    tcase_add_test(tcase, a_copy_is_given_its_own_asset_paths);
    tcase_add_loop_test(tcase, files_rewritten_in_place_are_never_stale, 0, 2);
    tcase_add_test(tcase, a_checkpoint_that_comes_or_goes_is_noticed);
    tcase_add_test(tcase, a_blank_session_on_a_loaded_graph_has_no_values);
    tcase_add_test(tcase, a_copy_knows_the_names_of_the_model);
    tcase_add_test(tcase, an_edit_after_a_run_does_not_reach_the_model);
    tcase_add_test(tcase, nodes_added_to_one_graph_are_its_own);
    tcase_add_test(tcase, frozen_graphs_share_until_one_is_edited);
    tcase_add_loop_test(tcase, each_process_runs_its_own_custom_op, 0, 2);
    tcase_add_test(tcase, importers_keep_one_graph_def_between_them);
    tcase_add_test(tcase, a_fork_and_a_restart_find_the_model_again);
    tcase_add_test(tcase, scaled_weights_are_told_apart_without_hashing_them);
    tcase_add_test(tcase, fifty_lengths_are_planned_once_and_their_weights_hashed_once);
    Suite *suite = suite_create("sharing");
    suite_add_tcase(suite, tcase);
    return suite;
}
