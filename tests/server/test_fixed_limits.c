// The limits of docs/reliability.md, under a cap on memory. Each refusal names the limit that it
// met, and the worker carries on.
#include <stdio.h>
#include <sys/resource.h>

#include "server/operator.h"
#include "support/api.h"
#include "support/suite.h"
#include "tfd/client.h"

#define ANY_FLOAT TENSORS(TF_FLOAT, .content = BYTES("1234"))

// The tags of fields, in a SavedModel, a GraphDef and within.
enum {
    META_GRAPH = 2 << 3 | 2,
    NODE = 1 << 3 | 2,
    NODE_ATTR = 5 << 3 | 2,
    ENTRY_VALUE = 2 << 3 | 2,
    ATTR_FUNCTION = 10 << 3 | 2,
    FUNCTION_ATTR = 2 << 3 | 2,
};

static Peer peer;

static void setup(void) {
    restart_with("user_memory = 256M");
    peer = peer_open_session();
}

static void teardown(void) {
    assert_runs(&peer, 1);
    peer_close(&peer);
}

static void raise_cap(void) {
    reload_with("user_memory = 2G");
    peer_metric(&peer, "so that the worker has heard");
}

static const Tfd__Response *import(ProtobufCBinaryData graph_def) {
    return peer_call(&peer, MESSAGE(ImportGraph, import_graph, GRAPH, graph_def));
}

static const Tfd__Response *import_text(const char *text) {
    ProtobufCBinaryData content = {strlen(text), (uint8_t *)text};
    peer_call(&peer, MESSAGE(Transcode, transcode, "GraphDef", content));
    return import(assert_success(peer.response)->serialized->content);
}

static char *draft;
static size_t draft_size;

// For the text of a graph, which import_draft() closes.
static FILE *open_draft(void) {
    return open_memstream(&draft, &draft_size);
}

static const Tfd__Response *import_draft(FILE *out) {
    ck_assert_int_eq(fclose(out), 0);
    import_text(draft);
    free(draft);
    return peer.response;
}

static void assert_gives(const Tfd__Run *run, ProtobufCBinaryData expected) {
    ProtobufCBinaryData result = assert_success(peer_call(&peer, run))->outputs->values[0]->content;
    ck_assert_uint_eq(result.len, expected.len);
    ck_assert_mem_eq(result.data, expected.data, expected.len);
}

START_TEST(the_size_of_a_frame) {
    Peer other = peer_connect();
    ck_assert_int_eq(write(other.socket, "\0\0\0\x80", 4), 4);
    assert_fault(&other, "at most 2147483647 bytes");
    peer_close(&other);
}
END_TEST

START_TEST(the_size_of_an_immediate_request) {
    static uint8_t name[1 << 20];
    Tfd__Remove *request = MESSAGE(Remove, remove, {sizeof name, name});
    assert_reply(peer_call(&peer, request), TF_INVALID_ARGUMENT, "at most 1048576 bytes");
}
END_TEST

// Makes what lies from `start` to `end` a field with this tag, and returns where that starts.
static uint8_t *wrap(uint8_t *start, const uint8_t *end, uint8_t tag) {
    size_t size = (size_t)(end - start);
    for (int shift = 21; shift >= 0; shift -= 7)
        *--start = (uint8_t)((size >> shift & 0x7f) | (shift < 21 ? 0x80 : 0));
    *--start = tag;
    return start;
}

START_TEST(nesting) {
    static uint8_t bytes[1 << 20];
    uint8_t *end = bytes + sizeof bytes, *start = end;
    while (start - bytes > 64)
        start = wrap(wrap(wrap(start, end, ENTRY_VALUE), end, FUNCTION_ATTR), end, ATTR_FUNCTION);
    start = wrap(wrap(wrap(start, end, ENTRY_VALUE), end, NODE_ATTR), end, NODE);
    assert_reply(import((ProtobufCBinaryData){(size_t)(end - start), start}), TF_INVALID_ARGUMENT,
                 "nest more than 100 deep");
}
END_TEST

