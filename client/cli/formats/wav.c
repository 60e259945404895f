#include "formats/wav.h"

#include <dlfcn.h>
#include <endian.h>
#include <sndfile.h>
#include <string.h>

#include "base/files.h"

enum {
    FULL_SCALE = 32768,
    // A program that writes to a pipe cannot know the size, and says about this or more.
    UNKNOWN_SIZE = 0x7fff0000,
};

// libsndfile brings seven codecs' libraries with it, which would slow every start of tfctl.
typedef struct Sndfile {
    __typeof__(sf_open_fd) *open_fd;
    __typeof__(sf_readf_float) *readf_float;
    __typeof__(sf_strerror) *strerror;
    __typeof__(sf_close) *close;
} Sndfile;

static Error *sndfile_load(Sndfile *ret) {
    void *library = dlopen("libsndfile.so.1", RTLD_LAZY);
    if (library)
        *ret = (Sndfile){dlsym(library, "sf_open_fd"), dlsym(library, "sf_readf_float"),
                         dlsym(library, "sf_strerror"), dlsym(library, "sf_close")};
    if (!library || !ret->open_fd || !ret->readf_float || !ret->strerror || !ret->close)
        return error_new(EXIT_FAILED, "reading WAV files needs libsndfile: %s", dlerror());
    return NULL;
}

// libsndfile would return the samples that are there.
static bool is_truncated(Span file) {
    for (size_t at = strlen("RIFF....WAVE");
         span_starts_with(file, "RIFF") && at + 8 <= file.size;) {
        uint32_t size;
        memcpy(&size, file.data + at + 4, sizeof size);
        size = le32toh(size);
        if (span_starts_with(span_after(file, at), "data"))
            return size < UNKNOWN_SIZE && size > file.size - at - 8;
        at += 8 + (size_t)size + size % 2;
    }
    return false;
}

static Error *decode(const Sndfile *library, FILE *file, TF_Tensor **ret) {
    SF_INFO info = {0};
    SNDFILE *sound = library->open_fd(fileno(file), SFM_READ, &info, SF_FALSE);
    if (!sound)
        return error_bad_input("cannot read the WAV file: %s", library->strerror(NULL));
    bool complete = info.frames <= INT32_MAX;
    if (complete) {
        *ret = tensor_new(element_type(TF_FLOAT), &(Shape){2, {info.frames, info.channels}});
        complete = library->readf_float(sound, TF_TensorData(*ret), info.frames) == info.frames;
    }
    library->close(sound);
    return complete ? NULL : error_bad_input("the WAV file is damaged");
}

// Sound of one channel can be a plain vector.
static Error *lay_out(TF_Tensor *samples, const Shape *expected) {
    int64_t frames = TF_Dim(samples, 0), channels = TF_Dim(samples, 1);
    const Shape layouts[] = {
        {3, {1, frames, channels}}, {2, {1, frames}}, {2, {frames, channels}}, {1, {frames}}};
    bool wants_column = expected->rank == 2 && expected->dims[1] == 1;
    for (size_t i = 0; expected->rank != UNKNOWN && i < sizeof layouts / sizeof *layouts; i++) {
        if (shape_matches(&layouts[i], expected) &&
            (i % 2 == 0 || (channels == 1 && !wants_column))) {
            TF_SetShape(samples, layouts[i].dims, layouts[i].rank);
            return NULL;
        }
    }
    if (expected->rank == UNKNOWN)
        return NULL;
    AUTO_FREE char *wanted = shape_format(expected);
    return error_hint(error_bad_input("expected shape %s, got %lld samples in %lld channel%s",
                                      wanted, (long long)frames, (long long)channels,
                                      channels == 1 ? "" : "s"),
                      "cut, resample or mix the sound first, as sox does");
}

Error *wav_read(Span file, const ElementType *type, const Shape *expected, TF_Tensor **ret) {
    if (is_truncated(file))
        return error_bad_input("the WAV file is truncated");
    Sndfile library;
    TRY(sndfile_load(&library));
    AUTO_TENSOR TF_Tensor *samples = NULL;
    FILE *memory = file_in_memory(file);
    Error *error = decode(&library, memory, &samples);
    fclose(memory);
    TRY(error);
    float *values = TF_TensorData(samples);
    for (size_t i = 0; element_part(type)->kind != KIND_FLOAT && i < tensor_count(samples); i++)
        values[i] *= FULL_SCALE;
    TRY(lay_out(samples, expected));
    *ret = take(&samples);
    return NULL;
}
