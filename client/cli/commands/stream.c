// tfctl stream
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/progress.h"
#include "command.h"
#include "formats/print.h"
#include "rows/reader.h"
#include "rows/writer.h"
#include "run/call.h"
#include "run/output.h"
#include "run/top.h"

static const char HELP[] =
    "Usage: tfctl stream MODEL [FILE] [OPTION...]\n"
    "Runs a model on each row of a file or of standard input, which is JSON Lines, CSV or\n"
    "TSV, and writes one result for each, in order. Rows that have arrived together run as\n"
    "a batch, and no result waits for a later row, so it also works as a co-process.\n"
    "A line may be a TensorFlow Serving request. --input gives a value to every row.\n"
    "\n"
    "  --out FILE             write there, in the format that its extension says\n"
    "  --format FORMAT        jsonl, csv or tsv (default: as the input)\n"
    "  --json                 the same as --format jsonl\n" TOP_OPTIONS_HELP
    "  --batch ROWS           the most that run together (default: 256)\n"
    "  --keep-going           give a bad row an error as its result, and go on\n"
    "\n" CALL_OPTIONS_HELP "\n"
    "Examples:\n"
    "  tfctl stream my_model rows.csv --ignore id --out scores.csv\n"
    "  jq -c '.[]' records.json | tfctl stream my_model --top 1 --labels labels.txt\n";

enum {
    USUAL_BATCH = 256,
    MAX_BATCH_BYTES = 4 << 20,
};

typedef struct Stream {
    CallOptions options;
    Output output;
    Top top;
    long batch_size;
    bool keep_going;
    const char *path;

    Call call;
    Ports inputs;
    RowReader reader;
    Staging staging;
    RowWriter writer;
    Progress progress;
    Rows waiting;
    uint64_t waiting_since; // the place in the file
    size_t finished_count, bad_count;
} Stream;

static void stream_done(Stream *stream) {
    progress_clear(&stream->progress);
    rows_done(&stream->waiting);
    row_writer_done(&stream->writer);
    staging_done(&stream->staging);
    row_reader_done(&stream->reader);
    ports_done(&stream->inputs);
    call_done(&stream->call);
    top_done(&stream->top);
    call_options_done(&stream->options);
}

// Takes `error`, which may be NULL, and returns it if it ends the stream.
static Error *finish_row(Stream *stream, const Row *row, Error *error) {
    stream->finished_count++;
    if (!error)
        return NULL;
    row_blame(row, error);
    if (!stream->keep_going || error->code == EXIT_NO_DAEMON)
        return error;
    stream->bad_count++;
    row_writer_add_error(&stream->writer, error->message);
    progress_clear(&stream->progress);
    error_report(error);
    return NULL;
}

static Error *compute(Stream *stream, const Row *row, Results *ret) {
    TRY(call_run(&stream->call, row, NULL, ret));
    return top_apply(&stream->top, ret);
}

static Error *run_alone(Stream *stream, const Row *row, Body body) {
    CLEANUP(results_done) Results results = {0};
    TRY(compute(stream, row, &results));
    if (body)
        return row_writer_add_reply(&stream->writer, &results, body);
    bool is_batch_of_one = row->has_instance && results_row_count(&results) == 1;
    return row_writer_add(&stream->writer, &results, is_batch_of_one ? 0 : WHOLE);
}

static Error *answer_request(Stream *stream) {
    CLEANUP(results_done) Results results = {0};
    TRY(call_answer(&stream->call, &stream->reader.request, &results));
    TRY(top_apply(&stream->top, &results));
    return row_writer_add_reply(&stream->writer, &results, stream->reader.json.body);
}

// False if the rows must run apart, either to find the one at fault or because the model's
// results cannot be told apart.
static bool compute_together(Stream *stream, const Rows *rows, Results *ret) {
    CLEANUP(row_done) Row batch = row_new(&stream->inputs);
    Error *error = rows_join(rows->items, rows->count, &batch);
    if (!error)
        error = compute(stream, &batch, ret);
    bool succeeded = !error && results_row_count(ret) == (int64_t)rows->count;
    error_free(error);
    return succeeded;
}

