// Choosing at random a crop that covers enough of some object. The arithmetic is in float where
// TensorFlow's is, since a rounding decides which crop comes out.
#include <math.h>

#include "base/util.h"
#include "ops/array/operands.h"
#include "ops/random/distributions.h"
#include "ops/random/source.h"

enum {
    IMAGE_SIZE,
    BOXES,
    MIN_COVERED,
};

typedef struct Rectangle {
    int64_t top, left, height, width;
} Rectangle;

typedef struct Search {
    Rectangle image;
    const Tensor *boxes;
    float min_covered;
    const float *aspects, *areas; // the ends of their ranges
    Words words;
} Search;

static Status *infer_random_crop(Inference *inference) {
    Shape boxes = {3, {UNKNOWN, UNKNOWN, 4}};
    TRY(source_infer(inference));
    TRY(expect_vector(inference, IMAGE_SIZE, "image_size", &(int64_t){3}));
    TRY(status_prefix(shape_merge(&boxes, &inference->in[BOXES]->shape, &boxes), "the boxes"));
    if (inference->in_count > MIN_COVERED)
        TRY(expect_rank(inference, MIN_COVERED, 0, "min_object_covered"));
    inference->out[0]->shape = inference->out[1]->shape = shape_vector(3);
    inference->out[2]->shape = (Shape){3, {1, 1, 4}};
    return NULL;
}

static Status *read_range(const Attrs *attrs, const char *name, float limit, const float **ret) {
    const Attr *range = attr_list(attrs, name, ATTR_FLOAT);
    bool is_valid = range->count == 2;
    for (int i = 0; is_valid && i < 2; i++)
        is_valid = range->floats[i] > 0 && range->floats[i] <= limit;
    *ret = range->floats;
    return is_valid ? NULL : status_invalid("%s must be two numbers in (0, %g]", name, limit);
}

static Status *check_boxes(const Call *call) {
    const float *sides = call->in[BOXES]->data;
    int64_t count = tensor_count(call->in[BOXES]);
    if (count == 0 && !attr_bool(call->attrs, "use_image_if_no_bounding_boxes"))
        return status_invalid("there are no boxes, and use_image_if_no_bounding_boxes is not set");
    for (int64_t i = 0; i < count; i++)
        if (!(sides[i] >= 0 && sides[i] <= 1))
            return status_invalid("a side of a box, at %g, is not in [0, 1]", sides[i]);
    return NULL;
}

static Status *search_init(Search *search, const Call *call) {
    const Tensor *size = call->in[IMAGE_SIZE];
    *search = (Search){{0, 0, tensor_int(size, 0), tensor_int(size, 1)}, call->in[BOXES]};
    if ((uint64_t)search->image.height >= INT32_MAX || (uint64_t)search->image.width >= INT32_MAX)
        return status_invalid("the image's size is negative or too large");
    search->min_covered = call->in_count > MIN_COVERED
                              ? *(const float *)call->in[MIN_COVERED]->data
                              : attr_float(call->attrs, "min_object_covered");
    if (!(search->min_covered >= 0))
        return status_invalid("min_object_covered must not be negative");
    TRY(read_range(call->attrs, "aspect_ratio_range", INFINITY, &search->aspects));
    TRY(read_range(call->attrs, "area_range", 1, &search->areas));
    return check_boxes(call);
}

// In [0, count), without bias.
static int64_t draw_below(Words *words, int64_t count) {
    uint32_t unfair = (count & (count - 1)) == 0 ? 0 : UINT32_MAX % (uint32_t)count + 1, word;
    do
        word = words_next(words);
    while (word < unfair);
    return word % count;
}

// Anything that no image can hold is as good as 2^31.
static int64_t nearest(float value) {
    return lrintf(fminf(value, 0x1p31F));
}

static Rectangle of_height(int64_t height, float aspect) {
    return (Rectangle){.height = height, .width = nearest((float)height * aspect)};
}

static float area_of(Rectangle rectangle) {
    return (float)(rectangle.height * rectangle.width);
}

static int64_t draw_height(Search *search, float aspect, float least_area, float most_area) {
    int64_t least = nearest(sqrtf(least_area / aspect)), most = nearest(sqrtf(most_area / aspect));
    int64_t width = search->image.width;
    if (of_height(most, aspect).width > width) {
        most = (int64_t)(((double)width + 0.5 - 1e-7F) / aspect);
        most -= of_height(most, aspect).width > width;
    }
    most = min64(most, search->image.height);
    return least < most ? least + draw_below(&search->words, most - least + 1) : most;
}

