#include "model/shards.h"

#include <inttypes.h>

#include "base/arena.h"
#include "base/map.h"
#include "base/util.h"
#include "base/wire.h"
#include "model/crc32c.h"

enum {
    MAX_OPEN = 64,
    // Small enough to be checksummed while it is still in the processor's cache.
    CHUNK_SIZE = 1 << 20,
};

typedef struct Shard {
    int32_t number;
    const char *path;
    File *file;
} Shard;

// Tensors that agree in this are very likely the same.
typedef struct Fingerprint {
    int64_t size;
    uint32_t checksum;
    DType dtype;
} Fingerprint;

struct Shards {
    const char *prefix;
    int32_t count;
    Files *files;
    Shard open[MAX_OPEN]; // by number, modulo MAX_OPEN
    Map buffers;          // what has been read, by Fingerprint
    Arena arena;
};

// One tensor being read.
typedef struct Source {
    const StoredTensor *stored;
    File *file;
    bool keep;
    const Cancel *cancel;
} Source;

char *shard_path(Arena *arena, const char *prefix, int32_t number, int32_t count) {
    return arena_printf(arena, "%s.data-%05" PRId32 "-of-%05" PRId32, prefix, number, count);
}

Status *shards_new(const char *prefix, int32_t count, Files *files, Shards **ret) {
    AUTO_FREE Shards *shards = calloc(1, sizeof *shards);
    if (!shards)
        return status_no_memory();
    shards->prefix = arena_strdup(&shards->arena, prefix);
    if (!shards->prefix)
        return status_no_memory();
    shards->count = count;
    shards->files = files;
    *ret = take_pointer(&shards);
    return NULL;
}

void shards_free(Shards *shards) {
    if (!shards)
        return;
    for (int i = 0; i < MAX_OPEN; i++)
        file_closep(&shards->open[i].file);
    map_done(&shards->buffers);
    arena_done(&shards->arena);
    free(shards);
}

static Status *open_shard(Shards *shards, int32_t number, const Shard **ret) {
    Shard *shard = &shards->open[number % MAX_OPEN];
    if (!shard->file || shard->number != number) {
        file_closep(&shard->file);
        *shard = (Shard){.number = number};
        shard->path = shard_path(&shards->arena, shards->prefix, number, shards->count);
        if (!shard->path)
            return status_no_memory();
        TRY(shards->files->open(shards->files, shard->path, &shard->file));
    }
    *ret = shard;
    return NULL;
}

static Status *bad_checksum(void) {
    return status_new(CODE_DATA_LOSS, "the data does not match its checksum");
}

static Status *bad_size(const StoredTensor *stored) {
    return status_new(CODE_DATA_LOSS, "%" PRId64 " bytes cannot be a %s tensor of shape %s",
                      stored->size, dtype_name(stored->dtype), shape_text(&stored->shape).text);
}

static size_t chunk_size(const Source *source, int64_t done) {
    return (size_t)min64(source->stored->size - done, CHUNK_SIZE);
}

static Status *read_chunk(const Source *source, int64_t done, void *target) {
    TRY(cancel_check(source->cancel));
    return source->file->read(source->file, (uint64_t)(source->stored->offset + done),
                              chunk_size(source, done), target);
}

static Status *read_verified(const Source *source, char *target) {
    uint32_t crc = 0;
    for (int64_t done = 0; done < source->stored->size; done += CHUNK_SIZE) {
        TRY(read_chunk(source, done, target + done));
        crc = crc32c_extend(crc, target + done, chunk_size(source, done));
    }
    return crc32c_mask(crc) == source->stored->checksum ? NULL : bad_checksum();
}

static Status *compare(const Source *source, const char *expected, bool *ret_equal) {
    CLEANUP(buffer_unrefp) Buffer *chunk = NULL;
    TRY(buffer_new(chunk_size(source, 0), &chunk));
    *ret_equal = true;
    for (int64_t done = 0; *ret_equal && done < source->stored->size; done += CHUNK_SIZE) {
        TRY(read_chunk(source, done, chunk->data));
        *ret_equal = memcmp(chunk->data, expected + done, chunk_size(source, done)) == 0;
    }
    return NULL;
}

static Status *remember(Shards *shards, const Fingerprint *fingerprint, Buffer *buffer) {
    const Fingerprint *key = arena_copy(&shards->arena, fingerprint, 1, sizeof *key);
    bool kept = key && arena_hold(&shards->arena, &buffer->object) &&
                map_put(&shards->buffers, key, sizeof *key, buffer);
    return kept ? NULL : status_no_memory();
}

