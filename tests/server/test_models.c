// The cache of models: how long they linger, and clients that are slow or may not read.
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/socket.h>

#include "server/operator.h"
#include "support/sharing.h"
#include "support/stats.h"
#include "support/suite.h"

static void add_users(void *sum, const TFD_ModelInfo *model) {
    *(int64_t *)sum += model->users;
}

static int64_t count_users(void) {
    int64_t sum = 0;
    TFD_ListModels(add_users, &sum, NULL);
    return sum;
}

static void use_once(const char *directory, int width) {
    TestModel model = open_saved_model(directory);
    weight_of(&model, 1, width);
    close_test_model(&model);
    AWAIT(count_users() == 0);
}

static bool is_loaded(const char *directory) {
    int64_t loads = daemon_stat(TFD_STAT_MODEL_LOADS);
    TestModel model = open_saved_model(directory);
    close_test_model(&model);
    return daemon_stat(TFD_STAT_MODEL_LOADS) == loads;
}

static long resident_bytes(void) {
    char text[256];
    read_proc((pid_t)daemon_stat(TFD_STAT_WORKER_PID), "statm", text, sizeof text);
    return strtol(strchr(text, ' '), NULL, 10) * getpagesize();
}

START_TEST(an_unused_model_goes_when_its_time_is_up) {
    restart_with("model_linger_seconds = 0.05");
    use_once(write_model("model", NARROW, 2, "init"), NARROW);
    TestModel used = open_saved_model(write_model("used", NARROW, 3, "init"));
    TestModel pinned = open_saved_model(write_model("pinned", NARROW, 4, "init"));
    TFD_PinModel("m", pinned.graph, NULL);
    close_test_model(&pinned);
    AWAIT(count_users() == 1);
    wait_for_stat(TFD_STAT_MODELS, 2);
    ck_assert(is_loaded(scratch_path("used")) && is_loaded(scratch_path("pinned")));
    close_test_model(&used);
}
END_TEST

START_TEST(a_reload_shortens_the_time_and_the_memory_goes_back) {
    const int width = 2500;
    restart_with("model_linger_seconds = 1000");
    const char *directory = write_model("model", width, 2, "init");
    daemon_restart(); // so that nothing but the model is large
    use_once(directory, width);
    ck_assert(is_loaded(directory));
    int64_t bytes = daemon_stat(TFD_STAT_MODEL_BYTES);
    ck_assert_int_ge(bytes, 2LL * width * width * 4);
    long before = resident_bytes();
    reload_with("model_linger_seconds = 0");
    wait_for_stat(TFD_STAT_MODELS, 0);
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__) // which keep what is freed
    AWAIT(resident_bytes() < before - bytes * 9 / 10);
#endif
    ck_assert_int_gt(before, bytes);
}
END_TEST

// Each has its weights twice, as restored and as packed: a little under 10 MB.
START_TEST(the_longest_unused_makes_room_within_the_budget) {
    restart_with("model_linger_seconds = 1000\nmodel_memory_budget = 25M");
    const char *older = write_model("older", WIDE, 1, "init");
    const char *newer = write_model("newer", WIDE - 1, 2, "init");
    const char *newest = write_model("newest", WIDE - 2, 3, "init");
    const char *huge = write_model("huge", 2 * WIDE, 4, "init");
    use_once(older, WIDE);
    use_once(newer, WIDE - 1);
    use_once(huge, 2 * WIDE);
    wait_for_stat(TFD_STAT_MODELS, 2);
    use_once(newest, WIDE - 2);
    wait_for_stat(TFD_STAT_MODELS, 2);
    ck_assert(is_loaded(newer) && is_loaded(newest) && !is_loaded(older));
}
END_TEST

// Two versions of one graph, each with 32 MB as restored and as packed, of which the limit has room
// for one.
START_TEST(a_lingering_model_gives_way_at_the_limit_of_memory) {
    const int width = 2000;
    const char *older = write_model("older", width, 1, "init");
    const char *newer = write_model("newer", width, 2, "init");
    restart_with("model_linger_seconds = 1000\nuser_memory = 56M");
    use_once(older, width);
    ck_assert_int_eq(daemon_stat(TFD_STAT_MODELS), 1);
    TestModel model = open_saved_model(newer);
    ck_assert_float_eq(weight_of(&model, 1, width), 2);
    ck_assert_int_eq(daemon_stat(TFD_STAT_MODELS), 1);
    close_test_model(&model);
}
END_TEST

enum {
    VERSIONS = 2,
    CHURNERS = 4,
};

