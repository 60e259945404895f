// Every function of TensorFlow's is misused, and held to what docs/compatibility.md says of it.
#include <stdio.h>
#include <stdlib.h>

#include "support/building.h"
#include "support/daemon.h"
#include "support/eager.h"
#include "support/suite.h"
#include "tensorflow/c/c_api_experimental.h"
#include "tensorflow/c/eager/c_api_experimental.h"
#include "tensorflow/c/kernels.h"
#include "tensorflow/c/ops.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

typedef enum Misuse {
    ALL_NULL, // every argument but the status is NULL or 0
    // In the rest, graphs, sessions, contexts, names and places for results are good.
    NULL_PARTS, // operations, tensors and handles are NULL
    FOREIGN,    // operations are of another graph
    NEGATIVE,   // operations are good, and every number and dimension is negative
    MISUSE_COUNT,
} Misuse;

static Misuse misuse;
static TF_Operation *own, *foreign;

// A call may delete what it is given, so each argument is new, and none is deleted here.

static TF_Graph *new_graph(void) {
    if (!graph) {
        graph = TF_NewGraph();
        own = add_int(graph, "x", 1).oper;
    }
    return graph;
}

static TF_Operation *operation(void) {
    new_graph();
    return misuse == FOREIGN ? foreign : misuse == NEGATIVE ? own : NULL;
}

static TFE_Context *new_context(void) {
    return TFE_NewContext(NULL, NULL);
}

static void *zeros(void) {
    return calloc(8, sizeof(TF_TString));
}

static void *copy_of(const void *item, size_t size) {
    return memcpy(zeros(), item, size);
}

static void *outputs(void) {
    return copy_of(&(TF_Output){operation(), 0}, sizeof(TF_Output));
}

static void *operations(void) {
    return copy_of(&(TF_Operation *){operation()}, sizeof(void *));
}

static int number(void) {
    return misuse == NEGATIVE ? -7 : 1;
}

// clang-format off
#define GOOD_ARGUMENT(type) _Generic((type){0},                                                    \
    TF_Graph *: new_graph(),                                                                       \
    const TF_Graph *: new_graph(),                                                                 \
    TF_Session *: TF_NewSession(new_graph(), NULL, NULL),                                          \
    TF_OperationDescription *: TF_NewOperation(new_graph(), "Identity", "y"),                      \
    TF_ImportGraphDefOptions *: TF_NewImportGraphDefOptions(),                                     \
    TFE_Context *: new_context(),                                                                  \
    TFE_Op *: TFE_NewOp(new_context(), "Identity", NULL),                                          \
    TF_Operation *: operation(),                                                                   \
    TF_Output: (TF_Output){operation(), misuse == NEGATIVE ? number() : 0},                        \
    TF_Input: (TF_Input){operation(), misuse == NEGATIVE ? number() : 0},                          \
    TF_Output *: outputs(),                                                                        \
    const TF_Output *: outputs(),                                                                  \
    const TF_Operation *const *: operations(),                                                     \
    TF_Tensor **: zeros(),                                                                         \
    TF_Tensor *const *: zeros(),                                                                   \
    TFE_TensorHandle **: zeros(),                                                                  \
    TF_Buffer *: TF_NewBuffer(),                                                                   \
    const char *: strdup("x"),                                                                     \
    const char **: zeros(),                                                                        \
    const int64_t *: copy_of(&(int64_t){number()}, sizeof(int64_t)),                               \
    int64_t *: zeros(),                                                                            \
    int: number(),                                                                                 \
    TF_DataType: TF_FLOAT,                                                                         \
    default: (type){0})
#define ARGUMENT(type) _Generic((type){0},                                                         \
    TF_Status *: status,                                                                           \
    default: misuse == ALL_NULL ? (type){0} : GOOD_ARGUMENT(type))
// clang-format on

#define FUNCTION(name, parameters, ...)                                                            \
    static void call_##name(void) {                                                                \
        name(__VA_ARGS__);                                                                         \
    }
#include "every_function.inc"
#undef FUNCTION

typedef struct Function {
    const char *name;
    const char *parameters;
    void (*call)(void);
} Function;

static const Function functions[] = {
#define FUNCTION(name, parameters, ...) {#name, parameters, call_##name},
#include "every_function.inc"
};

static const Function *const functions_end = functions + sizeof functions / sizeof *functions;

static bool takes(const Function *function, const char *text) {
    return strstr(function->parameters, text);
}

// Only the library makes these, to pass to a callback; and a string's functions are inline too.
static bool has_no_wrong_use(const Function *function) {
    return takes(function, "TF_OpKernel") || takes(function, "TF_ShapeInferenceContext") ||
           takes(function, "DoneCallback") || takes(function, "TF_TString");
}