static Status *read_numbers(Shards *shards, const Source *source, Tensor *tensor) {
    const StoredTensor *stored = source->stored;
    size_t size = 0;
    TRY(tensor_measure(stored->dtype, &stored->shape, &size));
    if (size != (size_t)stored->size)
        return bad_size(stored);

    Fingerprint fingerprint = {stored->size, stored->checksum, stored->dtype};
    Buffer *twin = map_get(&shards->buffers, &fingerprint, sizeof fingerprint);
    bool equal = false;
    if (twin)
        TRY(compare(source, twin->data, &equal));
    if (equal) {
        *tensor = (Tensor){stored->dtype, twin->data, buffer_ref(twin), stored->shape};
        return NULL;
    }
    Buffer *buffer = NULL;
    TRY(buffer_new_lasting(size, &buffer));
    *tensor = (Tensor){stored->dtype, buffer->data, buffer, stored->shape};
    TRY(read_verified(source, tensor->data));
    return source->keep ? remember(shards, &fingerprint, tensor->buffer) : NULL;
}

// Strings are stored as their lengths, a checksum of those, and then their bytes. Checksums count
// a length not as the varint that is stored but as four bytes, or eight if it needs them.
static Status *decode_strings(const StoredTensor *stored, Buffer *raw, Tensor *tensor) {
    TString *strings = tensor->data;
    int64_t count = tensor_count(tensor);
    Wire rest = {raw->data, raw->size};
    uint32_t crc = 0;
    for (int64_t i = 0; i < count; i++) {
        uint64_t length = 0;
        if (!wire_varint(&rest, &length))
            return bad_size(stored);
        strings[i].size = length;
        crc = crc32c_extend(crc, &length, length > UINT32_MAX ? 8 : 4);
    }
    if (crc32c_mask(crc32c_extend(crc, rest.data, rest.size)) != stored->checksum)
        return bad_checksum();

    Wire bytes;
    if (!wire_bytes(&rest, sizeof crc, &bytes))
        return bad_size(stored);
    for (int64_t i = 0; i < count; i++) {
        if (!wire_bytes(&rest, strings[i].size, &bytes))
            return bad_size(stored);
        tstring_view(&strings[i], raw, (const char *)bytes.data, bytes.size);
    }
    return rest.size == 0 ? NULL : bad_size(stored);
}

static Status *read_strings(const Source *source, Tensor *tensor) {
    const StoredTensor *stored = source->stored;
    if (shape_count(&stored->shape) > stored->size)
        return bad_size(stored);
    CLEANUP(buffer_unrefp) Buffer *raw = NULL;
    TRY(buffer_new((size_t)stored->size, &raw));
    for (int64_t done = 0; done < stored->size; done += CHUNK_SIZE)
        TRY(read_chunk(source, done, (char *)raw->data + done));
    TRY(tensor_new(DT_STRING, &stored->shape, tensor));
    return decode_strings(stored, raw, tensor);
}

static Status *read_tensor(Shards *shards, const Source *source, Tensor *ret) {
    const StoredTensor *stored = source->stored;
    uint64_t end = (uint64_t)stored->offset + (uint64_t)stored->size;
    if (end > source->file->size)
        return status_new(CODE_DATA_LOSS,
                          "the file is truncated: it has %" PRIu64 " bytes, and needs %" PRIu64,
                          source->file->size, end);
    CLEANUP(tensor_done) Tensor tensor = {0};
    TRY(stored->dtype == DT_STRING ? read_strings(source, &tensor)
                                   : read_numbers(shards, source, &tensor));
    return tensor_share(&tensor, ret);
}

Status *shards_read(Shards *shards, const StoredTensor *stored, bool keep, const Cancel *cancel,
                    Tensor *ret) {
    if (stored->dtype != DT_STRING && !dtype_is_plain(stored->dtype))
        return status_unimplemented("a %s cannot be restored", dtype_name(stored->dtype));
    if (stored->shard < 0 || stored->shard >= shards->count || stored->offset < 0 ||
        stored->size < 0)
        return status_new(CODE_DATA_LOSS, "%s.index places it outside the checkpoint",
                          shards->prefix);
    const Shard *shard = NULL;
    TRY(open_shard(shards, stored->shard, &shard));
    Source source = {stored, shard->file, keep, cancel};
    return status_prefix(read_tensor(shards, &source, ret), "%s", shard->path);
}
