// The planner's optional passes must not change an answer. Random graphs, made of what those passes
// look for and of near misses, are run by a daemon that skips them all and by one that skips none.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "optimizations/layers.h"
#include "support/daemon.h"
#include "support/suite.h"

// Of the largest magnitude in a tensor, or of 1. Rounding stays far below it, and faults far above.
#define TOLERANCE 1e-3

enum {
    DEFAULT_SEEDS = 200,
    MAX_LAYERS = 6,
    MAX_FETCHES = 4,
    RUNS = 5,
    RUN_AFTER_WRITE = 2, // to a variable, which the earlier plan may have folded
    RUN_WITH_CUT = 3,    // it feeds a value from the middle of the graph
    RUN_WITH_NAN = 4,
    FIRST_FLOAT_FEED = 2, // after `zero` and `turn`
};

typedef struct Answer {
    TF_Code code;
    TF_Tensor *tensors[MAX_FETCHES];
} Answer;

typedef struct Trial {
    Scope scope;
    TF_Session *session;
    int fetch_count;
    TF_Output fetches[MAX_FETCHES];
    TF_Operation *target; // or NULL
    TF_Output new_values[MAX_VARIABLES];
    TF_Operation *writes[MAX_VARIABLES];
} Trial;

// Running

static Value any_kept(const Trial *trial) {
    return trial->scope.kept[below(trial->scope.kept_count)];
}

static void draw_graph(Trial *trial, int seed) {
    graph = TF_NewGraph();
    sketch = (Sketch){(uint64_t)seed, ~(uint64_t)seed, seed % 2, .scope = &trial->scope};
    trial->scope = (Scope){graph, 0, add_placeholder(graph, "zero", TF_INT32, SCALAR),
                           add_placeholder(graph, "turn", TF_INT32, SCALAR)};
    Value x = keep(feed(any_shape(1 + below(4))));
    // Few of the pairs that are drawn can overlap.
    if (seed % 5 == 4)
        x = keep(loop_pair(x));
    trial->fetches[0] = any_layers(x, MAX_LAYERS).output;
    trial->fetch_count = one_in(2) ? 1 : 1 + below(MAX_FETCHES);
    for (int i = 1; i < trial->fetch_count; i++)
        trial->fetches[i] = any_kept(trial).output;
    trial->target = one_in(8) ? any_kept(trial).output.oper : NULL;
    for (int i = 0; i < sketch.variable_count; i++) {
        trial->new_values[i] = add_placeholder(graph, fresh_name(), TF_FLOAT, NULL, -1);
        trial->writes[i] =
            op("AssignVariableOp", OUTPUTS(sketch.variables[i].output, trial->new_values[i])).oper;
    }
}

static void write_variable(const Trial *trial, int index) {
    TF_Tensor *value = noise(sketch.variables[index].shape, 0, 1);
    TF_SessionRun(trial->session, NULL, &trial->new_values[index], &value, 1, NULL, NULL, 0,
                  (const TF_Operation *const *)&trial->writes[index], 1, NULL, status);
    assert_ok(status);
    TF_DeleteTensor(value);
}

static void spoil(TF_Tensor *tensor) {
    int count = (int)TF_TensorElementCount(tensor);
    if (count > 0)
        ((float *)TF_TensorData(tensor))[below(count)] =
            ONE_OF(float, NAN, NAN, INFINITY, -INFINITY);
}

static Answer run_graph(const Trial *trial, int run) {
    TF_Output feeds[FIRST_FLOAT_FEED + MAX_FEEDS + 1] = {trial->scope.zero, trial->scope.turn};
    TF_Tensor *values[COUNT_OF(feeds)] = {make_int32(0), make_int32(run)};
    int count = FIRST_FLOAT_FEED;
    Value cut = run == RUN_WITH_CUT ? any_kept(trial) : sketch.feeds[0];
    for (int i = -1; i < sketch.feed_count; i++) {
        Value fed = i < 0 ? cut : sketch.feeds[i];
        if (i >= 0 && fed.output.oper == cut.output.oper)
            continue;
        feeds[count] = fed.output;
        values[count++] = noise(fed.shape, 0.25F, 2);
    }
    if (run == RUN_WITH_NAN)
        spoil(values[FIRST_FLOAT_FEED + below(count - FIRST_FLOAT_FEED)]);
    Answer answer = {0};
    TF_SessionRun(trial->session, NULL, feeds, values, count, trial->fetches, answer.tensors,
                  trial->fetch_count, (const TF_Operation *const *)&trial->target,
                  trial->target != NULL, NULL, status);
    answer.code = TF_GetCode(status);
    for (int i = 0; i < count; i++)
        TF_DeleteTensor(values[i]);
    return answer;
}