static void call(const Function *function) {
    _mark_point(function->name, 0); // so that a crash is reported by this name
    graph = NULL;
    status = TF_NewStatus();
    function->call();
}

static void setup(void) {
#ifdef __SANITIZE_ADDRESS__
    __lsan_disable();
#endif
    daemon_setup();
    status = TF_NewStatus();
    foreign = add_int(TF_NewGraph(), "x", 1).oper;
}

static bool is_given_an_operation(const Function *function) {
    return takes(function, "TF_Operation *") || takes(function, "TF_Output output") ||
           takes(function, "TF_Output *inputs");
}

static bool must_refuse(const Function *function) {
    if (!takes(function, "TF_Status *") || strstr(function->name, "_Delete"))
        return false;
    bool has_graph = takes(function, "TF_Graph *") || takes(function, "TF_Session *");
    if (misuse == FOREIGN)
        return has_graph && is_given_an_operation(function);
    if (misuse == NEGATIVE)
        return takes(function, "const int64_t *dims") && !takes(function, "TFE_Op *");
    return (misuse == ALL_NULL && (has_graph || takes(function, "TFE_Context *"))) ||
           is_given_an_operation(function) || takes(function, "TF_Tensor *tensor") ||
           takes(function, "TF_Tensor *value") || takes(function, "TFE_TensorHandle *");
}

START_TEST(misuse_is_refused_or_harmless) {
    misuse = _i;
    for (const Function *function = functions; function < functions_end; function++) {
        if (has_no_wrong_use(function) || strcmp(function->name, "TF_DeleteStatus") == 0)
            continue;
        call(function);
        if (must_refuse(function) && TF_GetCode(status) == TF_OK)
            ck_abort_msg("%s reported success", function->name);
    }
    graph = NULL;
    new_graph();
    ck_assert_int_eq(compute_int(graph, (TF_Output){own, 0}), 1);
}

// The page's section of that title. The caller frees it.
static char *read_section(const char *title) {
    char *page = read_whole_file("docs/compatibility.md", NULL);
    const char *start = strstr(page, title);
    ck_assert_ptr_nonnull(start);
    const char *end = strstr(start, "\n## ");
    char *section = strndup(start, end ? (size_t)(end - start) : SIZE_MAX);
    free(page);
    return section;
}

static bool lists(const char *section, const char *name) {
    char quoted[128];
    snprintf(quoted, sizeof quoted, "`%s`", name);
    return strstr(section, quoted);
}

START_TEST(exactly_the_listed_functions_say_that_they_are_not_implemented) {
    char *section = read_section("## Not implemented");
    misuse = NULL_PARTS;
    for (const Function *function = functions; function < functions_end; function++) {
        bool is_listed = lists(section, function->name);
        if (!takes(function, "TF_Status *") || strcmp(function->name, "TF_DeleteStatus") == 0 ||
            (has_no_wrong_use(function) && !is_listed))
            continue;
        call(function);
        if (is_listed)
            assert_status(status, TF_UNIMPLEMENTED, " is not implemented: ");
        else
            ck_assert_int_ne(TF_GetCode(status), TF_UNIMPLEMENTED);
    }
}

// This covers those that have no status, and names on the page that the library lacks.
START_TEST(each_list_is_what_its_file_exports) {
    const char *const titles[] = {"Not implemented", "Accepted, with no effect"};
    const char *const files[] = {"unimplemented", "ignored"};
    char command[1024];
    snprintf(command, sizeof command,
             "test \"$(awk '/^## / {on = $0 == \"## %s\"} on && /^\\|/' docs/compatibility.md | "
             "cut -d'|' -f2 | grep -oE 'TFE?_\\w+' | sort)\" = "
             "\"$(nm " BUILD_DIR
             "/obj/lib/client/lib/%s.o | awk '$2 == \"T\" {print $3}' | sort)\"",
             titles[_i], files[_i]);
    ck_assert_msg(system(command) == 0, "the page's list differs from %s.c", files[_i]);
}

Suite *test_suite(void) {
    TCase *tcase = tcase_create("every function");
    tcase_add_checked_fixture(tcase, setup, daemon_teardown);
    tcase_add_loop_test(tcase, misuse_is_refused_or_harmless, 0, MISUSE_COUNT);
    tcase_add_test(tcase, exactly_the_listed_functions_say_that_they_are_not_implemented);
    tcase_add_loop_test(tcase, each_list_is_what_its_file_exports, 0, 2);
    Suite *suite = suite_create("every function");
    suite_add_tcase(suite, tcase);
    return suite;
}
