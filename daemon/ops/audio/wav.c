// WAV files of 16-bit PCM samples.
#include <inttypes.h>
#include <math.h>

#include "base/util.h"
#include "base/wire.h"
#include "ops/array/operands.h"
#include "ops/image/little_endian.h"

enum {
    FORMAT_PCM = 1,
    FORMAT_SIZE = 16,
    HEADER_SIZE = 44,
    SAMPLE_SIZE = 2,
    FULL_SCALE = 32768,
};

typedef struct Wav {
    int64_t channels, frames;
    uint32_t sample_rate;
    const uint8_t *samples;
} Wav;

static Status *truncated(void) {
    return status_invalid("the WAV file ends too early");
}

static Status *read_chunk_header(Wire *file, const uint8_t **ret_name, uint32_t *ret_size) {
    Wire header;
    if (!wire_bytes(file, 8, &header))
        return truncated();
    *ret_name = header.data;
    *ret_size = read_le(header.data + 4, 4);
    return NULL;
}

static bool is_named(const uint8_t *name, const char *expected) {
    return memcmp(name, expected, 4) == 0;
}

static bool may_precede_format(const uint8_t *name) {
    static const char *const names[] = {"JUNK", "bext", "iXML", "qlty",
                                        "mext", "levl", "link", "axml"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (is_named(name, names[i]))
            return true;
    return false;
}

static Status *parse_format(Wire format, Wav *wav) {
    if (format.size != FORMAT_SIZE && format.size != FORMAT_SIZE + 2)
        return status_invalid("the WAV format chunk has %zu bytes, not 16 or 18", format.size);
    if (read_le(format.data, 2) != FORMAT_PCM || read_le(format.data + 14, 2) != 8 * SAMPLE_SIZE)
        return status_invalid("only WAV files of 16-bit PCM samples can be read");
    wav->channels = read_le(format.data + 2, 2);
    wav->sample_rate = read_le(format.data + 4, 4);
    int64_t frame_size = wav->channels * SAMPLE_SIZE;
    if (wav->channels == 0 || read_le(format.data + 12, 2) != frame_size ||
        read_le(format.data + 8, 4) != frame_size * wav->sample_rate)
        return status_invalid("the WAV file's channels, frame size and byte rate do not agree");
    return NULL;
}

static Status *read_format(Wire *file, Wav *wav) {
    for (;;) {
        const uint8_t *name;
        uint32_t size;
        Wire body;
        TRY(read_chunk_header(file, &name, &size));
        if (!wire_bytes(file, size, &body))
            return truncated();
        if (is_named(name, "fmt "))
            return parse_format(body, wav);
        if (!may_precede_format(name))
            return status_invalid("the WAV file has an unknown chunk before its format");
    }
}

static Status *read_samples(Wire *file, Wav *wav) {
    while (file->size > 0) {
        const uint8_t *name;
        uint32_t size;
        Wire body;
        TRY(read_chunk_header(file, &name, &size));
        if (size > INT32_MAX)
            return status_invalid("a WAV chunk of %" PRIu32 " bytes is too large", size);
        if (!is_named(name, "data")) {
            if (!wire_bytes(file, size, &body))
                break;
            continue;
        }
        if (wav->samples)
            return status_invalid("the WAV file has two data chunks");
        wav->frames = size / (wav->channels * SAMPLE_SIZE);
        if (!wire_bytes(file, wav->frames * wav->channels * SAMPLE_SIZE, &body))
            return truncated();
        wav->samples = body.data;
    }
    return wav->samples ? NULL : status_invalid("the WAV file has no data chunk");
}

static Status *parse_wav(const TString *contents, Wav *wav) {
    Wire file = {(const uint8_t *)contents->data, contents->size}, header;
    if (!wire_bytes(&file, 12, &header) || !is_named(header.data, "RIFF") ||
        !is_named(header.data + 8, "WAVE"))
        return status_invalid("the contents are not a WAV file");
    TRY(read_format(&file, wav));
    return read_samples(&file, wav);
}

static Status *infer_decode_wav(Inference *inference) {
    TRY(expect_rank(inference, 0, 0, "contents"));
    int64_t dims[] = {attr_int(inference->attrs, "desired_samples"),
                      attr_int(inference->attrs, "desired_channels")};
    inference->out[1]->shape = shape_scalar();
    return shape_from_dims(dims, 2, &inference->out[0]->shape);
}

// Missing frames are silent, and missing channels repeat the last one.
static inline void widen_samples(float *restrict target, int64_t target_step,
                                 const uint8_t *samples, int64_t step, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        int16_t sample = (int16_t)read_le(samples + i * step * SAMPLE_SIZE, SAMPLE_SIZE);
        target[i * target_step] = (float)sample / FULL_SCALE;
    }
}