static void describe_meta_graphs(size_t count, TF_Status *status) {
    uint8_t *saved_model = calloc(count, 2);
    for (size_t i = 0; i < count; i++)
        saved_model[2 * i] = META_GRAPH;
    scratch_write("saved_model.pb", saved_model, 2 * count);
    free(saved_model);
    TF_Buffer *description = TF_NewBuffer();
    TFD_DescribeSavedModel(scratch_dir(), description, status);
    TF_DeleteBuffer(description);
}

START_TEST(meta_graphs) {
    TF_Status *status = TF_NewStatus();
    describe_meta_graphs(1024, status);
    assert_ok(status);
    describe_meta_graphs(1025, status);
    assert_status(status, TF_UNIMPLEMENTED, "more than 1024 meta graphs");
    TF_DeleteStatus(status);
}
END_TEST

START_TEST(rank) {
    int64_t dims[17] = {0};
    assert_success(peer_call(&peer, RUN("x", TENSORS(TF_FLOAT, 16, dims), "doubled")));
    assert_reply(peer_call(&peer, RUN("x", TENSORS(TF_FLOAT, 17, dims), "doubled")),
                 TF_UNIMPLEMENTED, "at most 16 dimensions");
}
END_TEST

// `optional0` holds a float, and so `optionalN` has variants N deep within it.
START_TEST(nesting_of_variants) {
    FILE *out = open_draft();
    fputs("node { name: 'a' op: 'Placeholder' attr { key: 'dtype' value { type: DT_FLOAT } } }"
          "node { name: 'optional0' op: 'OptionalFromValue' input: 'a'"
          "       attr { key: 'Toutput_types' value { list { type: DT_FLOAT } } } }",
          out);
    for (int i = 1; i <= 65; i++)
        fprintf(out,
                "node { name: 'optional%d' op: 'OptionalFromValue' input: 'optional%d'"
                "       attr { key: 'Toutput_types' value { list { type: DT_VARIANT } } } }"
                "node { name: 'has%d' op: 'OptionalHasValue' input: 'optional%d' }",
                i, i - 1, i, i);
    assert_success(import_draft(out));
    assert_gives(RUN("a", ANY_FLOAT, "has64"), BYTES("\1"));
    assert_reply(peer_call(&peer, RUN("a", ANY_FLOAT, "has65")), TF_UNIMPLEMENTED,
                 "variants cannot nest more than 64 deep");
}
END_TEST

static const Tfd__Response *import_attributes(int count) {
    FILE *out = open_draft();
    fprintf(out, "node { name: 'with%d' op: 'NoOp'", count);
    for (int i = 0; i < count; i++)
        fprintf(out, " attr { key: '_note%d' value { i: 1 } }", i);
    fputs("}", out);
    return import_draft(out);
}

START_TEST(attributes) {
    assert_success(import_attributes(1024));
    assert_reply(import_attributes(1025), TF_INVALID_ARGUMENT, "more than 1024 attributes");
}
END_TEST

// `level0` passes through so many frames, one within another, and comes out as `exit0`.
static void import_frames(int depth) {
    FILE *out = open_draft();
    fputs(
        "node { name: 'level0' op: 'Placeholder' attr { key: 'dtype' value { type: DT_FLOAT } } }",
        out);
    for (int i = 0; i < depth; i++)
        fprintf(out,
                "node { name: 'level%d' op: 'Enter' input: 'level%d'"
                "       attr { key: 'T' value { type: DT_FLOAT } }"
                "       attr { key: 'frame_name' value { s: 'frame%d' } } }"
                "node { name: 'exit%d' op: 'Exit' input: '%s%d'"
                "       attr { key: 'T' value { type: DT_FLOAT } } }",
                i + 1, i, i, i, i + 1 < depth ? "exit" : "level", i + 1);
    assert_success(import_draft(out));
}

