// Moving square blocks of pixels into channels, and back.
#include "base/util.h"
#include "ops/array/rearrange.h"

typedef struct Blocking {
    int64_t size;
    bool channels_first;
    int height_axis; // the width follows it
    int channel_axis;
    int lanes; // NCHW_VECT_C has a last axis for each group of four channels
} Blocking;

static Blocking read_blocking(const Attrs *attrs) {
    const char *format = attr_string(attrs, "data_format");
    bool channels_first = !streq(format, "NHWC");
    return (Blocking){attr_int(attrs, "block_size"), channels_first, channels_first ? 2 : 1,
                      channels_first ? 1 : 3, streq(format, "NCHW_VECT_C") ? 4 : 1};
}

typedef Status *Scaling(int64_t dim, int64_t factor, int64_t *ret);

static Status *infer_scaled(Inference *inference, Scaling *space, Scaling *depth) {
    Blocking blocking = read_blocking(inference->attrs);
    Shape *shape = &inference->out[0]->shape;
    TRY(shape_with_rank(&inference->in[0]->shape, blocking.lanes > 1 ? 5 : 4, shape));
    if (blocking.lanes > 1)
        TRY(dim_merge(shape->dims[4], blocking.lanes, &shape->dims[4]));
    int64_t *sides = &shape->dims[blocking.height_axis];
    int64_t *channels = &shape->dims[blocking.channel_axis];
    for (int i = 0; i < 2; i++) {
        TRY(space(sides[i], blocking.size, &sides[i]));
        TRY(depth(*channels, blocking.size, channels));
    }
    return NULL;
}

static Status *infer_depth_to_space(Inference *inference) {
    return infer_scaled(inference, dim_multiply, dim_divide);
}

static Status *infer_space_to_depth(Inference *inference) {
    return infer_scaled(inference, dim_divide, dim_multiply);
}

static Status *select_depth_to_space(const Inference *inference, View *view) {
    Blocking blocking = read_blocking(inference->attrs);
    const int64_t *in = inference->in[0]->shape.dims;
    int64_t size = blocking.size, depth = inference->out[0]->shape.dims[blocking.channel_axis];
    if (blocking.channels_first) {
        *view = view_dense((int64_t[]){in[0], size, size, depth, in[2], in[3], blocking.lanes}, 7);
        view_permute(view, (int[]){0, 3, 4, 1, 5, 2, 6});
    } else {
        *view = view_dense((int64_t[]){in[0], in[1], in[2], size, size, depth}, 6);
        view_permute(view, (int[]){0, 1, 3, 2, 4, 5});
    }
    return NULL;
}

static Status *select_space_to_depth(const Inference *inference, View *view) {
    Blocking blocking = read_blocking(inference->attrs);
    const int64_t *out = inference->out[0]->shape.dims;
    int64_t size = blocking.size, depth = inference->in[0]->shape.dims[blocking.channel_axis];
    if (blocking.channels_first) {
        *view =
            view_dense((int64_t[]){out[0], depth, out[2], size, out[3], size, blocking.lanes}, 7);
        view_permute(view, (int[]){0, 3, 5, 1, 2, 4, 6});
    } else {
        *view = view_dense((int64_t[]){out[0], out[1], size, out[2], size, depth}, 6);
        view_permute(view, (int[]){0, 1, 3, 2, 4, 5});
    }
    return NULL;
}

const Op depth_ops[] = {
    {"DepthToSpace", infer_depth_to_space, REARRANGES(select_depth_to_space)},
    {"SpaceToDepth", infer_space_to_depth, REARRANGES(select_space_to_depth)},
    {0},
};
