// Code points, encodings and case.
#include <unicode/uchar.h>
#include <unicode/ucnv.h>
#include <unicode/uscript.h>
#include <unicode/ustring.h>

#include "base/cancel.h"
#include "base/limited_calloc.h"
#include "ops/array/operands.h"
#include "ops/text/composer.h"
#include "ops/text/strings.h"

enum {
    REPLACEMENT_CHARACTER = 0xfffd,
    MAX_CASE_GROWTH = 3, // code units for one
};

typedef enum Encoding {
    UTF_8,
    UTF_16_BE,
    UTF_32_BE,
} Encoding;

typedef struct Codec {
    const char *input_encoding;
    Encoding output_encoding;
    bool transcodes; // which makes strictness refuse control characters, not replace them
    bool is_strict;
    bool drops_faults;
    bool replaces_controls;
    UChar32 replacement;
} Codec;

static Status *prepare_codec(Preparation *preparation) {
    const Attrs *attrs = preparation->attrs;
    const char *output = attr_string(attrs, "output_encoding"),
               *errors = attr_string(attrs, "errors");
    int64_t replacement = attr_int(attrs, "replacement_char");
    if (replacement < 0 || replacement > UCHAR_MAX_VALUE)
        return status_invalid("replacement_char is not a code point");
    *(Codec *)preparation->state = (Codec){
        .input_encoding = attr_string(attrs, "input_encoding"),
        .output_encoding = streq(output, "UTF-8")       ? UTF_8
                           : streq(output, "UTF-16-BE") ? UTF_16_BE
                                                        : UTF_32_BE,
        .transcodes = *output,
        .is_strict = streq(errors, "strict"),
        .drops_faults = streq(errors, "ignore"),
        .replaces_controls = attr_bool(attrs, "replace_control_characters"),
        .replacement = (UChar32)replacement,
    };
    return NULL;
}

static void write_big_endian(Composer *composer, uint32_t unit, size_t size) {
    uint8_t bytes[] = {unit >> 24, unit >> 16, unit >> 8, unit};
    composer_bytes(composer, bytes + sizeof bytes - size, size);
}

static void write_code_point(Composer *composer, Encoding encoding, UChar32 c) {
    if (U_IS_SURROGATE(c) && encoding == UTF_8)
        c = REPLACEMENT_CHARACTER;
    if (encoding == UTF_8) {
        uint8_t bytes[U8_MAX_LENGTH];
        size_t size = 0;
        U8_APPEND_UNSAFE(bytes, size, c);
        composer_bytes(composer, bytes, size);
    } else if (encoding == UTF_32_BE || U_IS_BMP(c)) {
        write_big_endian(composer, (uint32_t)c, encoding == UTF_32_BE ? 4 : 2);
    } else {
        write_big_endian(composer, (uint32_t)U16_LEAD(c) << 16 | U16_TRAIL(c), 4);
    }
}

// A converter has state, so each concurrent run keeps its own.
typedef struct Decoder {
    const Codec *codec;
    UConverter *converter;
    bool met_fault;
} Decoder;

static void decoder_free(void *local) {
    Decoder *decoder = local;
    ucnv_close(decoder->converter);
    free(decoder);
}

static void note_fault(const void *context, UConverterToUnicodeArgs *args, const char *bytes,
                       int32_t size, UConverterCallbackReason reason, UErrorCode *error) {
    if (reason <= UCNV_IRREGULAR)
        ((Decoder *)context)->met_fault = true;
    UCNV_TO_U_CALLBACK_SUBSTITUTE(NULL, args, bytes, size, reason, error);
}

static Status *get_decoder(Call *call, Decoder **ret) {
    if (!*call->local)
        *call->local = calloc(1, sizeof(Decoder));
    Decoder *decoder = *ret = *call->local;
    if (!decoder)
        return status_no_memory();
    decoder->codec = call->state;
    if (decoder->converter)
        return NULL;
    UErrorCode error = U_ZERO_ERROR;
    const char *name = decoder->codec->input_encoding;
    // ICU would take a name with a slash for the path of a data file.
    decoder->converter = strchr(name, '/') ? NULL : ucnv_open(name, &error);
    if (!decoder->converter)
        return status_invalid("there is no encoding called \"%s\"", name);
    ucnv_setToUCallBack(decoder->converter, note_fault, decoder, NULL, NULL, &error);
    return NULL;
}

typedef void Visit(void *context, UChar32 c, size_t offset);