static bool draw_crop(Search *search, Rectangle *ret) {
    Rectangle image = search->image;
    float span = search->aspects[1] - search->aspects[0];
    float aspect = uniform_single(words_next(&search->words)) * span + search->aspects[0];
    if (!(aspect > 0) || area_of(image) == 0 || search->areas[0] > search->areas[1])
        return false;
    float least = search->areas[0] * (float)image.width * (float)image.height;
    float most = search->areas[1] * (float)image.width * (float)image.height;
    Rectangle crop = of_height(draw_height(search, aspect, least, most), aspect);
    if (area_of(crop) < least)
        crop = of_height(crop.height + 1, aspect);
    if (area_of(crop) > most)
        crop = of_height(crop.height - 1, aspect);
    if (area_of(crop) < least || area_of(crop) > most || crop.height <= 0 || crop.width <= 0 ||
        crop.height > image.height || crop.width > image.width)
        return false;
    if (crop.height < image.height)
        crop.top = draw_below(&search->words, image.height - crop.height);
    if (crop.width < image.width)
        crop.left = draw_below(&search->words, image.width - crop.width);
    *ret = crop;
    return true;
}

static bool covers(const Search *search, Rectangle crop, Rectangle object) {
    int64_t height =
        min64(crop.top + crop.height, object.top + object.height) - max64(crop.top, object.top);
    int64_t width =
        min64(crop.left + crop.width, object.left + object.width) - max64(crop.left, object.left);
    float shared = height > 0 && width > 0 ? (float)(height * width) : 0;
    return area_of(object) >= 1 && shared / area_of(object) >= search->min_covered;
}

static bool covers_an_object(const Search *search, Rectangle crop) {
    const float *box = search->boxes->data, *end = box + tensor_count(search->boxes);
    float height = (float)search->image.height, width = (float)search->image.width;
    if (box == end)
        return covers(search, crop, search->image);
    for (; box < end; box += 4) {
        int64_t top = (int64_t)(box[0] * height), left = (int64_t)(box[1] * width);
        Rectangle object = {top, left, (int64_t)(box[2] * height) - top,
                            (int64_t)(box[3] * width) - left};
        if (covers(search, crop, object))
            return true;
    }
    return false;
}

static void output_crop(Call *call, Rectangle image, Rectangle crop) {
    const int64_t begin[] = {crop.top, crop.left, 0}, size[] = {crop.height, crop.width, -1};
    for (int i = 0; i < 3; i++) {
        tensor_set_int(call->out[0], i, begin[i]);
        tensor_set_int(call->out[1], i, size[i]);
    }
    float *box = call->out[2]->data;
    for (int i = 0; i < 2; i++) {
        float whole = (float)(i == 0 ? image.height : image.width);
        box[i] = (float)begin[i] / whole;
        box[2 + i] = (float)(begin[i] + size[i]) / whole;
    }
}

// The whole image stands in when every attempt fails.
static Status *run_random_crop(Call *call) {
    int64_t attempts = attr_int(call->attrs, "max_attempts");
    if (attempts < 1)
        return status_invalid("max_attempts must be positive");
    Search search;
    TRY(search_init(&search, call));
    TRY(source_take(call, (uint64_t)attempts, &search.words.philox));
    Rectangle crop = {0};
    bool is_found = false;
    for (int64_t i = 0; i < attempts && !is_found; i++) {
        TRY(cancel_check(call->host->cancel));
        is_found = draw_crop(&search, &crop) && covers_an_object(&search, crop);
    }
    output_crop(call, search.image, is_found ? crop : search.image);
    return NULL;
}

static const Source stream = {SOURCE_STREAM}, seeds = {SOURCE_SEEDS, 3};

const Op random_crop_ops[] = {
    {"SampleDistortedBoundingBox", infer_random_crop, run_random_crop, OP_READS_STATE, &stream,
     stream_prepare, sizeof(void *)},
    {"SampleDistortedBoundingBoxV2", infer_random_crop, run_random_crop, OP_READS_STATE, &stream,
     stream_prepare, sizeof(void *)},
    {"StatelessSampleDistortedBoundingBox", infer_random_crop, run_random_crop, 0, &seeds},
    {0},
};
