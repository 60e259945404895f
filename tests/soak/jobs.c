#include "soak/jobs.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "support/scratch.h"
#include "support/sharing.h"

enum {
    IMAGE_SIZE = SIDE * SIDE * CHANNELS,
    DIGIT_COUNT = 10,
    DIGIT_SIZE = 8 * 8,
};

// What the convolution makes of pattern 0, before its ReLU.
static float convolved[SIDE][SIDE][CHANNELS];
// The demo's samples, and TensorFlow's answers.
static float digit_images[DIGIT_COUNT][DIGIT_SIZE];
static float digit_answers[DIGIT_COUNT][DIGIT_COUNT];

static float pattern_at(int key, int index) {
    return (float)(((unsigned)key + (unsigned)index) * 2654435761U >> 28) - 8;
}

TF_Tensor *new_tensor(TF_DataType type, const int64_t *dims, int rank) {
    size_t size = type == TF_STRING ? sizeof(TF_TString) : TF_DataTypeSize(type);
    for (int i = 0; i < rank; i++)
        size *= (size_t)dims[i];
    TF_Tensor *tensor = TF_AllocateTensor(type, dims, rank, size);
    if (!tensor)
        fault("there is no memory for a tensor");
    return tensor;
}

static TF_Tensor *scalar(TF_DataType type, const void *value) {
    TF_Tensor *tensor = new_tensor(type, SCALAR);
    memcpy(TF_TensorData(tensor), value, TF_TensorByteSize(tensor));
    return tensor;
}

static TF_Tensor *shaped_pattern(int key, const int64_t *dims, int rank) {
    TF_Tensor *tensor = new_tensor(TF_FLOAT, dims, rank);
    float *values = TF_TensorData(tensor);
    for (int i = 0, count = (int)TF_TensorElementCount(tensor); i < count; i++)
        values[i] = pattern_at(key, i);
    return tensor;
}

TF_Tensor *pattern(int key, int length) {
    return shaped_pattern(key, DIMS(length));
}

static TF_Tensor *random_matrix(int rows, int width) {
    return shaped_pattern(below(INT32_MAX), DIMS(rows, width));
}

static TF_Tensor *scaled(const TF_Tensor *vector, float factor) {
    int64_t count = TF_TensorElementCount(vector);
    TF_Tensor *result = new_tensor(TF_FLOAT, DIMS(count));
    const float *in = TF_TensorData(vector);
    float *out = TF_TensorData(result);
    for (int64_t i = 0; i < count; i++)
        out[i] = factor * in[i];
    return result;
}

static void add_tap(int row, int column, int tap) {
    int from_row = row + tap / 3 - 1, from_column = column + tap % 3 - 1;
    if (from_row < 0 || from_row >= SIDE || from_column < 0 || from_column >= SIDE)
        return;
    for (int in = 0; in < CHANNELS; in++) {
        float value = pattern_at(0, (from_row * SIDE + from_column) * CHANNELS + in);
        for (int out = 0; out < CHANNELS; out++)
            convolved[row][column][out] +=
                value * filter_weight((tap * CHANNELS + in) * CHANNELS + out);
    }
}

static void read_digits(void) {
    char *answers = read_whole_file("client/examples/digits/samples/answers.txt", NULL);
    char *next = answers;
    for (int digit = 0; digit < DIGIT_COUNT; digit++) {
        char path[64];
        snprintf(path, sizeof path, "client/examples/digits/samples/%d.npy", digit);
        size_t size = 0;
        char *file = read_whole_file(path, &size);
        for (int i = 0; i < DIGIT_SIZE; i++) // a byte for each pixel, after the header
            digit_images[digit][i] = (uint8_t)file[size - DIGIT_SIZE + i];
        free(file);
        for (int i = 0; i < DIGIT_COUNT; i++)
            digit_answers[digit][i] = strtof(next, &next);
    }
    free(answers);
}

void jobs_prepare(void) {
    for (int pixel = 0; pixel < SIDE * SIDE; pixel++)
        for (int tap = 0; tap < 9; tap++)
            add_tap(pixel / SIDE, pixel % SIDE, tap);
    read_digits();
}

// Both affine models have the weights 1, 2, 3, ... and the biases 10, 20, ...
static TF_Tensor *affine_answer(const TF_Tensor *x, int width) {
    TF_Tensor *y = new_tensor(TF_FLOAT, DIMS(TF_Dim(x, 0), width));
    const float(*in)[2] = TF_TensorData(x);
    float *out = TF_TensorData(y);
    for (int64_t row = 0, rows = TF_Dim(x, 0); row < rows; row++)
        for (int i = 1; i <= width; i++)
            *out++ = in[row][0] * (float)i + in[row][1] * (float)(width + i) + 10 * (float)i;
    return y;
}

