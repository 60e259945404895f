// Models that are pinned under a name.
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "support/building.h"
#include "support/daemon.h"
#include "support/sharing.h"
#include "support/stats.h"
#include "support/suite.h"

static TestModel open_pinned(const char *name) {
    TestModel model = {TF_NewGraph()};
    TF_Status *outcome = TF_NewStatus();
    model.session = TFD_OpenModel(NULL, name, model.graph, NULL, outcome);
    assert_ok(outcome);
    TF_DeleteStatus(outcome);
    return model;
}

static float pinned_weight(const char *name) {
    TestModel model = open_pinned(name);
    float weight = weight_of(&model, 1, NARROW);
    close_test_model(&model);
    return weight;
}

// Warms the model, pins it and closes it.
static void pin(const char *name, TestModel model) {
    weight_of(&model, 1, NARROW);
    TFD_PinModel(name, model.graph, status);
    assert_ok(status);
    close_test_model(&model);
}

static void pin_saved(const char *name, const char *directory, float weight) {
    pin(name, open_saved_model(write_model(directory, NARROW, weight, "init")));
}

static void pin_frozen(const char *name, float weight) {
    TF_Buffer *graph_def = make_frozen_graph(NARROW, weight);
    pin(name, open_graph_def(graph_def));
    TF_DeleteBuffer(graph_def);
}

static void print_model(void *listing, const TFD_ModelInfo *model) {
    ck_assert_int_gt(model->bytes, 0);
    fprintf(listing, "%s %s %s %d;", model->name ? model->name : "-",
            model->export_dir ? strrchr(model->export_dir, '/') : "-",
            model->tag_count == 1 ? model->tags[0] : "-", (int)model->users);
}

// Graphs are released in the background, so a list takes a moment to come right.
static void await_list(const char *expected) {
    char text[256];
    do {
        usleep(1000);
        *text = '\0';
        FILE *listing = fmemopen(text, sizeof text, "w");
        TFD_ListModels(print_model, listing, status);
        fclose(listing);
        assert_ok(status);
    } while (strcmp(text, expected) != 0);
}

START_TEST(a_pinned_model_is_warm_and_needs_no_files) {
    pin_saved("m", "model", 2);
    ck_assert_int_eq(rename(scratch_path("model"), scratch_path("gone")), 0);
    TFD_DropUnusedModels(status);
    int64_t plans = daemon_stat(TFD_STAT_PLANS_MADE);
    ck_assert_float_eq(pinned_weight("m"), 2);
    ck_assert_int_eq(daemon_stat(TFD_STAT_PLANS_MADE), plans);

    TF_Buffer *meta_graph = TF_NewBuffer();
    TestModel model = {graph, TFD_OpenModel(NULL, "m", graph, meta_graph, status)};
    assert_ok(status);
    assert_holds(meta_graph, PROTO("serving_default"));
    must_run_target(&model, "double", NULL);
    TFD_PinModel("again", graph, status);
    close_session(model.session);
    ck_assert_float_eq(pinned_weight("again"), 2);
}
END_TEST

START_TEST(the_list_follows_uses_and_names) {
    pin_saved("a", "model", 2);
    pin_frozen("b", 3);
    TestModel model = open_pinned("a");
    TFD_PinModel("c", model.graph, status);
    await_list("a /model serve 1;c /model serve 1;b - - 0;");
    TFD_UnpinModel("a", status);
    TFD_UnpinModel("b", status);
    TFD_UnpinModel("c", status);
    await_list("- /model serve 1;");
    ck_assert_float_eq(weight_of(&model, 1, NARROW), 2);
    close_test_model(&model);
    await_list("");

    model = open_saved_model(scratch_path("model"));
    close_test_model(&model);
    await_list("- /model serve 0;");
    TFD_DropUnusedModels(status);
    ck_assert_int_eq(daemon_stat(TFD_STAT_MODEL_BYTES), 0);
}
END_TEST

static atomic_int newest_seen;

static void *open_and_run(void *unused) {
    while (newest_seen < 9) {
        int version = (int)pinned_weight("m");
        ck_assert_int_ge(version, newest_seen);
        newest_seen = version;
    }
    return unused;
}

