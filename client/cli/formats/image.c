#include "formats/image.h"

#include <math.h>
#include <string.h>

#include "values/eager.h"

enum {
    PNG_DEPTH_OFFSET = 24,
    DEEP_SCALE = UINT16_MAX / UINT8_MAX,
    MAX_CHANNELS = 4,
};

// Where a shape has an image's sizes, each of which may be UNKNOWN.
typedef struct Layout {
    int64_t height, width, channels;
    bool channels_first;
    bool is_flat; // the shape says only how many numbers there are
} Layout;

static bool may_be_channels(int64_t size) {
    return size >= 1 && size <= MAX_CHANNELS;
}

static Layout layout_of_three(const int64_t *dims) {
    if (may_be_channels(dims[0]) && !may_be_channels(dims[2]))
        return (Layout){dims[1], dims[2], dims[0], .channels_first = true};
    return (Layout){dims[0], dims[1], dims[2]};
}

static Layout layout_of(const Shape *shape) {
    const int64_t *dims = shape->dims;
    if (shape->rank == 3 && (dims[0] == UNKNOWN || dims[0] == 1) && dims[2] > MAX_CHANNELS)
        return (Layout){dims[1], dims[2], 1};
    if (shape->rank >= 3)
        return layout_of_three(dims + shape->rank - 3);
    if (shape->rank == 2 && dims[0] > 1)
        return (Layout){dims[0], dims[1], 1};
    return (Layout){UNKNOWN, UNKNOWN, UNKNOWN, .is_flat = shape->rank != UNKNOWN};
}

// `count` numbers are so many channels of the image's pixels or, failing that, of a square's.
static void fill_in_flat(Layout *layout, int64_t count, int64_t pixels) {
    if (count > 0 && count % pixels == 0 && may_be_channels(count / pixels)) {
        layout->channels = count / pixels;
        return;
    }
    for (int64_t channels = 1; count > 0 && channels <= 3; channels += 2) {
        int64_t side = llround(sqrt((double)count / (double)channels));
        if (side <= INT16_MAX && side * side * channels == count)
            *layout = (Layout){side, side, channels, .is_flat = true};
    }
}

static bool has_16_bits(Span file) {
    return format_of_content(file) == FORMAT_PNG && file.size > PNG_DEPTH_OFFSET &&
           file.data[PNG_DEPTH_OFFSET] == 16;
}

// As floats from 0 to 255, in [1, height, width, channels].
static Error *decode(Span file, TF_Tensor **ret) {
    bool is_deep = has_16_bits(file);
    AUTO_TENSOR TF_Tensor *contents = tensor_of_string(file);
    CLEANUP(eager_done) Eager eager;
    TRY(eager_init(&eager, "DecodeImage"));
    TFE_OpSetAttrType(eager.op, "dtype", is_deep ? TF_UINT16 : TF_UINT8);
    TFE_OpSetAttrBool(eager.op, "expand_animations", false);
    TRY(eager_run(&eager, (TF_Tensor *[]){contents, NULL}, EXIT_BAD_INPUT, ret));
    TRY(tensor_convert(ret, element_type(TF_FLOAT)));
    float *values = TF_TensorData(*ret);
    for (size_t i = 0, count = tensor_count(*ret); is_deep && i < count; i++)
        values[i] /= DEEP_SCALE;
    return tensor_fit_row(*ret, &(Shape){UNKNOWN});
}

static Error *too_rich(const char *expected, const char *got) {
    return error_hint(error_bad_input("expected an image %s, got one %s", expected, got),
                      "--fit converts it");
}

// One, two, three and four channels are grey, grey with alpha, colour, and colour with alpha.
static Error *convert_pixel(const float *in, int64_t from, float *out, int64_t to, bool may_lose) {
    float alpha = from % 2 == 0 ? in[from - 1] : UINT8_MAX;
    bool is_grey = from < 3 || (in[0] == in[1] && in[1] == in[2]);
    if (to % 2 == 0)
        out[to - 1] = alpha;
    else if (alpha != UINT8_MAX && !may_lose)
        return too_rich("without transparency", "with it");
    if (to < 3 && !is_grey && !may_lose)
        return too_rich("in grey", "in colour");
    for (int i = 0; i < (to < 3 ? 1 : 3); i++)
        out[i] = is_grey  ? in[0]
                 : to < 3 ? 0.299f * in[0] + 0.587f * in[1] + 0.114f * in[2]
                          : in[i];
    return NULL;
}