static Job affine(int rows) {
    TF_Tensor *x = random_matrix(rows, 2);
    return (Job){"affine", AFFINE, {{"x", x}}, "y", affine_answer(x, 3)};
}

static Job small_affine(void) {
    return affine(1 + below(4));
}

// With more shapes than a session keeps plans for.
static Job large_affine(void) {
    return affine(1 + below(1 << below(18)));
}

static Job saved_affine(void) {
    TF_Tensor *x = random_matrix(1 + below(4), 2);
    return (Job){"saved affine",
                 SAVED_AFFINE,
                 {{"serve_x", x}},
                 "StatefulPartitionedCall",
                 affine_answer(x, 2)};
}

static Job count_up(void) {
    int64_t limit = below(1000);
    return (Job){
        "loop", COUNT_UP, {{"limit", scalar(TF_INT64, &limit)}}, "count", scalar(TF_INT64, &limit)};
}

Job endless_job(void) {
    return (Job){
        "endless loop", COUNT_UP, {{"limit", scalar(TF_INT64, &(int64_t){INT64_MAX})}}, "count"};
}

static Job nested_loops(void) {
    int32_t start = below(20), step = 1 + below(9), limit = below(200), total = start;
    while (total < limit)
        total = (total + step - 1) / step * step + step;
    return (Job){"nested loops",
                 NESTED_LOOPS,
                 {{"start", scalar(TF_INT32, &start)},
                  {"step", scalar(TF_INT32, &step)},
                  {"limit", scalar(TF_INT32, &limit)}},
                 "total",
                 scalar(TF_INT32, &total)};
}

static void write_word(TF_TString *word, int key) {
    char text[2000];
    size_t length = (size_t)key % (key % 3 ? 30 : sizeof text);
    for (size_t i = 0; i < length; i++)
        text[i] = (char)((size_t)key + i);
    TF_StringInit(word);
    TF_StringCopy(word, text, length);
}

static Job gather_strings(void) {
    int key = below(1 << 20), count = 1 << below(8);
    TF_Tensor *words = new_tensor(TF_STRING, DIMS(count));
    TF_Tensor *picks = new_tensor(TF_INT32, DIMS(count));
    TF_Tensor *picked = new_tensor(TF_STRING, DIMS(count));
    for (int i = 0; i < count; i++) {
        int pick = ((int32_t *)TF_TensorData(picks))[i] = below(count);
        write_word((TF_TString *)TF_TensorData(words) + i, key + i);
        write_word((TF_TString *)TF_TensorData(picked) + i, key + pick);
    }
    return (Job){"strings", STORE, {{"words", words}, {"picks", picks}}, "picked", picked};
}

Job negation_job(TF_Tensor *x) {
    return (Job){"negation", STORE, {{"x", x}}, "negated", scaled(x, -1)};
}

static Job custom_loop(void) {
    float x = (float)(1 + below(500)), y = x;
    while (y < 1000)
        y *= 2;
    return (Job){"custom op in a loop",
                 CUSTOM_OPS,
                 {{"x", scalar(TF_FLOAT, &x)}},
                 "looped",
                 scalar(TF_FLOAT, &y)};
}

static Job custom_vector(void) {
    TF_Tensor *x = pattern(below(INT32_MAX), 1 << below(19));
    return (Job){"custom op", CUSTOM_VECTOR, {{"x", x}}, "y", scaled(x, 2)};
}

// Each image is a multiple of the one whose sums are known.
static Job convolution(void) {
    int images = 1 + below(3);
    TF_Tensor *x = new_tensor(TF_FLOAT, DIMS(images, SIDE, SIDE, CHANNELS));
    TF_Tensor *y = new_tensor(TF_FLOAT, DIMS(images, SIDE, SIDE, CHANNELS));
    float *in = TF_TensorData(x), *out = TF_TensorData(y);
    const float *sums = (const float *)convolved;
    for (int image = 0; image < images; image++) {
        float factor = (float)(below(16) - 8) + 0.5F;
        for (int i = 0; i < IMAGE_SIZE; i++) {
            *in++ = factor * pattern_at(0, i);
            *out++ = factor * sums[i] > 0 ? factor * sums[i] : 0;
        }
    }
    // One wrong term would be off by 0.5. Winograd's method rounds.
    return (Job){"convolution", CONVOLUTION, {{"x", x}}, "y", y, 0.25F};
}

