// Carrying axes, and lists with a value for each axis, from one layout of images to another.
#include "base/util.h"
#include "ops/array/operands.h"

typedef struct Formats {
    const char *source;
    const char *target;
    int rank;
} Formats;

static Status *read_formats(const Attrs *attrs, Formats *ret) {
    const char *source = attr_string(attrs, "src_format"),
               *target = attr_string(attrs, "dst_format");
    size_t rank = strlen(source);
    bool is_valid = (rank == 4 || rank == 5) && strlen(target) == rank;
    for (size_t i = 0; is_valid && i < rank; i++)
        is_valid = strchr(source, source[i]) == &source[i] && strchr(target, source[i]);
    *ret = (Formats){source, target, (int)rank};
    if (!is_valid)
        return status_invalid("'%s' and '%s' are not two orders of 4 or 5 axes", source, target);
    return NULL;
}

static Status *run_map_axes(Call *call) {
    Formats formats;
    TRY(read_formats(call->attrs, &formats));
    for (int64_t i = 0, count = tensor_count(call->in[0]); i < count; i++) {
        int axis = 0;
        TRY(axis_normalize(tensor_int(call->in[0], i), formats.rank, &axis));
        tensor_set_int(call->out[0], i,
                       strchr(formats.target, formats.source[axis]) - formats.target);
    }
    return NULL;
}

// Where an axis is in a list, which may leave out the batch and the channels.
static int place_of(const char *format, char axis, bool is_spatial) {
    int place = 0;
    for (; *format != axis; format++)
        place += !is_spatial || strchr("DHW", *format);
    return place;
}

static Status *run_permute_list(Call *call) {
    Formats formats;
    TRY(read_formats(call->attrs, &formats));
    const Shape *shape = &call->in[0]->shape;
    int64_t width = shape->rank == 2 ? 2 : 1, length = shape->rank > 0 ? shape->dims[0] : 0;
    bool is_spatial = length != formats.rank;
    if (tensor_count(call->in[0]) != length * width || shape->rank > 2 ||
        (is_spatial &&
         (length != formats.rank - 2 || length != place_of(formats.source, '\0', true))))
        return status_invalid("shape %s has no value or pair for each axis of %s",
                              shape_text(shape).text, formats.source);
    for (const char *axis = formats.source; *axis; axis++)
        for (int64_t i = 0; i < width && (!is_spatial || strchr("DHW", *axis)); i++)
            tensor_set_int(
                call->out[0], place_of(formats.target, *axis, is_spatial) * width + i,
                tensor_int(call->in[0], place_of(formats.source, *axis, is_spatial) * width + i));
    return NULL;
}

const Op data_format_ops[] = {
    {"DataFormatDimMap", infer_unchanged, run_map_axes},
    {"DataFormatVecPermute", infer_unchanged, run_permute_list},
    {0},
};