static void *churn(void *directories) {
    for (int round = 0; round < 30; round++) {
        int version = round % VERSIONS;
        TestModel model = open_saved_model(((const char **)directories)[version]);
        float weight = (float)version + 1;
        ck_assert_float_eq(weight_of(&model, 1 + round % 3, NARROW), weight);
        if (round % 3 == 0)
            TFD_PinModel("m", model.graph, NULL);
        must_run_target(&model, "double", NULL);
        ck_assert_float_eq(weight_of(&model, 1, NARROW), 2 * weight);
        close_test_model(&model);
        if (round % 5 == 0)
            TFD_UnpinModel("m", NULL);
        if (round % 7 == 0)
            TFD_DropUnusedModels(NULL);
        count_users();
    }
    return NULL;
}

START_TEST(models_are_loaded_written_pinned_and_dropped_all_at_once) {
    restart_with("model_linger_seconds = 0.001");
    const char *directories[VERSIONS] = {write_model("older", NARROW, 1, "init"),
                                         write_model("newer", NARROW, 2, "init")};
    pthread_t threads[CHURNERS];
    for (int i = 0; i < CHURNERS; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, churn, directories), 0);
    for (int i = 0; i < CHURNERS; i++)
        pthread_join(threads[i], NULL);
    TFD_UnpinModel("m", NULL);
    wait_for_stat(TFD_STAT_MODELS, 0);
}
END_TEST

static void start_loading(Peer *peer, const char *directory) {
    assert_success(peer_call(peer, MESSAGE(NewGraph, new_graph, .graph = GRAPH)));
    peer_call(peer, MESSAGE(LoadSavedModel, load_saved_model, .session = SESSION, .graph = GRAPH,
                            .directory = {strlen(directory), (uint8_t *)directory}, .n_tags = 1,
                            .tags = (char *[]){"serve"}));
}

static bool is_event(const Peer *peer) {
    return peer->response->kind_case == TFD__RESPONSE__KIND_EVENT;
}

static bool asks_for(const Peer *peer, const char *name, char ret_path[static PATH_MAX]) {
    ck_assert(is_event(peer));
    const Tfd__Event *event = peer->response->event;
    bool opens = event->kind_case == TFD__EVENT__KIND_OPEN_FILE;
    ProtobufCBinaryData path = opens ? event->open_file->path : event->stat_file->path;
    snprintf(ret_path, PATH_MAX, "%.*s", (int)path.len, path.data);
    return strstr(ret_path, name);
}

static void answer_truly(Peer *peer, const char *path) {
    int file = open(path, O_RDONLY);
    peer_send(peer, peer->response->id,
              MESSAGE(Answer, answer, .code = file < 0 ? TF_NOT_FOUND : TF_OK), file);
    close(file);
    peer_receive(peer);
}

// Answers events truly until one asks to open the shard, whose id it returns.
static uint64_t answer_until_shard(Peer *peer) {
    for (char path[PATH_MAX]; !asks_for(peer, SHARD, path);)
        answer_truly(peer, path);
    return peer->response->id;
}

static const Tfd__Response *finish_loading(Peer *peer) {
    for (char path[PATH_MAX]; is_event(peer); answer_truly(peer, path))
        asks_for(peer, "", path);
    return peer->response;
}

// Gives that answer each time that the shard is asked for.
static const Tfd__Response *load_answering(const char *directory, Peer *peer, TF_Code code,
                                           int descriptor) {
    start_loading(peer, directory);
    while (is_event(peer)) {
        peer_send(peer, answer_until_shard(peer), MESSAGE(Answer, answer, .code = code),
                  descriptor);
        peer_receive(peer);
    }
    return peer->response;
}

START_TEST(a_client_that_cannot_read_a_loaded_model_does_not_get_it) {
    const char *directory = write_model("model", WIDE, 2, "init");
    await_settled("model/" SHARD);
    TestModel model = open_saved_model(directory);
    const int modes[] = {O_RDONLY, O_WRONLY, O_PATH};
    for (int i = 0; i < 4; i++) {
        Peer peer = peer_connect();
        int shard = i < 3 ? open(scratch_path("model/" SHARD), modes[i]) : -1;
        const Tfd__Response *reply =
            load_answering(directory, &peer, i < 3 ? TF_OK : TF_PERMISSION_DENIED, shard);
        ck_assert_int_eq(reply->code == TF_OK, i == 0);
        close(shard);
        peer_close(&peer);
    }
    close_test_model(&model);
}
END_TEST