START_TEST(a_replacement_fails_no_request) {
    pin_saved("m", "model", 1);
    TestModel old = open_pinned("m");
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, open_and_run, NULL), 0);
    for (int version = 2; version <= 9; version++) {
        pin_saved("m", "model", (float)version);
        while (newest_seen != version)
            ck_assert_float_eq(weight_of(&old, 1, NARROW), 1);
    }
    pthread_join(thread, NULL);
    close_test_model(&old);
    await_list("m /model serve 0;");
}
END_TEST

START_TEST(a_refused_replacement_keeps_the_old_model) {
    pin_saved("m", "model", 2);
    TestModel edited = open_saved_model(write_model("next", NARROW, 3, "init"));
    add_int(edited.graph, "added", 1);
    TestModel unshared = open_saved_model(write_model("random", NARROW, 3, "init_by_chance"));
    TF_Graph *graphs[] = {graph, edited.graph, unshared.graph};
    for (int i = 0; i < 3; i++) {
        TFD_PinModel("m", graphs[i], status);
        assert_status(status, TF_FAILED_PRECONDITION, "only a shared model");
    }
    close_test_model(&edited);
    close_test_model(&unshared);
    ck_assert_float_eq(pinned_weight("m"), 2);
}
END_TEST

START_TEST(bad_arguments) {
    pin_frozen("m", 2);
    ck_assert_ptr_null(TFD_OpenModel(NULL, "other", graph, NULL, status));
    assert_status(status, TF_NOT_FOUND, "no model is pinned as 'other'");
    TFD_UnpinModel("other", status);
    assert_status(status, TF_NOT_FOUND, "no model is pinned as 'other'");
    const char *names[] = {NULL, "", "a\nb"};
    for (int i = 0; i < 3; i++) {
        TFD_PinModel(names[i], graph, status);
        assert_status(status, TF_INVALID_ARGUMENT, "name");
        TFD_UnpinModel(names[i], status);
        assert_status(status, TF_INVALID_ARGUMENT, "name");
        ck_assert_ptr_null(TFD_OpenModel(NULL, names[i], graph, NULL, status));
        assert_status(status, TF_INVALID_ARGUMENT, "name");
    }
    TFD_PinModel("m", NULL, status);
    assert_status(status, TF_INVALID_ARGUMENT, "graph");
    TFD_ListModels(NULL, NULL, status);
    assert_status(status, TF_INVALID_ARGUMENT, "visitor");
    add_int(graph, "first", 1);
    ck_assert_ptr_null(TFD_OpenModel(NULL, "m", graph, NULL, status));
    assert_status(status, TF_INVALID_ARGUMENT, "empty graph");
}
END_TEST

static void assert_lost(TestModel *model) {
    ck_assert_ptr_null(try_fetch(model, "w", NULL, status));
    ck_assert_int_eq(TF_GetCode(status), TF_DATA_LOSS);
    close_test_model(model);
}

START_TEST(a_session_keeps_its_version_through_a_fork_and_a_restart) {
    pin_saved("saved", "model", 2);
    pin_frozen("frozen", 3);
    TestModel saved = open_pinned("saved"), frozen = open_pinned("frozen");
    pin_saved("saved", "next", 4);
    pin_frozen("frozen", 5);
    pid_t child = fork();
    if (child == 0)
        _exit(weight_of(&saved, 1, NARROW) != 2 || weight_of(&frozen, 1, NARROW) != 3);
    assert_child_succeeds(child);

    daemon_restart();
    pin_frozen("frozen", 3);
    ck_assert_float_eq(weight_of(&saved, 1, NARROW), 2);
    ck_assert_float_eq(weight_of(&frozen, 1, NARROW), 3);

    daemon_restart();
    pin_saved("saved", "model", 6);
    pin_frozen("frozen", 5);
    assert_lost(&saved);
    assert_lost(&frozen);
}
END_TEST

Suite *test_suite(void) {
    TCase *tcase = tcase_create("pins");
    tcase_add_checked_fixture(tcase, building_setup, building_teardown);
    tcase_add_test(tcase, a_pinned_model_is_warm_and_needs_no_files);
    tcase_add_test(tcase, the_list_follows_uses_and_names);
    tcase_add_test(tcase, a_replacement_fails_no_request);
    tcase_add_test(tcase, a_refused_replacement_keeps_the_old_model);
    tcase_add_test(tcase, bad_arguments);
    tcase_add_test(tcase, a_session_keeps_its_version_through_a_fork_and_a_restart);
    Suite *suite = suite_create("pins");
    suite_add_tcase(suite, tcase);
    return suite;
}
