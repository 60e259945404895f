// JPEG through libjpeg-turbo. The library reports an error by a callback that must not return, so
// the functions that call it keep whatever they own in a struct outside the jump.
#include <setjmp.h>
#include <stdio.h>

// These need <stdio.h> first.
#include <jerror.h>
#include <jpeglib.h>

#include "base/limited_calloc.h"
#include "base/util.h"
#include "ops/image/codecs.h"

#define XMP_NAMESPACE "http://ns.adobe.com/xap/1.0/"

enum {
    CMYK_CHANNELS = 4,
    MAX_REREADS = 1 << 16, // for one row of blocks
    FIRST_FILE_CAPACITY = 16 * 1024,
};

// The `client_data` of a compressor or decompressor.
typedef struct Guard {
    struct jpeg_error_mgr errors;
    struct jpeg_progress_mgr progress;
    jmp_buf escape;
    Status *status;
    Code code; // for the library's errors
    const Cancel *cancel;
} Guard;

static _Noreturn void escape(j_common_ptr codec, Status *status) {
    Guard *guard = codec->client_data;
    guard->status = status;
    longjmp(guard->escape, 1);
}

static void on_error(j_common_ptr codec) {
    if (codec->err->msg_code == JERR_OUT_OF_MEMORY)
        escape(codec, status_no_memory());
    char message[JMSG_LENGTH_MAX];
    codec->err->format_message(codec, message);
    escape(codec, status_new(((Guard *)codec->client_data)->code, "JPEG: %s", message));
}

static void on_warning(j_common_ptr codec, int level) {
    (void)codec, (void)level;
}

static void on_progress(j_common_ptr codec) {
    Status *status = cancel_check(((Guard *)codec->client_data)->cancel);
    if (status)
        escape(codec, status);
}

typedef Status *Work(void *context);

// `work` creates the codec. It is destroyed here.
static Status *guarded(Guard *guard, j_common_ptr codec, Work *work, void *context) {
    codec->err = jpeg_std_error(&guard->errors);
    codec->client_data = guard;
    guard->errors.error_exit = on_error;
    guard->errors.emit_message = on_warning;
    guard->progress.progress_monitor = on_progress;
    if (setjmp(guard->escape) == 0)
        guard->status = work(context);
    jpeg_destroy(codec);
    return guard->status;
}

typedef struct Reader {
    struct jpeg_decompress_struct codec;
    struct jpeg_source_mgr source;
    Guard guard;
    const Decoding *decoding;
    Tensor *image;
    bool recovers;     // from a file that ends early
    bool may_suspend;  // the call under way copes with getting no more data
    bool has_made_end; // a made-up end marker has been given
    int rereads;
    JDIMENSION reread_row;
} Reader;

typedef struct Region {
    int64_t top, left, height, width;
} Region;

// The library asks for more once it has used up the file. In the middle of a block it has not yet
// recorded that, and TensorFlow recovers by letting it read those last bytes again.
static boolean on_end_of_file(j_decompress_ptr codec) {
    static const JOCTET end_marker[] = {0xff, JPEG_EOI};
    Reader *reader = (Reader *)codec;
    bool is_mid_block = reader->source.bytes_in_buffer > 0;
    if (is_mid_block && !reader->recovers && reader->may_suspend)
        return FALSE;
    if (!reader->recovers || reader->has_made_end)
        ERREXIT(codec, JERR_INPUT_EOF);
    reader->rereads = reader->reread_row == codec->input_iMCU_row ? reader->rereads + 1 : 0;
    reader->reread_row = codec->input_iMCU_row;
    if (!is_mid_block || reader->rereads > MAX_REREADS) {
        reader->source.next_input_byte = end_marker;
        reader->source.bytes_in_buffer = sizeof end_marker;
        reader->has_made_end = true;
    }
    return TRUE;
}

static void skip_bytes(j_decompress_ptr codec, long count) {
    int64_t skipped = min64(max64(count, 0), (int64_t)codec->src->bytes_in_buffer);
    codec->src->next_input_byte += skipped;
    codec->src->bytes_in_buffer -= skipped;
}

static void leave_source_alone(j_decompress_ptr codec) {
    (void)codec;
}

static Status *read_header(void *context) {
    Reader *reader = context;
    reader->source = (struct jpeg_source_mgr){
        .next_input_byte = reader->decoding->file.data,
        .bytes_in_buffer = reader->decoding->file.size,
        .init_source = leave_source_alone,
        .fill_input_buffer = on_end_of_file,
        .skip_input_data = skip_bytes,
        .resync_to_restart = jpeg_resync_to_restart,
        .term_source = leave_source_alone,
    };
    jpeg_create_decompress(&reader->codec);
    reader->codec.src = &reader->source;
    jpeg_read_header(&reader->codec, TRUE);
    return NULL;
}