START_TEST(nesting_of_loop_frames) {
    bool is_too_deep = _i;
    import_frames(256 + is_too_deep);
    Tfd__Run *run = RUN("level0", ANY_FLOAT, "exit0");
    if (is_too_deep)
        assert_reply(peer_call(&peer, run), TF_UNIMPLEMENTED, "nested more than 256 deep");
    else
        assert_gives(run, BYTES("1234"));
}
END_TEST

START_TEST(nodes) {
    ProtobufCBinaryData graph_def = {.len = (size_t)2 * 4000001};
    graph_def.data = calloc(1, graph_def.len);
    for (size_t i = 0; i < graph_def.len; i += 2)
        graph_def.data[i] = NODE;
    assert_reply(import(graph_def), TF_RESOURCE_EXHAUSTED, "at most 4000000 nodes");
    free(graph_def.data);
}
END_TEST

static void print_function(FILE *out, int number, int callee, int idle_nodes) {
    fprintf(out,
            "function { signature { name: 'f%d' input_arg { name: 'a' type: DT_FLOAT }"
            "                       output_arg { name: 'b' type: DT_FLOAT } }",
            number);
    for (int i = 0; i < idle_nodes; i++)
        fprintf(out, "node_def { name: 'idle%d' op: 'NoOp' }", i);
    if (callee >= 0)
        fprintf(out,
                "node_def { name: 'first' op: 'f%d' input: 'a' }"
                "node_def { name: 'second' op: 'f%d' input: 'first:b:0' }",
                callee, callee);
    fprintf(out, "ret { key: 'b' value: '%s' } }", callee >= 0 ? "second:b:0" : "a");
}

// `call` calls f0. Each function calls the next twice, and the last calls `last_callee`, if any.
static void import_calls(int count, int last_callee, int idle_nodes) {
    FILE *out = open_draft();
    fputs("node { name: 'a' op: 'Placeholder' attr { key: 'dtype' value { type: DT_FLOAT } } }"
          "node { name: 'call' op: 'f0' input: 'a' } library {",
          out);
    for (int i = 0; i < count; i++)
        print_function(out, i, i + 1 < count ? i + 1 : last_callee, idle_nodes);
    fputs("}", out);
    assert_success(import_draft(out));
}

START_TEST(recursion) {
    import_calls(2, 0, 0);
    assert_reply(peer_call(&peer, RUN("a", ANY_FLOAT, "call")), TF_UNIMPLEMENTED, "100 deep");
}
END_TEST

START_TEST(growth_by_inlining_up_to_the_cap) {
    import_calls(60, -1, 0);
    assert_reply(peer_call(&peer, RUN("a", ANY_FLOAT, "call")), TF_RESOURCE_EXHAUSTED,
                 "inlining the graph's functions: ");
    ck_assert(peer_has_seen(&peer, "exhausted", "user_memory"));
}
END_TEST

// Nodes that nothing needs count too, and take no memory.
START_TEST(growth_by_inlining) {
    raise_cap();
    import_calls(60, -1, 200);
    assert_reply(peer_call(&peer, RUN("a", ANY_FLOAT, "call")), TF_RESOURCE_EXHAUSTED,
                 "more than 4000000 nodes");
}
END_TEST

START_TEST(growth_of_gradients) {
    raise_cap();
    import_calls(60, -1, 200);
    Tfd__Differentiate *request = MESSAGE(Differentiate, differentiate, GRAPH, 1,
                                          PORTS(.name = "call"), 1, PORTS(.name = "a"));
    assert_reply(peer_call(&peer, request), TF_RESOURCE_EXHAUSTED, "gradients take too many nodes");
}
END_TEST

START_TEST(the_size_of_an_image) {
    assert_success(import_text("node { name: 'file' op: 'Placeholder'"
                               "       attr { key: 'dtype' value { type: DT_STRING } } }"
                               "node { name: 'image' op: 'DecodeGif' input: 'file' }"));
    // It claims to be 65,535 by 65,535.
    ProtobufCBinaryData gif = BYTES("GIF89a\xff\xff\xff\xff\x80\0\0"
                                    "\0\0\0\xff\xff\xff"
                                    ",\0\0\0\0\xff\xff\xff\xff\0\2\2\x44\1\0;");
    Tfd__Tensor **file = TENSORS(TF_STRING, .content = gif, .n_string_sizes = 1,
                                 .string_sizes = (uint64_t[]){gif.len});
    assert_reply(peer_call(&peer, RUN("file", file, "image")), TF_INVALID_ARGUMENT,
                 "limit of 536870911 samples");
}
END_TEST