static Status *decode(Decoder *decoder, const TString *string, Visit *visit, void *context) {
    const Codec *codec = decoder->codec;
    if (string->size == 0)
        return NULL;
    ucnv_reset(decoder->converter);
    for (const char *next = string->data, *end = next + string->size; next < end;) {
        size_t offset = (size_t)(next - string->data);
        UErrorCode error = U_ZERO_ERROR;
        decoder->met_fault = false;
        UChar32 c = ucnv_getNextUChar(decoder->converter, &next, end, &error);
        if (U_FAILURE(error))
            next = end;
        bool is_faulty = U_FAILURE(error) || decoder->met_fault;
        if (!is_faulty && !(codec->replaces_controls && c < ' '))
            visit(context, c, offset);
        else if (codec->is_strict && (is_faulty || codec->transcodes))
            return status_invalid("byte %zu of a string is not valid in its encoding", offset);
        else if (!codec->drops_faults)
            visit(context, codec->replacement, offset);
    }
    return NULL;
}

// With no `values`, they are only counted.
typedef struct CodePoints {
    int64_t count;
    int32_t *values;
    int64_t *offsets; // optional
} CodePoints;

static void add_code_point(void *context, UChar32 c, size_t offset) {
    CodePoints *points = context;
    if (points->values)
        points->values[points->count] = c;
    if (points->offsets)
        points->offsets[points->count] = (int64_t)offset;
    points->count++;
}

static Status *decode_all(Call *call, CodePoints *points) {
    Decoder *decoder = NULL;
    TRY(get_decoder(call, &decoder));
    tensor_set_int(call->out[0], 0, 0);
    for (int64_t i = 0, count = tensor_count(call->in[0]); i < count; i++) {
        TRY(cancel_poll(call->host->cancel, i));
        TRY(decode(decoder, &strings_in(call, 0)[i], add_code_point, points));
        tensor_set_int(call->out[0], i + 1, points->count);
    }
    return NULL;
}

static Status *infer_decode(Inference *inference) {
    for (int i = 0; i < inference->out_count; i++)
        inference->out[i]->shape = shape_vector(UNKNOWN);
    const Shape *input = &inference->in[0]->shape;
    return dim_add(shape_is_known(input) ? shape_count(input) : UNKNOWN, 1,
                   &inference->out[0]->shape.dims[0]);
}

static Status *run_decode(Call *call) {
    CodePoints counted = {0};
    TRY(decode_all(call, &counted));
    Shape shape = shape_vector(counted.count);
    for (int i = 1; i < call->out_count; i++)
        TRY(call_allocate(call, i, &shape));
    int64_t *offsets = call->out_count > 2 ? call->out[2]->data : NULL;
    return decode_all(call, &(CodePoints){0, call->out[1]->data, offsets});
}

typedef struct Transcoder {
    Decoder *decoder;
    Composer *composer;
} Transcoder;

static void transcode_code_point(void *context, UChar32 c, size_t offset) {
    (void)offset;
    const Transcoder *transcoder = context;
    write_code_point(transcoder->composer, transcoder->decoder->codec->output_encoding, c);
}

static Status *transcode(void *decoder, const TString *string, Composer *composer) {
    return decode(decoder, string, transcode_code_point, &(Transcoder){decoder, composer});
}

static Status *run_transcode(Call *call) {
    Decoder *decoder = NULL;
    TRY(get_decoder(call, &decoder));
    return transform_strings(call, transcode, decoder);
}

static Status *infer_encode(Inference *inference) {
    int64_t splits = UNKNOWN;
    TRY(expect_rank(inference, 0, 1, "the code points"));
    TRY(expect_vector(inference, 1, "the splits", &splits));
    if (splits == 0)
        return status_invalid("there must be at least one split");
    inference->out[0]->shape = shape_vector(splits == UNKNOWN ? UNKNOWN : splits - 1);
    return NULL;
}