static void configure_reader(Reader *reader, int channels) {
    j_decompress_ptr codec = &reader->codec;
    const Attrs *attrs = reader->decoding->attrs;
    bool is_cmyk = codec->jpeg_color_space == JCS_CMYK || codec->jpeg_color_space == JCS_YCCK;
    codec->out_color_space = channels == 1 ? JCS_GRAYSCALE : is_cmyk ? JCS_CMYK : JCS_RGB;
    codec->dct_method =
        streq(attr_string(attrs, "dct_method"), "INTEGER_ACCURATE") ? JDCT_ISLOW : JDCT_IFAST;
    if (attr_find(attrs, "ratio")) {
        codec->scale_denom = attr_int(attrs, "ratio");
        codec->do_fancy_upsampling = attr_bool(attrs, "fancy_upscaling");
    }
    // A progressive file is held whole as coefficients, however little of it is asked for.
    codec->mem->max_memory_to_use = MAX_DECODED_SAMPLES * sizeof(JCOEF);
    codec->progress = &reader->guard.progress;
    jpeg_calc_output_dimensions(codec);
}

// What the library would allocate for a file that comes in several scans.
static Status *check_coefficients(j_decompress_ptr codec) {
    size_t blocks = 0;
    for (int i = 0; i < codec->num_components && jpeg_has_multiple_scans(codec); i++)
        blocks +=
            (size_t)codec->comp_info[i].width_in_blocks * codec->comp_info[i].height_in_blocks;
    return memory_has_room(blocks, sizeof(JBLOCK)) ? NULL : status_no_memory();
}

static Status *choose_region(const Reader *reader, Region *ret) {
    const int32_t *crop = reader->decoding->crop;
    int64_t height = reader->codec.output_height, width = reader->codec.output_width;
    *ret = crop ? (Region){crop[0], crop[1], crop[2], crop[3]} : (Region){0, 0, height, width};
    if (ret->top < 0 || ret->left < 0 || ret->height <= 0 || ret->width <= 0 ||
        ret->top + ret->height > height || ret->left + ret->width > width)
        return status_invalid("the crop window does not lie within the image of %u by %u pixels",
                              reader->codec.output_height, reader->codec.output_width);
    return NULL;
}

// Adobe's files store how little ink there is; others store how much.
static void cmyk_to_rgb(uint8_t *rgb, const uint8_t *cmyk, int64_t count, bool is_adobe) {
    int flip = is_adobe ? 0 : UINT8_MAX;
    for (int64_t i = 0; i < count; i++, cmyk += CMYK_CHANNELS)
        for (int c = 0; c < 3; c++)
            *rgb++ = (cmyk[c] ^ flip) * (cmyk[3] ^ flip) / UINT8_MAX;
}

// Returns how many rows the file had data for.
static int64_t read_rows(Reader *reader, Region region, int channels) {
    j_decompress_ptr codec = &reader->codec;
    JDIMENSION left = region.left, width = region.width;
    if (reader->decoding->crop) {
        jpeg_crop_scanline(codec, &left, &width); // widens to the left, to a whole block
        jpeg_skip_scanlines(codec, region.top);
    }
    JSAMPARRAY line = codec->mem->alloc_sarray((j_common_ptr)codec, JPOOL_IMAGE,
                                               codec->output_width * codec->output_components, 1);
    const uint8_t *wanted = line[0] + (region.left - left) * codec->output_components;
    reader->may_suspend = true;
    for (int64_t y = 0; y < region.height; y++) {
        uint8_t *row = (uint8_t *)reader->image->data + y * region.width * channels;
        if (jpeg_read_scanlines(codec, line, 1) != 1)
            return y;
        if (codec->out_color_space == JCS_CMYK)
            cmyk_to_rgb(row, wanted, region.width, codec->saw_Adobe_marker);
        else
            memcpy(row, wanted, region.width * channels);
    }
    return region.height;
}

// The missing rows are black, if few enough are missing.
static Status *accept_partial(const Reader *reader, int64_t rows) {
    const Attr *acceptable = attr_find(reader->decoding->attrs, "acceptable_fraction");
    int64_t height = reader->image->shape.dims[1];
    if (!acceptable || !((float)rows / (float)height >= acceptable->floats[0]))
        return status_invalid("JPEG: the file ends after %d of %d rows", (int)rows, (int)height);
    size_t row_size = tensor_bytes(reader->image) / height;
    memset((uint8_t *)reader->image->data + rows * row_size, 0, (height - rows) * row_size);
    return NULL;
}

static Status *read_image(void *context) {
    Reader *reader = context;
    j_decompress_ptr codec = &reader->codec;
    TRY(read_header(reader));
    int channels = reader->decoding->channels;
    channels = channels ? channels : (int)min64(codec->num_components, 3);
    if (channels != 1 && channels != 3)
        return status_invalid("a JPEG file gives 1 or 3 channels, not %d", channels);
    configure_reader(reader, channels);
    Region region;
    TRY(choose_region(reader, &region));
    TRY(decoded_image_new(DT_UINT8, (int64_t[]){1, region.height, region.width, channels},
                          reader->image));
    TRY(check_coefficients(codec));
    jpeg_start_decompress(codec);
    int64_t rows = read_rows(reader, region, channels);
    if (rows < region.height)
        return accept_partial(reader, rows);
    if (codec->output_scanline == codec->output_height)
        jpeg_finish_decompress(codec);
    return NULL;
}

