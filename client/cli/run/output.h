// Writing results in a format, to standard output or to files.
#pragma once

#include "formats/format.h"
#include "values/results.h"

typedef struct Output {
    // As the options gave them.
    bool json;
    const char *format_name;
    const char *path;
    PixelRange pixels;

    Format format; // FORMAT_UNKNOWN while no option has chosen one
    bool is_bare;  // JSON is the only value itself, and not an object
    bool is_top;   // the results are top_apply()'s
} Output;

enum {
    OUTPUT_FORMATS = FORMAT_SUMMARY | FORMAT_JSON | FORMAT_JSONL | FORMATS_OF_TABLES |
                     FORMATS_OF_ARRAYS | FORMAT_PNG | FORMAT_RAW,
};

// Sets `format` from the options, or else from the path's extension.
Error *output_choose_format(Output *output, unsigned allowed);

// To the path or, without one, to standard output.
Error *output_write(const Output *output, const Results *results);
// Each result to a file of its own, whose path is added to `ret_paths` on a line. An existing file
// is an error unless it may be replaced.
Error *output_write_each(const Output *output, const Results *results, const char *directory,
                         bool may_replace, char **ret_paths);