static Job product(ModelName model, int width) {
    int rows = 1 << below(7);
    TF_Tensor *x = random_matrix(rows, width), *y = new_tensor(TF_FLOAT, DIMS(rows, width));
    const float *in = TF_TensorData(x);
    float *out = TF_TensorData(y);
    for (int row = 0; row < rows; row++, in += width, out += width) {
        float sum = 0;
        for (int i = 0; i < width; i++)
            sum += in[i];
        for (int i = 0; i < width; i++)
            out[i] = WEIGHT * sum;
        if (model == FROZEN_PRODUCT) // two of its weights differ
            out[0] += in[0] - in[1];
    }
    return (Job){"product", model, {{"x", x}}, "y", y};
}

static Job frozen_product(void) {
    return product(FROZEN_PRODUCT, FROZEN_WIDTH);
}

static Job saved_product(void) {
    return product(SAVED_PRODUCT, WIDE);
}

static Job digits(void) {
    int count = 1 << below(9);
    TF_Tensor *x = new_tensor(TF_FLOAT, DIMS(count, 8, 8, 1));
    TF_Tensor *y = new_tensor(TF_FLOAT, DIMS(count, DIGIT_COUNT));
    float(*images)[DIGIT_SIZE] = TF_TensorData(x);
    float(*answers)[DIGIT_COUNT] = TF_TensorData(y);
    for (int i = 0; i < count; i++) {
        int digit = below(DIGIT_COUNT);
        memcpy(images[i], digit_images[digit], sizeof *images);
        memcpy(answers[i], digit_answers[digit], sizeof *answers);
    }
    return (Job){"digits", DIGITS, {{"serving_default_image", x}}, "StatefulPartitionedCall",
                 y,        1e-4F};
}

Job small_job(void) {
    static Job (*const makers[])(void) = {small_affine, saved_affine, count_up, nested_loops};
    return makers[below(COUNT_OF(makers))]();
}

Job any_job(void) {
    static Job (*const makers[])(void) = {small_job,      large_affine,  gather_strings,
                                          custom_loop,    custom_vector, convolution,
                                          frozen_product, saved_product, digits};
    return makers[below(COUNT_OF(makers))]();
}

void job_done(Job *job) {
    for (int i = 0; i < MAX_FEEDS; i++)
        TF_DeleteTensor(job->feeds[i].tensor);
    TF_DeleteTensor(job->answer);
}

static bool same_form(const TF_Tensor *a, const TF_Tensor *b) {
    bool same = TF_TensorType(a) == TF_TensorType(b) && TF_NumDims(a) == TF_NumDims(b);
    for (int i = 0; same && i < TF_NumDims(a); i++)
        same = TF_Dim(a, i) == TF_Dim(b, i);
    return same;
}

static bool same_string(const TF_TString *a, const TF_TString *b) {
    return TF_StringGetSize(a) == TF_StringGetSize(b) &&
           memcmp(TF_StringGetDataPointer(a), TF_StringGetDataPointer(b), TF_StringGetSize(a)) == 0;
}

static void check_floats(const char *title, const float *actual, const float *expected,
                         int64_t count, float tolerance) {
    for (int64_t i = 0; i < count; i++)
        if (!(fabsf(actual[i] - expected[i]) <= tolerance))
            fault("%s: element %ld of %ld is %.9g, not %.9g", title, (long)i, (long)count,
                  actual[i], expected[i]);
}

void check_answer(const char *title, TF_Tensor *actual, const TF_Tensor *expected,
                  float tolerance) {
    if (!actual || !expected || !same_form(actual, expected))
        fault("%s: the answer has the wrong type or shape", title);
    const void *left = TF_TensorData(actual), *right = TF_TensorData(expected);
    int64_t count = TF_TensorElementCount(expected);
    if (TF_TensorType(expected) == TF_FLOAT) {
        check_floats(title, left, right, count, tolerance);
    } else if (TF_TensorType(expected) == TF_STRING) {
        for (int64_t i = 0; i < count; i++)
            if (!same_string((const TF_TString *)left + i, (const TF_TString *)right + i))
                fault("%s: string %ld is wrong", title, (long)i);
    } else if (memcmp(left, right, TF_TensorByteSize(expected)) != 0) {
        fault("%s: the answer is wrong", title);
    }
    TF_DeleteTensor(actual);
    board->tallies[RIGHT_ANSWERS]++;
}