static Error *set_channels(TF_Tensor **image, int64_t channels, bool may_lose) {
    Shape shape = shape_of(*image);
    int64_t from = shape.dims[3];
    if (channels == from || !may_be_channels(channels))
        return NULL;
    shape.dims[3] = channels;
    AUTO_TENSOR TF_Tensor *result = tensor_new(element_type(TF_FLOAT), &shape);
    const float *in = TF_TensorData(*image);
    float *out = TF_TensorData(result);
    for (int64_t i = 0; i < shape.dims[1] * shape.dims[2]; i++)
        TRY(convert_pixel(in + i * from, from, out + i * channels, channels, may_lose));
    tensor_replace(image, take(&result));
    return NULL;
}

// As tf.image.resize does.
static Error *set_size(TF_Tensor **image, const Layout *layout, bool may_resize) {
    int64_t height = layout->height == UNKNOWN ? TF_Dim(*image, 1) : layout->height;
    int64_t width = layout->width == UNKNOWN ? TF_Dim(*image, 2) : layout->width;
    if (height == TF_Dim(*image, 1) && width == TF_Dim(*image, 2))
        return NULL;
    if (!may_resize) {
        AUTO_FREE char *expected =
            format("%lld wide and %lld high", (long long)width, (long long)height);
        AUTO_FREE char *got =
            format("of %lld by %lld", (long long)TF_Dim(*image, 2), (long long)TF_Dim(*image, 1));
        return too_rich(expected, got);
    }
    AUTO_TENSOR TF_Tensor *size = tensor_new(element_type(TF_INT32), &(Shape){1, {2}});
    memcpy(TF_TensorData(size), (int32_t[]){(int32_t)height, (int32_t)width}, sizeof(int32_t[2]));
    CLEANUP(eager_done) Eager eager;
    TRY(eager_init(&eager, "ResizeBilinear"));
    TFE_OpSetAttrBool(eager.op, "half_pixel_centers", true);
    TF_Tensor *resized;
    TRY(eager_run(&eager, (TF_Tensor *[]){*image, size, NULL}, EXIT_BAD_INPUT, &resized));
    tensor_replace(image, resized);
    return NULL;
}

// Takes the floats as a matrix of so many rows.
static void transpose(TF_Tensor *image, size_t rows) {
    size_t count = tensor_count(image);
    float *values = TF_TensorData(image);
    AUTO_FREE float *copy = memcpy(allocate(count, sizeof *copy), values, count * sizeof *copy);
    for (size_t i = 0; i < count; i++)
        values[i] = copy[i % rows * (count / rows) + i / rows];
}

static Error *set_shape(TF_Tensor *image, const Layout *layout, const Shape *expected) {
    int64_t height = TF_Dim(image, 1), width = TF_Dim(image, 2), channels = TF_Dim(image, 3);
    Shape shape = {3, {height, width, channels}};
    if (layout->channels_first) {
        transpose(image, (size_t)(height * width));
        shape = (Shape){3, {channels, height, width}};
    } else if (layout->is_flat) {
        shape = (Shape){1, {height * width * channels}};
    } else if (expected->rank > 0 && expected->rank <= 3 && channels == 1 &&
               (expected->rank == 2 || expected->dims[2] > MAX_CHANNELS)) {
        shape.rank = 2;
    }
    TF_SetShape(image, shape.dims, shape.rank);
    Error *error = tensor_fit_shape(image, expected);
    return error_hint(error, "the image is %lld by %lld: resize it, or give another --shape",
                      (long long)width, (long long)height);
}