// The root of a FUSE mount that is some other user's alone, or -1 if this process cannot make one.
static int open_private_mount(void) {
    int device = open("/dev/fuse", O_RDWR);
    char options[64];
    snprintf(options, sizeof options, "fd=%d,rootmode=100600,user_id=4242,group_id=4242", device);
    const char *path = scratch_write("mount", "", 0);
    bool is_mounted = unshare(CLONE_NEWNS) == 0 &&
                      mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0 &&
                      mount("private", path, "fuse", 0, options) == 0;
    int file = is_mounted ? open(path, O_PATH) : -1;
    if (is_mounted)
        ck_assert_int_eq(umount2(path, MNT_DETACH), 0);
    close(device);
    return file;
}

START_TEST(a_file_that_only_its_client_may_examine_is_read_through_the_client) {
    int file = open_private_mount();
    if (file < 0) {
        puts("models: a test SKIPPED, as it needs root and FUSE");
        return;
    }
    Peer peer = peer_connect();
    uint64_t id = peer_call(&peer, DESCRIBE_ANYTHING)->id;
    peer_send(&peer, id, MESSAGE(Answer, answer, .size = 100), file);
    peer_receive(&peer);
    ck_assert(is_event(&peer));
    ck_assert_int_eq(peer.response->event->kind_case, TFD__EVENT__KIND_READ_FILE);
    ck_assert_int_eq(peer.response->event->read_file->size, 100);
    peer_close(&peer);
    close(file);
}
END_TEST

START_TEST(a_stuck_load_holds_up_no_run_and_no_load_for_long) {
    TestModel other = open_saved_model(write_model("other", WIDE, 3, "init"));
    const char *directory = write_model("model", NARROW, 2, "init");
    Peer stuck = peer_connect();
    start_loading(&stuck, directory);
    answer_until_shard(&stuck);
    ck_assert_float_eq(weight_of(&other, 1, WIDE), 3);
    TestModel model = open_saved_model(directory);
    ck_assert_float_eq(weight_of(&model, 1, NARROW), 2);
    peer_close(&stuck);
    close_test_model(&model);
    close_test_model(&other);
}
END_TEST

START_TEST(a_load_that_was_overtaken_leaves_one_copy) {
    const char *directory = write_model("model", NARROW, 2, "init");
    Peer slow = peer_connect();
    start_loading(&slow, directory);
    answer_until_shard(&slow);
    TestModel model = open_saved_model(directory);
    assert_success(finish_loading(&slow));
    wait_for_stat(TFD_STAT_MODELS, 1);
    AWAIT(count_users() == 2);
    peer_close(&slow);
    close_test_model(&model);
}
END_TEST

// The second is past reading the model's file, and so waits for the first, when the first ends.
START_TEST(a_load_outlives_the_one_that_it_waited_for) {
    const char *directory = write_model("model", NARROW, 2, "init");
    Peer first = peer_connect(), second = peer_connect();
    start_loading(&first, directory);
    uint64_t id = answer_until_shard(&first);
    start_loading(&second, directory);
    char path[PATH_MAX];
    while (!asks_for(&second, ".pbtxt", path))
        answer_truly(&second, path);
    int file = open(path, O_RDONLY);
    peer_send(&second, second.response->id, MESSAGE(Answer, answer), file);
    close(file);

    if (_i == 0)
        peer_send(&first, id, MESSAGE(Answer, answer, .code = TF_PERMISSION_DENIED), -1);
    else if (_i == 1)
        peer_send(&first, 0, MESSAGE(Cancel, cancel, id), -1);
    else
        shutdown(first.socket, SHUT_RDWR);
    peer_receive(&second);
    assert_success(finish_loading(&second));
    peer_close(&first);
    peer_close(&second);
}
END_TEST

Suite *test_suite(void) {
    TCase *tcase;
    Suite *suite = suite_with_daemon("models", &tcase);
    tcase_add_test(tcase, an_unused_model_goes_when_its_time_is_up);
    tcase_add_test(tcase, a_reload_shortens_the_time_and_the_memory_goes_back);
    tcase_add_test(tcase, the_longest_unused_makes_room_within_the_budget);
    tcase_add_test(tcase, a_lingering_model_gives_way_at_the_limit_of_memory);
    tcase_add_test(tcase, models_are_loaded_written_pinned_and_dropped_all_at_once);
    tcase_add_test(tcase, a_client_that_cannot_read_a_loaded_model_does_not_get_it);
    tcase_add_test(tcase, a_file_that_only_its_client_may_examine_is_read_through_the_client);
    tcase_add_test(tcase, a_stuck_load_holds_up_no_run_and_no_load_for_long);
    tcase_add_test(tcase, a_load_that_was_overtaken_leaves_one_copy);
    tcase_add_loop_test(tcase, a_load_outlives_the_one_that_it_waited_for, 0, 3);
    return suite;
}
