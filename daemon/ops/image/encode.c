// The ops that encode images.
#include <inttypes.h>

#include "base/util.h"
#include "ops/array/operands.h"
#include "ops/array/strided.h"
#include "ops/image/codecs.h"

enum {
    DEFAULT_DENSITY = 300,
    MAX_CHANNELS = 4,
};

// Image `index` of input 0, whose last three axes are height, width and channels.
static Picture picture_at(const Call *call, int64_t index) {
    const Tensor *images = call->in[0];
    const int64_t *dims = images->shape.dims + images->shape.rank - 3;
    return (Picture){tensor_at(images, index * dims[0] * dims[1] * dims[2]),
                     dims[0],
                     dims[1],
                     (int)min64(dims[2], MAX_CHANNELS + 1),
                     (int)dtype_size(images->dtype),
                     call->host->cancel};
}

static Status *infer_jpeg(Inference *inference) {
    TRY(expect_rank(inference, 0, 3, "the image"));
    if (inference->in_count > 1 && !at_graph_time(inference))
        TRY(expect_rank(inference, 1, 0, "quality"));
    return infer_scalars(inference);
}

static Status *write_jpeg(Call *call, int64_t quality, JpegSettings settings) {
    Picture picture = picture_at(call, 0);
    const char *format = attr_string(call->attrs, "format");
    if (quality < 0 || quality > 100)
        return status_invalid("quality must lie in [0, 100], but is %" PRId64, quality);
    if (!(picture.channels == 1 && !streq(format, "rgb")) &&
        !(picture.channels == 3 && !streq(format, "grayscale")))
        return status_invalid("a JPEG file of format '%s' cannot hold an image of shape %s", format,
                              shape_text(&call->in[0]->shape).text);
    settings.quality = (int)quality;
    return encode_jpeg(&picture, &settings, call->out[0]->data);
}

static Status *run_jpeg(Call *call) {
    const Attrs *attrs = call->attrs;
    return write_jpeg(call, attr_int(attrs, "quality"),
                      (JpegSettings){
                          .is_progressive = attr_bool(attrs, "progressive"),
                          .optimizes_size = attr_bool(attrs, "optimize_size"),
                          .keeps_chroma = !attr_bool(attrs, "chroma_downsampling"),
                          .is_metric = streq(attr_string(attrs, "density_unit"), "cm"),
                          .x_density = (int)attr_int(attrs, "x_density"),
                          .y_density = (int)attr_int(attrs, "y_density"),
                          .xmp = attr_find(attrs, "xmp_metadata")->strings[0],
                      });
}

static Status *run_variable_jpeg(Call *call) {
    return write_jpeg(call, tensor_int(call->in[1], 0),
                      (JpegSettings){.x_density = DEFAULT_DENSITY, .y_density = DEFAULT_DENSITY});
}

static Status *infer_png(Inference *inference) {
    const Shape *images = &inference->in[0]->shape;
    TRY(shape_check_min_rank(images, 3));
    if (images->rank == UNKNOWN)
        return NULL;
    return shape_from_dims(images->dims, images->rank - 3, &inference->out[0]->shape);
}

static Status *run_png(Call *call) {
    const Shape *shape = &call->in[0]->shape;
    int64_t compression = attr_int(call->attrs, "compression");
    if (compression < -1 || compression > 9)
        return status_invalid("compression must lie in [-1, 9], but is %" PRId64, compression);
    if (tensor_count(call->out[0]) > 0 && shape_dim(shape, -1) > 0 && shape_count(shape) == 0)
        return status_new(CODE_INTERNAL, "an image of shape %s has no pixels",
                          shape_text(shape).text);
    if (shape_count(shape) == 0 || shape_dim(shape, -1) > MAX_CHANNELS ||
        shape_product(shape, shape->rank - 3, shape->rank) > INT32_MAX)
        return status_invalid("PNG files cannot hold images of shape %s", shape_text(shape).text);
    for (int64_t i = 0; i < tensor_count(call->out[0]); i++) {
        Picture picture = picture_at(call, i);
        TRY(encode_png(&picture, (int)compression, tensor_at(call->out[0], i)));
    }
    return NULL;
}

const Op encode_ops[] = {
    {"EncodeJpeg", infer_jpeg, run_jpeg},
    {"EncodeJpegVariableQuality", infer_jpeg, run_variable_jpeg},
    {"EncodePng", infer_png, run_png},
    {0},
};
