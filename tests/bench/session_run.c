// Runs a model from export_models.py on whichever libtensorflow.so.2 the loader finds.
//
//     session_run FOLDER check                             the answers, singly and in one batch
//     session_run [OPTION...] FOLDER time SECONDS INTER_OP  each TF_SessionRun
//
//     -b SIZE   the batch, instead of 1
//     -p MS     a pause before each run
//     -w        once warm, time runs anew for each line of standard input, and end each burst
//               with an empty line
//
// Both print the library's path first, and exit with 1 at a wrong answer. `check` then prints the
// largest error. `time` prints nanoseconds: from loading to the first answer, then of each run.
#include <dlfcn.h>
#include <err.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include <tensorflow/c/c_api.h>

enum {
    MAX_RANK = 8,
    MAX_SAMPLES = 64,
    MAX_RUNS_PER_SECOND = 2000000,
};

// Of the largest magnitude in a sample's answer.
static const double TOLERANCE = 1e-4;
static const double WARM_UP_SECONDS = 0.05;

typedef struct Samples {
    char input_name[256];
    char output_name[256];
    size_t count;
    int rank; // with the batch dimension
    int64_t dims[MAX_RANK];
    size_t input_size; // floats in one sample
    size_t output_size;
    float *inputs;
    float *outputs;
} Samples;

typedef struct Options {
    double seconds;
    int64_t inter_op_threads;
    size_t batch;
    useconds_t pause;
    bool waits;
} Options;

typedef struct Model {
    TF_Status *status;
    TF_Graph *graph;
    TF_Session *session;
    TF_Output input;
    TF_Output output;
} Model;

static int64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

static void check_status(const TF_Status *status) {
    if (TF_GetCode(status) != TF_OK)
        errx(EXIT_FAILURE, "%s", TF_Message(status));
}

static FILE *open_file(const char *folder, const char *name) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "rb");
    if (!file)
        err(EXIT_FAILURE, "%s", path);
    return file;
}

static float *read_floats(const char *folder, const char *name, size_t count) {
    FILE *file = open_file(folder, name);
    float *values = calloc(count, sizeof *values);
    if (!values || fread(values, sizeof *values, count, file) != count)
        errx(EXIT_FAILURE, "cannot read %zu floats from %s", count, name);
    fclose(file);
    return values;
}

static Samples read_samples(const char *folder) {
    Samples samples = {.input_size = 1};
    FILE *file = open_file(folder, "samples.txt");
    int rank;
    if (fscanf(file, "%255s %255s %zu %zu %d", samples.input_name, samples.output_name,
               &samples.count, &samples.output_size, &rank) != 5 ||
        rank >= MAX_RANK || samples.count == 0 || samples.count > MAX_SAMPLES)
        errx(EXIT_FAILURE, "samples.txt is malformed");
    for (samples.rank = 1; samples.rank <= rank; samples.rank++) {
        size_t size;
        if (fscanf(file, "%zu", &size) != 1)
            errx(EXIT_FAILURE, "samples.txt is too short");
        samples.dims[samples.rank] = (int64_t)size;
        samples.input_size *= size;
    }
    fclose(file);
    samples.inputs = read_floats(folder, "inputs.f32", samples.count * samples.input_size);
    samples.outputs = read_floats(folder, "outputs.f32", samples.count * samples.output_size);
    return samples;
}

static TF_Tensor *make_batch(const Samples *samples, size_t first, size_t count) {
    int64_t dims[MAX_RANK];
    memcpy(dims, samples->dims, sizeof dims);
    dims[0] = (int64_t)count;
    size_t size = count * samples->input_size * sizeof(float);
    TF_Tensor *batch = TF_AllocateTensor(TF_FLOAT, dims, samples->rank, size);
    if (!batch)
        errx(EXIT_FAILURE, "out of memory");
    float *row = TF_TensorData(batch);
    for (size_t i = first; i < first + count; i++, row += samples->input_size)
        memcpy(row, samples->inputs + i % samples->count * samples->input_size, size / count);
    return batch;
}

