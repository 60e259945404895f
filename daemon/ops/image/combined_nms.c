// CombinedNonMaxSuppression: suppression within each class, then each image's best of all classes.

#include "base/limited_calloc.h"
#include "base/util.h"
#include "ops/array/operands.h"
#include "ops/image/suppression.h"
#include "ops/image/workspace.h"

enum Input {
    BOXES,  // [images, boxes, classes or 1, 4]
    SCORES, // [images, boxes, classes]
    MAX_PER_CLASS,
    MAX_TOTAL,
    IOU_THRESHOLD,
    SCORE_THRESHOLD,
};

enum Output {
    BEST_BOXES,
    BEST_SCORES,
    BEST_CLASSES,
    VALID_COUNT,
};

typedef struct Detection {
    float score;
    int32_t index; // of the box; negative in an unused place
    int64_t place; // in the image's list as it was filled, class by class
} Detection;

typedef struct Detector {
    const Call *call;
    Suppression settings;
    int64_t classes, variants; // a box has one variant, or one for each class
    Detection *detections;     // `settings.limit` places for each class of each image
} Detector;

static Status *infer_image_count(const Inference *inference, int64_t *ret) {
    Shape boxes, scores;
    TRY(status_prefix(shape_merge(&inference->in[BOXES]->shape,
                                  &(Shape){4, {UNKNOWN, UNKNOWN, UNKNOWN, 4}}, &boxes),
                      "boxes"));
    TRY(status_prefix(shape_with_rank(&inference->in[SCORES]->shape, 3, &scores), "scores"));
    Shape expected = {3,
                      {boxes.dims[0], boxes.dims[1], boxes.dims[2] == 1 ? UNKNOWN : boxes.dims[2]}};
    TRY(status_prefix(shape_merge(&scores, &expected, &scores), "scores"));
    *ret = scores.dims[0];
    return scores.dims[1] > INT32_MAX ? status_invalid("there are too many boxes") : NULL;
}

static Status *infer_detection_count(const Inference *inference, int64_t *ret) {
    int64_t per_class, total, of_all_classes;
    TRY(known_size(inference, MAX_PER_CLASS, 0, "max_output_size_per_class", &per_class));
    TRY(known_size(inference, MAX_TOTAL, 0, "max_total_size", &total));
    if (total == 0)
        return status_invalid("max_total_size must be positive");
    TRY(dim_multiply(per_class, shape_dim(&inference->in[SCORES]->shape, 2), &of_all_classes));
    *ret = attr_bool(inference->attrs, "pad_per_class") ? min64(total, of_all_classes) : total;
    return NULL;
}

static Status *infer_combined(Inference *inference) {
    int64_t images, count;
    TRY(infer_image_count(inference, &images));
    for (int i = MAX_PER_CLASS; i <= SCORE_THRESHOLD; i++)
        TRY(expect_rank(inference, i, 0, "a size or threshold"));
    TRY(infer_detection_count(inference, &count));
    inference->out[BEST_BOXES]->shape = (Shape){3, {images, count, 4}};
    inference->out[BEST_SCORES]->shape = shape_matrix(images, count);
    inference->out[BEST_CLASSES]->shape = shape_matrix(images, count);
    inference->out[VALID_COUNT]->shape = shape_vector(images);
    return NULL;
}

static const float *first_box(const Detector *detector, int64_t image, int64_t class) {
    int64_t variant = detector->variants == 1 ? 0 : class;
    return (const float *)detector->call->in[BOXES]->data +
           (image * detector->settings.count * detector->variants + variant) * 4;
}