static Error *run_waiting(Stream *stream) {
    CLEANUP(rows_done) Rows rows = stream->waiting;
    stream->waiting = (Rows){0};
    CLEANUP(results_done) Results results = {0};
    bool together = rows.count > 1 && compute_together(stream, &rows, &results);
    size_t bad_before = stream->bad_count;
    for (size_t i = 0; i < rows.count; i++)
        TRY(finish_row(stream, &rows.items[i],
                       together ? row_writer_add(&stream->writer, &results, (int64_t)i)
                                : run_alone(stream, &rows.items[i], BODY_NONE)));
    if (rows.count > 1 && !together && stream->bad_count == bad_before)
        stream->batch_size = 1;
    return NULL;
}

static Error *write_failure(void) {
    return error_new(EXIT_FAILED, "cannot write the output: %s", strerror(errno));
}

// The input has paused, perhaps to wait for these results.
static Error *catch_up(void *context) {
    Stream *stream = context;
    TRY(run_waiting(stream));
    return fflush(stream->writer.out) == 0 ? NULL : write_failure();
}

// Takes `row` if it joins a batch.
static Error *take_row(Stream *stream, Row *row, Error *row_error) {
    Rows *waiting = &stream->waiting;
    if (waiting->count > 0 && (row_error || !rows_can_join(waiting->items, row))) {
        Error *earlier = run_waiting(stream);
        if (earlier) {
            error_free(row_error);
            return earlier;
        }
    }
    // A table has columns for one signature's outputs.
    if (stream->reader.request.text && stream->call.meta_graph &&
        !(stream->writer.format & FORMATS_OF_TABLES)) {
        error_free(row_error);
        return finish_row(stream, row, answer_request(stream));
    }
    if (row_error || row->has_whole)
        return finish_row(stream, row,
                          row_error ? row_error : run_alone(stream, row, stream->reader.json.body));
    uint64_t position = stream->reader.lines.bytes_read;
    if (waiting->count == 0)
        stream->waiting_since = position;
    rows_add(waiting, row);
    bool is_full = waiting->count >= (size_t)stream->batch_size ||
                   position - stream->waiting_since > MAX_BATCH_BYTES;
    return is_full ? run_waiting(stream) : NULL;
}

static Error *run_rows(Stream *stream) {
    Lines *lines = &stream->reader.lines;
    lines->before_waiting = catch_up;
    lines->context = stream;
    for (;;) {
        CLEANUP(row_done) Row row;
        Error *row_error;
        Error *error = row_reader_next(&stream->reader, &row, &row_error);
        if (error || !row.values) {
            Error *earlier = run_waiting(stream);
            error_free(earlier ? error : NULL);
            return earlier ? earlier : error;
        }
        TRY(take_row(stream, &row, row_error));
        if (ferror(stream->writer.out))
            return write_failure();
        if (stream->waiting.count == 0)
            progress_update(&stream->progress, stream->finished_count, lines->bytes_read,
                            lines->file_size);
    }
}

static bool takes_any_batch(const Shape *shape) {
    return shape->rank == UNKNOWN || (shape->rank > 0 && shape->dims[0] == UNKNOWN);
}

// A model with state must see the rows one by one, however they happen to arrive.
static bool may_batch(const Stream *stream) {
    const Call *call = &stream->call;
    for (size_t i = 0; i < stream->inputs.count; i++)
        if (!stream->inputs.items[i].optional && !takes_any_batch(&stream->inputs.items[i].shape))
            return false;
    for (int i = 0; i < call->fetches.count; i++) {
        Shape shape = graph_tensor_shape(call->model.graph, call->fetches.tensors[i]);
        if (!takes_any_batch(&shape))
            return false;
    }
    return stream->inputs.count > 0 && !call_writes_state(call);
}

