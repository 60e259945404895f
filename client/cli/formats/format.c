#include "formats/format.h"

#include <math.h>
#include <string.h>

#include "base/files.h"
#include "formats/npy.h"

// A format's first row has its name.
static const struct {
    const char *extension;
    Format format;
} FORMATS[] = {
    {"summary", FORMAT_SUMMARY},
    {"json", FORMAT_JSON},
    {"jsonl", FORMAT_JSONL},
    {"csv", FORMAT_CSV},
    {"tsv", FORMAT_TSV},
    {"lines", FORMAT_LINES},
    {"npy", FORMAT_NPY},
    {"npz", FORMAT_NPZ},
    {"png", FORMAT_PNG},
    {"jpeg", FORMAT_JPEG},
    {"wav", FORMAT_WAV},
    {"raw", FORMAT_RAW},
    {"jpg", FORMAT_JPEG},
    {"ndjson", FORMAT_JSONL},
    {"tab", FORMAT_TSV},
    {"bin", FORMAT_RAW},
    {NULL},
};

const char *format_name(Format format) {
    size_t i = 0;
    while (FORMATS[i].extension && FORMATS[i].format != format)
        i++;
    return FORMATS[i].extension;
}

static Format format_named(const char *name) {
    size_t i = 0;
    while (FORMATS[i].extension && strcasecmp(FORMATS[i].extension, name) != 0)
        i++;
    return FORMATS[i].format;
}

Error *format_parse(const char *option, const char *name, unsigned allowed, Format *ret) {
    *ret = name ? format_named(name) : FORMAT_UNKNOWN;
    if (!name || (*ret & allowed))
        return NULL;
    AUTO_FREE char *names = NULL;
    for (unsigned each = 1; each <= allowed; each <<= 1)
        if (each & allowed)
            join(&names, ", ", format_name(each));
    return error_hint(error_new(EXIT_USAGE, "%s cannot be '%s'", option, name), "it takes %s",
                      names);
}

Format format_of_path(const char *path) {
    return format_named(file_extension(path));
}

Format format_of_content(Span content) {
    if (span_starts_with(content, "\x89PNG"))
        return FORMAT_PNG;
    if (span_starts_with(content, "\xff\xd8\xff"))
        return FORMAT_JPEG;
    if (span_starts_with(content, "PK\3\4") || span_starts_with(content, "PK\5\6"))
        return FORMAT_NPZ;
    if (content.size >= 12 && content.data[0] == 'R' &&
        span_starts_with(span_after(content, 8), "WAVE"))
        return FORMAT_WAV;
    return npy_detect(content) ? FORMAT_NPY : FORMAT_UNKNOWN;
}

Error *pixel_range_parse(const char *text, PixelRange *ret) {
    *ret = (PixelRange){text != NULL, 0, UINT8_MAX};
    if (!text)
        return NULL;
    char *comma, *end = NULL;
    ret->low = strtod(text, &comma);
    if (comma != text && *comma == ',' && comma[1])
        ret->high = strtod(comma + 1, &end);
    if (!end || *end || !isnormal(ret->high - ret->low))
        return error_new(EXIT_USAGE, "--pixels takes two numbers, such as 0,1 or -1,1, not '%s'",
                         text);
    return NULL;
}

static Error *parse_character(const char *option, const char *text, const char *allowed,
                              char *ret) {
    if (!text)
        return NULL;
    const char *character = strcmp(text, "\\t") == 0 ? "\t" : text;
    if (strlen(character) != 1 || !strchr(allowed, *character))
        return error_new(EXIT_USAGE, "%s takes one of the characters '%s', not '%s'", option,
                         allowed, text);
    *ret = *character;
    return NULL;
}

static Error *parse_header(const char *text, long *ret) {
    if (!text)
        return NULL;
    char *end;
    *ret = strtol(text, &end, 10);
    if (strcmp(text, "none") == 0)
        *ret = NO_HEADER;
    else if (*end || *ret < 1)
        return error_new(EXIT_USAGE, "--header takes a line's number or none, not '%s'", text);
    return NULL;
}

static Error *parse_totals(const char *text, Totals *ret) {
    if (!text)
        return NULL;
    if (strcmp(text, "skip") != 0 && strcmp(text, "keep") != 0)
        return error_new(EXIT_USAGE, "--totals takes skip or keep, not '%s'", text);
    *ret = strcmp(text, "skip") == 0 ? TOTALS_SKIP : TOTALS_KEEP;
    return NULL;
}

Error *read_options_parse(int argc, char **argv, const Option *table, ReadOptions *ret) {
    const char *format = NULL, *header = NULL, *delimiter = NULL, *decimal = NULL, *pixels = NULL;
    const char *totals = NULL;
    const Option all[] = {
        {.more = table},
        {"input-format", .text = &format},
        {"ignore", .text = &ret->ignored},
        {"columns", .text = &ret->columns},
        {"header", .text = &header},
        {"delimiter", .text = &delimiter},
        {"decimal", .text = &decimal},
        {"totals", .text = &totals},
        {"pixels", .text = &pixels},
        {"fit", .flag = &ret->fit_images},
        {0},
    };
    TRY(options_parse(argc, argv, all));
    TRY(format_parse("--input-format", format, FORMAT_JSON | FORMATS_OF_ROWS | FORMAT_RAW,
                     &ret->format));
    TRY(parse_header(header, &ret->header_line));
    TRY(parse_character("--delimiter", delimiter, ",;\t|: ", &ret->delimiter));
    TRY(parse_character("--decimal", decimal, ".,", &ret->decimal_mark));
    TRY(parse_totals(totals, &ret->totals));
    return pixel_range_parse(pixels, &ret->pixels);
}

bool read_options_ignore(const ReadOptions *options, Span name) {
    if (!options->ignored)
        return false;
    AUTO_FREE char *list = format("%s", options->ignored);
    for (char *rest = list, *ignored; (ignored = strtok_r(rest, ",", &rest));)
        if (text_is_like(name, ignored + strspn(ignored, " ")))
            return true;
    return false;
}