static TF_Output find_tensor(TF_Graph *graph, const char *name) {
    const char *colon = strchrnul(name, ':');
    char node[256];
    snprintf(node, sizeof node, "%.*s", (int)(colon - name), name);
    TF_Operation *operation = TF_GraphOperationByName(graph, node);
    if (!operation || !*colon)
        errx(EXIT_FAILURE, "the model has no tensor %s", name);
    return (TF_Output){operation, (int)strtol(colon + 1, NULL, 10)};
}

// ConfigProto.inter_op_parallelism_threads: 0 is the default, and -1 the calling thread alone.
static void set_inter_op_threads(TF_SessionOptions *options, int64_t threads, TF_Status *status) {
    unsigned char config[11] = {5 << 3};
    size_t size = 1;
    for (uint64_t rest = (uint64_t)threads; size == 1 || rest; rest >>= 7)
        config[size++] = (unsigned char)((rest & 0x7f) | (rest > 0x7f ? 0x80 : 0));
    TF_SetConfig(options, config, size, status);
    check_status(status);
}

static Model load_model(const char *folder, const Samples *samples, int64_t inter_op_threads) {
    char path[4096];
    snprintf(path, sizeof path, "%s/saved_model", folder);
    Model model = {.status = TF_NewStatus(), .graph = TF_NewGraph()};
    TF_SessionOptions *options = TF_NewSessionOptions();
    set_inter_op_threads(options, inter_op_threads, model.status);
    model.session = TF_LoadSessionFromSavedModel(options, NULL, path, (const char *[]){"serve"}, 1,
                                                 model.graph, NULL, model.status);
    check_status(model.status);
    TF_DeleteSessionOptions(options);
    model.input = find_tensor(model.graph, samples->input_name);
    model.output = find_tensor(model.graph, samples->output_name);
    return model;
}

static void unload_model(const Model *model) {
    TF_DeleteSession(model->session, model->status);
    TF_DeleteGraph(model->graph);
    TF_DeleteStatus(model->status);
}

static double check_answer(const Samples *samples, size_t sample, const float *actual) {
    const float *expected = samples->outputs + sample * samples->output_size;
    double largest = 0;
    double error = 0;
    for (size_t i = 0; i < samples->output_size; i++) {
        largest = fmax(largest, fabsf(expected[i]));
        error = isnan(actual[i]) ? INFINITY : fmax(error, fabsf(actual[i] - expected[i]));
    }
    if (error > TOLERANCE * largest)
        errx(EXIT_FAILURE, "wrong answer for sample %zu: off by %.1e of the largest logit", sample,
             error / largest);
    return error / largest;
}

typedef struct Outcome {
    int64_t nanoseconds;
    double error;
} Outcome;

// Runs a batch that starts with sample `first`.
static Outcome run(const Model *model, const Samples *samples, size_t first, TF_Tensor *batch) {
    TF_Tensor *logits = NULL;
    int64_t start = now();
    TF_SessionRun(model->session, NULL, &model->input, &batch, 1, &model->output, &logits, 1, NULL,
                  0, NULL, model->status);
    Outcome outcome = {.nanoseconds = now() - start};
    check_status(model->status);

    size_t count = (size_t)TF_Dim(batch, 0);
    if (TF_TensorType(logits) != TF_FLOAT || TF_NumDims(logits) != 2 ||
        (size_t)TF_Dim(logits, 0) != count || (size_t)TF_Dim(logits, 1) != samples->output_size)
        errx(EXIT_FAILURE, "the answer has the wrong type or shape");
    const float *row = TF_TensorData(logits);
    for (size_t i = 0; i < count; i++, row += samples->output_size)
        outcome.error =
            fmax(outcome.error, check_answer(samples, (first + i) % samples->count, row));
    TF_DeleteTensor(logits);
    return outcome;
}