static void scale_pixels(TF_Tensor *image, PixelRange range, bool to_whole_numbers) {
    float *values = TF_TensorData(image);
    for (size_t i = 0, count = tensor_count(image); i < count; i++) {
        double value = range.low + values[i] * (range.high - range.low) / UINT8_MAX;
        values[i] = (float)(to_whole_numbers ? rint(value) : value);
    }
}

Error *image_fit(TF_Tensor **image, const Shape *expected, bool may_lose) {
    Layout layout = layout_of(expected);
    if (layout.is_flat && expected->rank > 0)
        fill_in_flat(&layout, expected->dims[expected->rank - 1],
                     TF_Dim(*image, 1) * TF_Dim(*image, 2));
    TRY(set_channels(image, layout.channels, may_lose));
    TRY(set_size(image, &layout, may_lose));
    return set_shape(*image, &layout, expected);
}

Error *image_read(Span file, const ElementType *type, const Shape *expected,
                  const ReadOptions *options, TF_Tensor **ret) {
    AUTO_TENSOR TF_Tensor *image = NULL;
    TRY(decode(file, &image));
    TRY(image_fit(&image, expected, options->fit_images));

    PixelRange range = options->pixels;
    if (!range.given && type->dtype == TF_UINT16 && has_16_bits(file))
        range = (PixelRange){true, 0, UINT16_MAX};
    bool is_whole = element_part(type)->kind != KIND_FLOAT;
    scale_pixels(image, range, is_whole && (options->fit_images || range.given));
    *ret = take(&image);
    return NULL;
}

// As floats in [height, width, channels].
static Error *arrange(const TF_Tensor *image, TF_Tensor **ret) {
    Shape shape = shape_of(image);
    const int64_t *dims = shape.dims;
    int rank = shape.rank;
    for (; rank > 3 && dims[0] == 1; rank--)
        dims++;
    Layout layout = rank == 3 ? layout_of_three(dims) : (Layout){dims[0], dims[1], 1};
    if (rank < 2 || rank > 3 || !may_be_channels(layout.channels) || tensor_count(image) == 0 ||
        tensor_type(image)->kind == KIND_STRING) {
        AUTO_FREE char *got = shape_format(&shape);
        return error_new(EXIT_FAILED, "expected one image of 1 to 4 channels for a PNG, got %s %s",
                         tensor_type(image)->name, got);
    }
    *ret = tensor_new(element_type(TF_FLOAT),
                      &(Shape){3, {layout.height, layout.width, layout.channels}});
    float *values = TF_TensorData(*ret);
    for (size_t i = 0, count = tensor_count(image); i < count; i++)
        values[i] = (float)number_load(tensor_type(image), tensor_element(image, i)).real;
    if (layout.channels_first)
        transpose(*ret, (size_t)layout.channels);
    return NULL;
}

Error *png_write(FILE *out, const TF_Tensor *image, PixelRange range) {
    AUTO_TENSOR TF_Tensor *pixels = NULL;
    TRY(arrange(image, &pixels));
    if (!range.given && TF_TensorType(image) == TF_BOOL)
        range = (PixelRange){true, 0, 1};
    float *values = TF_TensorData(pixels);
    for (size_t i = 0, count = tensor_count(pixels); range.given && i < count; i++) {
        double value = rint((values[i] - range.low) * UINT8_MAX / (range.high - range.low));
        values[i] = (float)(value < 0 ? 0 : value > UINT8_MAX ? UINT8_MAX : value);
    }
    bool is_deep = !range.given && TF_TensorType(image) == TF_UINT16;
    Error *error = tensor_convert(&pixels, element_type(is_deep ? TF_UINT16 : TF_UINT8));
    if (error) {
        error->code = EXIT_FAILED;
        return error_hint(error, "say which numbers are black and white, as in --pixels 0,1");
    }
    CLEANUP(eager_done) Eager eager;
    TRY(eager_init(&eager, "EncodePng"));
    AUTO_TENSOR TF_Tensor *file = NULL;
    TRY(eager_run(&eager, (TF_Tensor *[]){pixels, NULL}, EXIT_FAILED, &file));
    Span bytes = tensor_string(file, 0);
    fwrite(bytes.data, 1, bytes.size, out);
    return NULL;
}
