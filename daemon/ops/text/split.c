// Cutting strings up. The pieces share their source's bytes.
#include "base/cancel.h"
#include "base/util.h"
#include "ops/array/indices.h"
#include "ops/array/operands.h"
#include "ops/math/broadcast.h"
#include "ops/text/strings.h"

// A first pass only counts; the second has `values` and `indices` to fill.
typedef struct Splitter {
    TString separator;
    bool is_separator[256];
    bool skips_empty;
    int64_t max_splits; // negative for no limit
    TString *values;
    int64_t *indices;
    int64_t count;
    int64_t row;
    int64_t column;
} Splitter;

typedef void Split(Splitter *splitter, const TString *string);

static void add_piece(Splitter *splitter, const TString *string, size_t begin, size_t end) {
    if (begin == end && splitter->skips_empty)
        return;
    if (splitter->values) {
        TString piece = substring(string, begin, end);
        tstring_share(&splitter->values[splitter->count], &piece);
        splitter->indices[2 * splitter->count] = splitter->row;
        splitter->indices[2 * splitter->count + 1] = splitter->column;
    }
    splitter->count++;
    splitter->column++;
}

static void split_bytes(Splitter *splitter, const TString *string) {
    for (size_t i = 0; i < string->size; i++)
        add_piece(splitter, string, i, i + 1);
}

static void split_at_any(Splitter *splitter, const TString *string) {
    size_t begin = 0;
    for (size_t i = 0; i < string->size; i++) {
        if (splitter->is_separator[(uint8_t)string->data[i]]) {
            add_piece(splitter, string, begin, i);
            begin = i + 1;
        }
    }
    if (string->size > 0)
        add_piece(splitter, string, begin, string->size);
}

static size_t skip_while(const TString *string, size_t at, bool is_space) {
    while (at < string->size && is_ascii_space(string->data[at]) == is_space)
        at++;
    return at;
}

static void split_at_space(Splitter *splitter, const TString *string) {
    size_t begin = splitter->max_splits == 0 ? 0 : skip_while(string, 0, true);
    while (begin < string->size && splitter->column != splitter->max_splits) {
        size_t end = skip_while(string, begin, false);
        add_piece(splitter, string, begin, end);
        begin = skip_while(string, end, true);
    }
    if (splitter->column == splitter->max_splits)
        add_piece(splitter, string, begin, string->size);
}

static void split_at_text(Splitter *splitter, const TString *string) {
    const TString *separator = &splitter->separator;
    size_t begin = 0;
    while (begin < string->size && splitter->column != splitter->max_splits) {
        const char *found =
            memmem(string->data + begin, string->size - begin, separator->data, separator->size);
        if (!found)
            break;
        add_piece(splitter, string, begin, (size_t)(found - string->data));
        begin = (size_t)(found - string->data) + separator->size;
    }
    add_piece(splitter, string, begin, string->size);
}

static Status *split_all(const Call *call, Splitter *splitter, Split *split) {
    int64_t *shape = call->out[2]->data;
    shape[0] = call->in[0]->shape.dims[0];
    shape[1] = splitter->count = 0;
    for (splitter->row = 0; splitter->row < shape[0]; splitter->row++) {
        TRY(cancel_poll(call->host->cancel, splitter->row));
        splitter->column = 0;
        split(splitter, &strings_in(call, 0)[splitter->row]);
        shape[1] = max64(shape[1], splitter->column);
    }
    return NULL;
}

static Status *output_pieces(Call *call, Splitter *splitter, Split *split) {
    TRY(split_all(call, splitter, split));
    Shape indices = shape_matrix(splitter->count, 2), values = shape_vector(splitter->count);
    TRY(call_allocate(call, 0, &indices));
    TRY(call_allocate(call, 1, &values));
    splitter->indices = call->out[0]->data;
    splitter->values = call->out[1]->data;
    return split_all(call, splitter, split);
}

static Status *infer_split(Inference *inference) {
    TRY(expect_rank(inference, 0, 1, "the input"));
    inference->out[0]->shape = shape_matrix(UNKNOWN, 2);
    inference->out[1]->shape = shape_vector(UNKNOWN);
    inference->out[2]->shape = shape_vector(2);
    return expect_rank(inference, 1, 0, "the separator");
}