static void check_answers(const char *folder, const Samples *samples) {
    Model model = load_model(folder, samples, 0);
    double error = 0;
    for (size_t i = 0; i <= samples->count; i++) {
        size_t first = i % samples->count;
        TF_Tensor *batch = make_batch(samples, first, i < samples->count ? 1 : samples->count);
        error = fmax(error, run(&model, samples, first, batch).error);
        TF_DeleteTensor(batch);
    }
    printf("%.1e\n", error);
    unload_model(&model);
}

// Takes the samples in turn, and returns how many runs it timed.
static size_t run_for(const Model *model, const Samples *samples, TF_Tensor *const *batches,
                      const Options *options, int64_t *ret_times) {
    int64_t end = now() + (int64_t)(options->seconds * 1e9);
    size_t runs = 0;
    do {
        if (options->pause)
            usleep(options->pause);
        size_t sample = runs % samples->count;
        ret_times[runs++] = run(model, samples, sample, batches[sample]).nanoseconds;
    } while (now() < end && (double)runs < options->seconds * MAX_RUNS_PER_SECOND);
    return runs;
}

static void time_runs(const char *folder, const Samples *samples, const Options *options) {
    int64_t *times = calloc((size_t)(options->seconds * MAX_RUNS_PER_SECOND) + 1, sizeof *times);
    if (!times)
        errx(EXIT_FAILURE, "out of memory");
    TF_Tensor *batches[MAX_SAMPLES] = {0};
    for (size_t i = 0; i < samples->count; i++)
        batches[i] = make_batch(samples, i, options->batch);

    int64_t start = now();
    Model model = load_model(folder, samples, options->inter_op_threads);
    run(&model, samples, 0, batches[0]);
    int64_t load = now() - start;
    run_for(&model, samples, batches, &(Options){fmin(WARM_UP_SECONDS, options->seconds)}, times);
    printf("%lld\n", (long long)load);
    fflush(stdout);
    while (!options->waits || getchar() != EOF) {
        size_t runs = run_for(&model, samples, batches, options, times);
        for (size_t i = 0; i < runs; i++)
            printf("%lld\n", (long long)times[i]);
        if (!options->waits)
            break;
        putchar('\n');
        fflush(stdout);
    }

    unload_model(&model);
    for (size_t i = 0; i < samples->count; i++)
        TF_DeleteTensor(batches[i]);
    free(times);
}

static Options parse_options(int argc, char **argv) {
    Options options = {.batch = 1};
    for (int letter; (letter = getopt(argc, argv, "+b:p:w")) != -1;) {
        if (letter == 'b')
            options.batch = strtoul(optarg, NULL, 10);
        else if (letter == 'p')
            options.pause = (useconds_t)(strtod(optarg, NULL) * 1000);
        else if (letter == 'w')
            options.waits = true;
        else
            exit(2);
    }
    return options;
}

int main(int argc, char **argv) {
    Options options = parse_options(argc, argv);
    char **words = argv + optind;
    bool timed = argc - optind == 4 && strcmp(words[1], "time") == 0;
    if (!timed && !(argc - optind == 2 && strcmp(words[1], "check") == 0))
        errx(2, "expected FOLDER check, or FOLDER time SECONDS INTER_OP");
    Dl_info library;
    puts(dladdr(dlsym(RTLD_NEXT, "TF_SessionRun"), &library) ? library.dli_fname : "unknown");

    Samples samples = read_samples(words[0]);
    if (timed) {
        options.seconds = strtod(words[2], NULL);
        options.inter_op_threads = strtol(words[3], NULL, 10);
        time_runs(words[0], &samples, &options);
    } else {
        check_answers(words[0], &samples);
    }
    free(samples.inputs);
    free(samples.outputs);
    return EXIT_SUCCESS;
}
