// The kinds of file that tfctl reads and writes, and the options that say how to read them.
#pragma once

#include "base/options.h"
#include "base/text.h"

typedef enum Format {
    FORMAT_UNKNOWN = 0,
    FORMAT_SUMMARY = 1 << 0,
    FORMAT_JSON = 1 << 1,
    FORMAT_JSONL = 1 << 2,
    FORMAT_CSV = 1 << 3,
    FORMAT_TSV = 1 << 4,
    FORMAT_LINES = 1 << 5,
    FORMAT_NPY = 1 << 6,
    FORMAT_NPZ = 1 << 7,
    FORMAT_PNG = 1 << 8,
    FORMAT_JPEG = 1 << 9,
    FORMAT_WAV = 1 << 10,
    FORMAT_RAW = 1 << 11,

    FORMATS_OF_TABLES = FORMAT_CSV | FORMAT_TSV,
    FORMATS_OF_ROWS = FORMAT_JSONL | FORMATS_OF_TABLES | FORMAT_LINES,
    FORMATS_OF_ARRAYS = FORMAT_NPY | FORMAT_NPZ,
    FORMATS_OF_MEDIA = FORMAT_PNG | FORMAT_JPEG | FORMAT_WAV,
} Format;

// Its name, which is also its extension.
const char *format_name(Format format);
// Reads an option's value as one of the formats in `allowed`. A NULL `name` is FORMAT_UNKNOWN.
Error *format_parse(const char *option, const char *name, unsigned allowed, Format *ret);
// By the extension, in any case.
Format format_of_path(const char *path);
// By the first bytes, which tell only arrays and media.
Format format_of_content(Span content);

// The numbers that stand for black and for white.
typedef struct PixelRange {
    bool given;
    double low, high;
} PixelRange;

Error *pixel_range_parse(const char *text, PixelRange *ret);

enum {
    NO_HEADER = -1,
};

// What to do with a row that may be a spreadsheet's totals.
typedef enum Totals {
    TOTALS_REFUSE,
    TOTALS_SKIP,
    TOTALS_KEEP,
} Totals;

// Zeros leave each choice to the file.
typedef struct ReadOptions {
    Format format;
    char delimiter;
    char decimal_mark;
    long header_line;    // or NO_HEADER
    const char *ignored; // names, with commas between them
    const char *columns; // likewise
    Totals totals;
    PixelRange pixels;
    bool fit_images;
} ReadOptions;

// As options_parse(), with the options of READ_OPTIONS_HELP added.
Error *read_options_parse(int argc, char **argv, const Option *table, ReadOptions *ret);
bool read_options_ignore(const ReadOptions *options, Span name);

#define READ_OPTIONS_HELP                                                                          \
    "Reading files:\n"                                                                             \
    "  --input-format FORMAT  json, jsonl, csv, tsv, lines or raw, if the name does not say\n"     \
    "  --ignore NAME,...      leave out these columns or members\n"                                \
    "  --columns NAME,...     give the only input these columns, in this order\n"                  \
    "  --header LINE|none     where a table's header is\n"                                         \
    "  --delimiter CHARACTER  what is between its fields\n"                                        \
    "  --decimal CHARACTER    its decimal mark: . or ,\n"                                          \
    "  --totals skip|keep     what to do with a row of numbers that starts with Total\n"           \
    "  --pixels LOW,HIGH      the numbers for black and white (default: 0,255)\n"                  \
    "  --fit                  give an image the size and colours that the input takes\n"