Status *decode_jpeg(const Decoding *decoding, Tensor *image) {
    Reader reader = {
        .guard = {.code = CODE_INVALID_ARGUMENT, .cancel = decoding->cancel},
        .recovers = attr_bool(decoding->attrs, "try_recover_truncated"),
        .decoding = decoding,
        .image = image,
    };
    return guarded(&reader.guard, (j_common_ptr)&reader.codec, read_image, &reader);
}

Status *measure_jpeg(Wire file, int64_t ret_dims[3]) {
    Reader reader = {.guard.code = CODE_INVALID_ARGUMENT, .decoding = &(Decoding){file}};
    TRY(guarded(&reader.guard, (j_common_ptr)&reader.codec, read_header, &reader));
    ret_dims[0] = reader.codec.image_height;
    ret_dims[1] = reader.codec.image_width;
    ret_dims[2] = reader.codec.num_components;
    return NULL;
}

// The library's own memory destination loses track of its buffer after an error.
typedef struct Writer {
    struct jpeg_compress_struct codec;
    struct jpeg_destination_mgr destination;
    Guard guard;
    const Picture *picture;
    const JpegSettings *settings;
    uint8_t *file;
    size_t capacity;
} Writer;

static boolean grow_file(j_compress_ptr codec) {
    Writer *writer = (Writer *)codec;
    size_t used = writer->capacity;
    if (!array_reserve(&writer->file, &writer->capacity, used + FIRST_FILE_CAPACITY, 1))
        escape((j_common_ptr)codec, status_no_memory());
    writer->destination.next_output_byte = writer->file + used;
    writer->destination.free_in_buffer = writer->capacity - used;
    return TRUE;
}

static void start_file(j_compress_ptr codec) {
    grow_file(codec);
}

static void end_file(j_compress_ptr codec) {
    (void)codec;
}

static void configure_writer(j_compress_ptr codec, const Picture *picture,
                             const JpegSettings *settings) {
    codec->image_height = min64(picture->height, INT32_MAX);
    codec->image_width = min64(picture->width, INT32_MAX);
    codec->input_components = picture->channels;
    codec->in_color_space = picture->channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(codec);
    jpeg_set_quality(codec, settings->quality, TRUE);
    codec->optimize_coding = settings->optimizes_size;
    codec->density_unit = settings->is_metric ? 2 : 1;
    codec->X_density = settings->x_density;
    codec->Y_density = settings->y_density;
    if (settings->is_progressive)
        jpeg_simple_progression(codec);
    if (settings->keeps_chroma)
        codec->comp_info[0].h_samp_factor = codec->comp_info[0].v_samp_factor = 1;
}

static void write_xmp(j_compress_ptr codec, AttrString xmp) {
    jpeg_write_m_header(codec, JPEG_APP0 + 1,
                        min64((int64_t)(sizeof XMP_NAMESPACE + xmp.size), INT32_MAX));
    for (size_t i = 0; i < sizeof XMP_NAMESPACE; i++)
        jpeg_write_m_byte(codec, XMP_NAMESPACE[i]);
    for (size_t i = 0; i < xmp.size; i++)
        jpeg_write_m_byte(codec, (uint8_t)xmp.data[i]);
}

static Status *write_image(void *context) {
    Writer *writer = context;
    j_compress_ptr codec = &writer->codec;
    const Picture *picture = writer->picture;
    jpeg_create_compress(codec);
    codec->dest = &writer->destination;
    codec->progress = &writer->guard.progress;
    configure_writer(codec, picture, writer->settings);
    jpeg_start_compress(codec, TRUE);
    if (writer->settings->xmp.size > 0)
        write_xmp(codec, writer->settings->xmp);
    for (int64_t y = 0; y < picture->height; y++) {
        JSAMPROW row = (JSAMPROW)picture->pixels + y * picture->width * picture->channels;
        jpeg_write_scanlines(codec, &row, 1);
    }
    jpeg_finish_compress(codec);
    return NULL;
}

Status *encode_jpeg(const Picture *picture, const JpegSettings *settings, TString *ret) {
    Writer writer = {
        .destination = {.init_destination = start_file,
                        .empty_output_buffer = grow_file,
                        .term_destination = end_file},
        .guard = {.code = CODE_INTERNAL, .cancel = picture->cancel},
        .picture = picture,
        .settings = settings,
    };
    Status *status = guarded(&writer.guard, (j_common_ptr)&writer.codec, write_image, &writer);
    if (!status)
        status = tstring_set(ret, writer.file, writer.capacity - writer.destination.free_in_buffer);
    free(writer.file);
    return status;
}