START_TEST(descriptors) {
    Peer other = peer_connect();
    peer_send_descriptors(&other, (int[]){STDERR_FILENO, STDERR_FILENO}, 2);
    assert_fault(&other, "at most one descriptor");
    peer_close(&other);
}
END_TEST

static const Tfd__Response *publish_memfd(uint8_t name) {
    Mapping mapping;
    int descriptor = -1;
    ck_assert_int_eq(draft_create(sizeof(float), &mapping, &descriptor), 0);
    mapping_done(&mapping);
    ck_assert_int_eq(draft_seal(descriptor), 0);
    Tfd__Tensor *value = MESSAGE(Tensor, tensor, TF_FLOAT, .span = SPAN(.size = sizeof(float)));
    peer_call_with(&peer, MESSAGE(Publish, publish, {1, &name}, value), descriptor);
    close(descriptor);
    return peer.response;
}

START_TEST(descriptors_of_published_objects) {
    pid_t worker = (pid_t)peer_stats(&peer).worker_pid;
    ck_assert_int_eq(prlimit(worker, RLIMIT_NOFILE, &(struct rlimit){100, 100}, NULL), 0);
    for (int i = 0; i < 50; i++)
        assert_success(publish_memfd((uint8_t)('A' + i)));
    assert_reply(publish_memfd('z'), TF_RESOURCE_EXHAUSTED, "too many large objects");

    Peer newcomer = peer_open_session(), lane = peer_open_lane(&newcomer);
    assert_runs(&lane, 1);
    peer_close(&lane);
    peer_close(&newcomer);
    peer_start(&peer, MESSAGE(Remove, remove, BYTES("A")));
    for (int i = 0; i < 2; i++) // the reply and the news of the release, in either order
        assert_success(peer_receive(&peer));
    AWAIT(publish_memfd('z')->code == TF_OK);
}
END_TEST

START_TEST(handles) {
    raise_cap();
    for (int count = 2; count < 1 << 18; count++)
        peer_send(&peer, 0, MESSAGE(NewGraph, new_graph, fresh_id()), -1);
    Tfd__NewGraph *another = MESSAGE(NewGraph, new_graph, fresh_id());
    assert_reply(peer_call(&peer, another), TF_RESOURCE_EXHAUSTED, "at most 262144 handles");
    assert_success(peer_call(&peer, MESSAGE(Delete, delete, GRAPH)));
    assert_success(peer_call(&peer, another));
}
END_TEST

Suite *test_suite(void) {
    TCase *tests = NULL;
    Suite *suite = suite_with_daemon("server/fixed_limits", &tests);
    tcase_add_checked_fixture(tests, setup, teardown);
    tcase_add_test(tests, the_size_of_a_frame);
    tcase_add_test(tests, the_size_of_an_immediate_request);
    tcase_add_test(tests, nesting);
    tcase_add_test(tests, meta_graphs);
    tcase_add_test(tests, rank);
    tcase_add_test(tests, nesting_of_variants);
    tcase_add_test(tests, attributes);
    tcase_add_loop_test(tests, nesting_of_loop_frames, 0, 2);
    tcase_add_test(tests, nodes);
    tcase_add_test(tests, recursion);
    tcase_add_test(tests, growth_by_inlining_up_to_the_cap);
    tcase_add_test(tests, growth_by_inlining);
    tcase_add_test(tests, growth_of_gradients);
    tcase_add_test(tests, the_size_of_an_image);
    tcase_add_test(tests, descriptors);
    tcase_add_test(tests, descriptors_of_published_objects);
    tcase_add_test(tests, handles);
    return suite;
}