static void try_seed(int seed, Answer *ret_answers) {
    Trial trial;
    draw_graph(&trial, seed);
    trial.session = open_session(graph);
    for (int i = 0; i < sketch.variable_count; i++)
        write_variable(&trial, i);
    for (int run = 0; run < RUNS; run++) {
        if (run == RUN_AFTER_WRITE && sketch.variable_count > 0)
            write_variable(&trial, below(sketch.variable_count));
        ret_answers[run] = run_graph(&trial, run);
        // What the graphs do wrong on purpose is an index out of range or a shape left unsaid.
        if (ret_answers[run].code != TF_OK && ret_answers[run].code != TF_INVALID_ARGUMENT)
            ck_abort_msg("seed %d, run %d: %s", seed, run, TF_Message(status));
    }
    close_session(trial.session);
    TF_DeleteGraph(graph);
}

// Comparing

static bool have_same_shape(const TF_Tensor *a, const TF_Tensor *b) {
    bool same = TF_NumDims(a) == TF_NumDims(b);
    for (int i = 0; same && i < TF_NumDims(a); i++)
        same = TF_Dim(a, i) == TF_Dim(b, i);
    return same;
}

static double tensor_distance(const TF_Tensor *actual, const TF_Tensor *expected) {
    if (!have_same_shape(actual, expected))
        return INFINITY;
    const float *a = TF_TensorData(actual), *b = TF_TensorData(expected);
    double worst = 0, scale = 1;
    for (int64_t i = TF_TensorElementCount(expected); i-- > 0;) {
        if (isfinite(a[i]) && isfinite(b[i])) {
            worst = fmax(worst, fabsf(a[i] - b[i]));
            scale = fmax(scale, fabsf(b[i]));
        } else if (a[i] != b[i] && !(isnan(a[i]) && isnan(b[i]))) {
            return INFINITY;
        }
    }
    return worst / scale;
}

// Frees both.
static double distance(Answer *actual, Answer *expected) {
    double worst = actual->code == expected->code ? 0 : INFINITY;
    for (int i = 0; i < MAX_FETCHES; i++) {
        if (actual->tensors[i] && expected->tensors[i])
            worst = fmax(worst, tensor_distance(actual->tensors[i], expected->tensors[i]));
        TF_DeleteTensor(actual->tensors[i]);
        TF_DeleteTensor(expected->tensors[i]);
    }
    return worst;
}

static void read_seeds(int *ret_first, int *ret_count) {
    char *text = getenv("SEEDS");
    *ret_first = text ? (int)strtol(text, &text, 10) : 0;
    *ret_count = !text   ? DEFAULT_SEEDS
                 : *text ? (int)strtol(text + 1, NULL, 10) - *ret_first + 1
                         : 1;
    ck_assert_int_gt(*ret_count, 0);
}

START_TEST(passes_change_no_answer) {
    int first, count;
    read_seeds(&first, &count);
    Answer(*expected)[RUNS] = calloc((size_t)count, sizeof *expected);
    ck_assert_ptr_nonnull(expected);
    status = TF_NewStatus();
    setenv("TFD_SKIP_PASSES", "all", 1);
    daemon_setup();
    for (int i = 0; i < count; i++)
        try_seed(first + i, expected[i]);

    unsetenv("TFD_SKIP_PASSES");
    daemon_restart();
    int wrong = 0, refused = 0, rounded = 0;
    for (int i = 0; i < count; i++) {
        Answer actual[RUNS];
        try_seed(first + i, actual);
        for (int run = 0; run < RUNS; run++) {
            double error = distance(&actual[run], &expected[i][run]);
            if (error > TOLERANCE)
                fprintf(stderr, "seed %d, run %d: off by %g, with code %d for %d\n", first + i, run,
                        error, actual[run].code, expected[i][run].code);
            wrong += error > TOLERANCE;
            rounded += error > 0;
            refused += actual[run].code != TF_OK;
        }
    }
    free(expected);
    TF_DeleteStatus(status);
    daemon_teardown();
    ck_assert_int_eq(wrong, 0);
    // Or else the graphs are not valid, or the two daemons planned alike.
    if (count >= DEFAULT_SEEDS) {
        ck_assert_int_lt(refused, count * RUNS / 8);
        ck_assert_int_gt(rounded, count * RUNS / 8);
    }
}
END_TEST

Suite *test_suite(void) {
    TCase *tcase = tcase_create("random_graphs");
    tcase_add_test(tcase, passes_change_no_answer);
    Suite *suite = suite_create("optimizations");
    suite_add_tcase(suite, tcase);
    return suite;
}