static Status *run_encode(Call *call) {
    const Codec *codec = call->state;
    const int32_t *values = call->in[0]->data;
    TRY(check_splits(call->in[1], tensor_count(call->in[0])));
    CLEANUP(composer_done) Composer composer = composer_for(call, 0);
    for (int64_t row = 0, i = 0; row < call->out[0]->shape.dims[0]; row++) {
        for (int64_t end = tensor_int(call->in[1], row + 1); i < end; i++) {
            UChar32 c = values[i];
            // To ignore a fault is to pass on all that UTF-16 can hold, where surrogates pair up.
            bool passes = codec->drops_faults && c >= 0 && c <= UCHAR_MAX_VALUE;
            if (passes && U_IS_LEAD(c) && i + 1 < end && U_IS_TRAIL(values[i + 1]))
                c = U16_GET_SUPPLEMENTARY(c, values[++i]);
            if (passes || U_IS_UNICODE_CHAR(c))
                write_code_point(&composer, codec->output_encoding, c);
            else if (codec->is_strict)
                return status_invalid("%d is not a Unicode character", c);
            else if (!codec->drops_faults)
                write_code_point(&composer, codec->output_encoding, codec->replacement);
        }
        TRY(composer_next(&composer));
    }
    return composer_finish(&composer);
}

static Status *run_script(Call *call) {
    const int32_t *values = call->in[0]->data;
    int32_t *scripts = call->out[0]->data;
    for (int64_t i = 0, count = tensor_count(call->in[0]); i < count; i++)
        scripts[i] = uscript_getScript(values[i], &(UErrorCode){U_ZERO_ERROR}); // -1 if invalid
    return NULL;
}

typedef struct Casing {
    char first_changed; // of the ASCII letters
    int32_t (*convert)(UChar *target, int32_t capacity, const UChar *source, int32_t length,
                       const char *locale, UErrorCode *error);
} Casing;

static Status *recase_ascii(void *context, const TString *string, Composer *composer) {
    char first = ((const Casing *)context)->first_changed;
    char *target = composer_extend(composer, string->size);
    const char *source = string->data;
    for (size_t i = 0, size = target ? string->size : 0; i < size; i++)
        target[i] = (char)(source[i] ^ ((uint8_t)(source[i] - first) < 26 ? 'a' - 'A' : 0));
    return NULL;
}

// As in TensorFlow, a NUL ends the text.
static Status *recase_utf8(void *context, const TString *string, Composer *composer) {
    size_t size = 0;
    uint8_t bits = 0;
    for (; size < string->size && string->data[size]; size++)
        bits |= (uint8_t)string->data[size];
    if (bits < 0x80)
        return recase_ascii(context, &(TString){string->data, size}, composer);
    if (size > INT32_MAX / MAX_CASE_GROWTH)
        return status_unimplemented("a string of %zu bytes is too long to change its case", size);
    AUTO_FREE UChar *units = limited_calloc(size * (1 + MAX_CASE_GROWTH), sizeof *units);
    if (!units)
        return status_no_memory();
    UChar *changed = units + size;
    UErrorCode error = U_ZERO_ERROR;
    int32_t length = 0;
    u_strFromUTF8WithSub(units, (int32_t)size, &length, string->data, (int32_t)size,
                         REPLACEMENT_CHARACTER, NULL, &error);
    length = ((const Casing *)context)
                 ->convert(changed, (int32_t)size * MAX_CASE_GROWTH, units, length, "", &error);
    if (U_FAILURE(error))
        return status_new(CODE_INTERNAL, "changing case failed: %s", u_errorName(error));
    for (int32_t i = 0; i < length;) {
        UChar32 c = 0;
        U16_NEXT_UNSAFE(changed, i, c);
        write_code_point(composer, UTF_8, c);
    }
    return NULL;
}

static Status *run_recase(Call *call) {
    const char *encoding = attr_string(call->attrs, "encoding");
    if (*encoding && !streq(encoding, "utf-8"))
        return status_invalid("the encoding is \"%s\", not utf-8 or none", encoding);
    Casing casing = *(const Casing *)call->op->data;
    return transform_strings(call, *encoding ? recase_utf8 : recase_ascii, &casing);
}

static const Casing lower = {'A', u_strToLower}, upper = {'a', u_strToUpper};

#define CODEC .prepare = prepare_codec, .state_size = sizeof(Codec)

const Op unicode_ops[] = {
    {"UnicodeDecode", infer_decode, run_decode, CODEC, .release_local = decoder_free},
    {"UnicodeDecodeWithOffsets", infer_decode, run_decode, CODEC, .release_local = decoder_free},
    {"UnicodeTranscode", infer_unchanged, run_transcode, CODEC, .release_local = decoder_free},
    {"UnicodeEncode", infer_encode, run_encode, CODEC},
    {"UnicodeScript", infer_unchanged, run_script},
    {"StringLower", infer_unchanged, run_recase, 0, &lower},
    {"StringUpper", infer_unchanged, run_recase, 0, &upper},
    {0},
};