static void suppress_classes(const void *context, void *memory, int64_t begin, int64_t end) {
    const Detector *detector = context;
    Suppression suppression = detector->settings;
    Candidate *heap = memory, *selected = heap + suppression.count;
    for (int64_t list = begin; list < end; list++) {
        int64_t image = list / detector->classes, class = list % detector->classes, count = 0;
        suppression.boxes = first_box(detector, image, class);
        suppression.scores = (const float *)detector->call->in[SCORES]->data +
                             image * suppression.count * detector->classes + class;
        // It fails only when cancelled, which the caller finds out for itself.
        status_free(suppress(&suppression, heap, selected, &count));
        for (int64_t i = 0; i < suppression.limit; i++)
            detector->detections[list * suppression.limit + i] =
                i < count ? (Detection){selected[i].score, selected[i].index,
                                        class * suppression.limit + i}
                          : (Detection){.index = -1};
    }
}

static int compare_detections(const void *first, const void *second) {
    const Detection *a = first, *b = second;
    if (a->score != b->score)
        return a->score > b->score ? -1 : 1;
    return (a->place > b->place) - (a->place < b->place);
}

static void write_best(const Detector *detector, int64_t image) {
    Tensor *const *out = detector->call->out;
    int64_t places = detector->classes * detector->settings.limit, count = 0;
    Detection *detections = detector->detections + image * places;
    for (int64_t i = 0; i < places; i++)
        if (detections[i].index >= 0)
            detections[count++] = detections[i];
    qsort(detections, count, sizeof *detections, compare_detections);

    int64_t room = out[BEST_SCORES]->shape.dims[1];
    bool clips = attr_bool(detector->call->attrs, "clip_boxes");
    count = min64(count, room);
    for (int64_t i = 0, slot = image * room; i < count; i++, slot++) {
        int64_t class = detections[i].place / detector->settings.limit;
        const float *box =
            first_box(detector, image, class) + detections[i].index * detector->settings.box_stride;
        float *corners = (float *)out[BEST_BOXES]->data + slot * 4;
        for (int k = 0; k < 4; k++)
            corners[k] = clips && box[k] < 0 ? 0 : clips && box[k] > 1 ? 1 : box[k];
        ((float *)out[BEST_SCORES]->data)[slot] = detections[i].score;
        ((float *)out[BEST_CLASSES]->data)[slot] = (float)class;
    }
    tensor_set_int(out[VALID_COUNT], image, count);
}

static Status *detect(Detector *detector, int64_t images) {
    const Suppression *settings = &detector->settings;
    int64_t lists = images * detector->classes;
    AUTO_FREE Detection *detections = limited_calloc(lists * settings->limit, sizeof(Detection));
    if (!detections)
        return status_no_memory();
    detector->detections = detections;
    TRY(parallel_for_with_memory(settings->cancel, lists, 16 * settings->count,
                                 (settings->count + settings->limit) * sizeof(Candidate),
                                 suppress_classes, detector));
    TRY(cancel_check(settings->cancel));
    for (int64_t image = 0; image < images; image++)
        write_best(detector, image);
    return NULL;
}

static Status *run_combined(Call *call) {
    const int64_t *dims = call->in[SCORES]->shape.dims;
    int64_t variants = call->in[BOXES]->shape.dims[2];
    int64_t per_class = tensor_int(call->in[MAX_PER_CLASS], 0);
    if (per_class <= 0)
        return status_invalid("max_output_size_per_class must be positive");
    Suppression settings = {
        .count = dims[1],
        .score_stride = dims[2],
        .box_stride = variants * 4,
        .overlap_threshold = *(const float *)call->in[IOU_THRESHOLD]->data,
        .score_threshold = *(const float *)call->in[SCORE_THRESHOLD]->data,
        .limit = min64(per_class, dims[1]),
        .cancel = call->host->cancel,
    };
    TRY(check_iou_threshold(settings.overlap_threshold));
    for (int i = 0; i < call->out_count; i++)
        memset(call->out[i]->data, 0, tensor_bytes(call->out[i]));
    if (tensor_count(call->in[SCORES]) == 0)
        return NULL;
    return detect(&(Detector){call, settings, dims[2], variants}, dims[0]);
}

const Op combined_nms_ops[] = {
    {"CombinedNonMaxSuppression", infer_combined, run_combined},
    {0},
};