static Status *run_split(Call *call) {
    const TString *separators = strings_in(call, 1);
    Splitter splitter = {.skips_empty = attr_bool(call->attrs, "skip_empty")};
    for (size_t i = 0; i < separators->size; i++)
        splitter.is_separator[(uint8_t)separators->data[i]] = true;
    return output_pieces(call, &splitter, separators->size ? split_at_any : split_bytes);
}

static Status *run_split_v2(Call *call) {
    Splitter splitter = {*strings_in(call, 1), .max_splits = attr_int(call->attrs, "maxsplit")};
    return output_pieces(call, &splitter, splitter.separator.size ? split_at_text : split_at_space);
}

static Status *run_strip(Call *call) {
    TString *out = call->out[0]->data;
    for (int64_t i = 0, count = tensor_count(call->in[0]); i < count; i++) {
        TRY(cancel_poll(call->host->cancel, i));
        TString bare = without_outer_space(&strings_in(call, 0)[i]);
        tstring_share(&out[i], &bare);
    }
    return NULL;
}

static bool counts_characters(const Call *call) {
    return streq(attr_string(call->attrs, "unit"), "UTF8_CHAR");
}

static Status *run_length(Call *call) {
    bool by_character = counts_characters(call);
    int32_t *out = call->out[0]->data;
    for (int64_t i = 0, count = tensor_count(call->in[0]); i < count; i++) {
        TRY(cancel_poll(call->host->cancel, i));
        const TString *string = &strings_in(call, 0)[i];
        size_t length = string->size;
        for (size_t k = 0; by_character && k < string->size; k++)
            length -= is_utf8_continuation(string->data[k]);
        out[i] = (int32_t)length;
    }
    return NULL;
}

// Moves `*at` by that many characters, either way. False if the string ends first.
static bool move_by_characters(const TString *string, size_t *at, int64_t distance) {
    for (; distance > 0 && *at < string->size; distance--)
        do
            ++*at;
        while (*at < string->size && is_utf8_continuation(string->data[*at]));
    for (; *at != 0 && distance < 0; distance++)
        do
            --*at;
        while (*at > 0 && is_utf8_continuation(string->data[*at]));
    return distance == 0;
}

// A negative length takes no characters, but all the bytes.
static Status *cut(const TString *string, int64_t position, int64_t length, bool by_character,
                   TString *target) {
    size_t begin = position < 0 ? string->size : 0, end = string->size;
    if (by_character && position < 0 && length < 0)
        return status_invalid("the position and the length cannot both be negative");
    if (!by_character)
        begin += (size_t)position;
    if (by_character ? !move_by_characters(string, &begin, position) : begin > string->size)
        return status_invalid("position %lld is outside a string of %zu bytes", (long long)position,
                              string->size);
    if (by_character) {
        end = begin;
        move_by_characters(string, &end, max64(length, 0));
    } else if ((size_t)length < end - begin) {
        end = begin + (size_t)length;
    }
    TString piece = substring(string, begin, end);
    tstring_share(target, &piece);
    return NULL;
}

static Status *infer_substr(Inference *inference) {
    Shape range;
    TRY(status_prefix(shape_merge(&inference->in[1]->shape, &inference->in[2]->shape, &range),
                      "the positions and the lengths"));
    return shape_broadcast(&inference->in[0]->shape, &range, &inference->out[0]->shape);
}

static Status *run_substr(Call *call) {
    Broadcast walk;
    broadcast_init(&walk, &call->out[0]->shape, (Shape[]){call->in[0]->shape, call->in[1]->shape},
                   2);
    if (walk.count == 0)
        return NULL;
    bool by_character = counts_characters(call);
    TString *out = call->out[0]->data;
    Row row;
    for (row_first(&walk, 0, walk.count, &row); row.length; row_next(&walk, walk.count, &row)) {
        for (int64_t i = 0; i < row.length; i++) {
            int64_t range = row.in[1] + i * walk.strides[0][1];
            TRY(cancel_poll(call->host->cancel, row.out + i));
            TRY(cut(&strings_in(call, 0)[row.in[0] + i * walk.strides[0][0]],
                    index_at(call->in[1], range), index_at(call->in[2], range), by_character,
                    &out[row.out + i]));
        }
    }
    return NULL;
}

const Op string_split_ops[] = {
    {"StringSplit", infer_split, run_split},     {"StringSplitV2", infer_split, run_split_v2},
    {"StringStrip", infer_unchanged, run_strip}, {"StringLength", infer_unchanged, run_length},
    {"Substr", infer_substr, run_substr},        {0},
};