static Status *run_decode_wav(Call *call) {
    Wav wav = {0};
    TRY(parse_wav(call->in[0]->data, &wav));
    int64_t frames = attr_int(call->attrs, "desired_samples");
    int64_t channels = attr_int(call->attrs, "desired_channels");
    frames = frames == UNKNOWN ? wav.frames : frames;
    channels = channels == UNKNOWN ? wav.channels : channels;
    Shape shape = shape_matrix(frames, channels);
    TRY(call_allocate(call, 0, &shape));
    TRY(call_allocate(call, 1, &(Shape){0}));
    float *audio = call->out[0]->data;
    int64_t present = min64(frames, wav.frames);
    if (channels == wav.channels)
        widen_samples(audio, 1, wav.samples, 1, present * channels);
    else
        for (int64_t c = 0; c < channels && present > 0; c++)
            widen_samples(audio + c, channels,
                          wav.samples + min64(c, wav.channels - 1) * SAMPLE_SIZE, wav.channels,
                          present);
    memset(audio + present * channels, 0, (frames - present) * channels * sizeof(float));
    *(int32_t *)call->out[1]->data = (int32_t)wav.sample_rate;
    return NULL;
}

static Status *infer_encode_wav(Inference *inference) {
    TRY(expect_rank(inference, 0, 2, "the audio"));
    TRY(expect_rank(inference, 1, 0, "sample_rate"));
    return infer_scalars(inference);
}

static uint8_t *write_name(uint8_t *target, const char *name) {
    return mempcpy(target, name, 4);
}

static uint8_t *write_header(uint8_t *next, uint32_t channels, uint32_t sample_rate,
                             uint32_t data_size) {
    next = write_le(write_name(next, "RIFF"), 4, HEADER_SIZE - 8 + data_size);
    next = write_name(next, "WAVE");
    next = write_le(write_name(next, "fmt "), 4, FORMAT_SIZE);
    next = write_le(next, 2, FORMAT_PCM);
    next = write_le(next, 2, channels);
    next = write_le(next, 4, sample_rate);
    next = write_le(next, 4, sample_rate * channels * SAMPLE_SIZE);
    next = write_le(next, 2, channels * SAMPLE_SIZE);
    next = write_le(next, 2, 8 * SAMPLE_SIZE);
    return write_le(write_name(next, "data"), 4, data_size);
}

static int16_t quantize(float sample) {
    if (isnan(sample))
        return 0;
    return (int16_t)fminf(fmaxf(roundf(sample * FULL_SCALE), INT16_MIN), INT16_MAX);
}

static Status *run_encode_wav(Call *call) {
    const Tensor *audio = call->in[0];
    int64_t channels = audio->shape.dims[1], count = tensor_count(audio);
    int32_t sample_rate = *(const int32_t *)call->in[1]->data;
    if (sample_rate <= 0)
        return status_invalid("sample_rate must be positive, but is %" PRId32, sample_rate);
    if (channels == 0 || channels > UINT16_MAX || count > (UINT32_MAX - HEADER_SIZE) / SAMPLE_SIZE)
        return status_invalid("a WAV file cannot hold audio of shape %s",
                              shape_text(&audio->shape).text);
    char *file;
    TRY(tstring_allocate(call->out[0]->data, HEADER_SIZE + count * SAMPLE_SIZE, &file));
    uint8_t *next = write_header((uint8_t *)file, channels, sample_rate, count * SAMPLE_SIZE);
    for (int64_t i = 0; i < count; i++)
        next = write_le(next, SAMPLE_SIZE, (uint16_t)quantize(((const float *)audio->data)[i]));
    return NULL;
}

const Op wav_ops[] = {
    {"DecodeWav", infer_decode_wav, run_decode_wav},
    {"EncodeWav", infer_encode_wav, run_encode_wav},
    {0},
};