static Error *open_reader(Stream *stream) {
    const ReadOptions *options = &stream->options.read;
    Format format = options->format ? options->format : format_of_path(stream->path);
    if (format == FORMAT_JSON)
        format = FORMAT_JSONL;
    if (format & ~FORMATS_OF_ROWS)
        return error_hint(
            error_new(EXIT_USAGE, "expected JSON Lines, CSV or TSV, got %s", format_name(format)),
            "'tfctl run' reads that");
    FILE *file;
    TRY(file_open(stream->path, EXIT_BAD_INPUT, &file));
    Error *error = row_reader_open(&stream->reader, file, format, &stream->inputs, options,
                                   stream->call.signature->name);
    return error_prefix(error, "%s", file_label(stream->path));
}

static Error *open_writer(Stream *stream) {
    Format format = stream->output.format;
    if (!format)
        format =
            stream->reader.sheet.dialect.delimiter == '\t' ? FORMAT_TSV : stream->reader.format;
    stream->writer = (RowWriter){stdout, format, stream->keep_going};
    if (stream->output.path)
        TRY(staging_add(&stream->staging, stream->output.path, &stream->writer.out));
    // Results on the terminal are progress enough.
    stream->progress = progress_start(!isatty(fileno(stream->writer.out)));
    return NULL;
}

// The rows may be given as they are to 'tfctl run': as an --input of them that has no name.
static const char *take_rows_from_inputs(Words *inputs) {
    for (size_t i = 0; i < inputs->count; i++) {
        const char *value = inputs->items[i];
        if (value[0] == '@' &&
            (strcmp(value, "@-") == 0 || format_of_path(value) & FORMATS_OF_ROWS)) {
            memmove(inputs->items + i, inputs->items + i + 1, (--inputs->count - i) * sizeof value);
            return value + 1;
        }
    }
    return "-";
}

static Error *misplaced_rows(const char *problem) {
    return error_hint(error_new(EXIT_USAGE, "%s", problem),
                      "--input gives one value to every row; for the rows themselves, write "
                      "'tfctl stream MODEL FILE', or pipe them in");
}

static Error *parse_arguments(int argc, char **argv, Stream *stream) {
    const Option table[] = {
        {"out", .text = &stream->output.path},
        {"format", .text = &stream->output.format_name},
        {"json", .flag = &stream->output.json},
        {"top", .count = &stream->top.count},
        {"labels", .text = &stream->top.labels_path},
        {"batch", .count = &stream->batch_size},
        {"keep-going", .flag = &stream->keep_going},
        {0},
    };
    TRY(call_options_parse(argc, argv, table, &stream->options));
    stream->path =
        argc - optind > 1 ? argv[--argc] : take_rows_from_inputs(&stream->options.inputs);
    if (stream->path[0] == '@' && access(stream->path, F_OK) != 0)
        stream->path++;
    TRY(only_operand(argc, argv, "MODEL", &stream->options.model));
    if (strcmp(stream->path, "-") == 0 && call_options_count_stdin(&stream->options) > 0)
        return misplaced_rows("the rows come from standard input, so no --input can");
    return output_choose_format(&stream->output, FORMAT_JSON | FORMAT_JSONL | FORMATS_OF_TABLES);
}

static Error *run_stream(int argc, char **argv) {
    CLEANUP(stream_done) Stream stream = {.batch_size = USUAL_BATCH};
    TRY(parse_arguments(argc, argv, &stream));
    TRY(top_prepare(&stream.top));
    TRY(call_open(&stream.call, &stream.options));
    TRY(call_open_inputs(&stream.call, &stream.inputs));
    if (stream.inputs.count == 0 && stream.options.inputs.count > 0)
        return misplaced_rows("--input has left no input for the rows");
    if (stream.batch_size > 1 && !may_batch(&stream))
        stream.batch_size = 1;
    TRY(open_reader(&stream));
    TRY(open_writer(&stream));
    Error *error = run_rows(&stream);
    row_writer_finish(&stream.writer);
    (void)fflush(stdout);
    TRY(error);
    deadline_clear();
    TRY(staging_commit(&stream.staging));
    progress_finish(&stream.progress, stream.finished_count);
    if (stream.bad_count > 0)
        return error_bad_input("%zu of %zu rows failed", stream.bad_count, stream.finished_count);
    return NULL;
}

const Command STREAM_COMMAND = {"stream", "run a model on each row of a file or a pipe", HELP,
                                run_stream};
