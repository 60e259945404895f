// The index maps each tensor's name to a BundleEntryProto, and the empty name to a header. The
// entry of a partitioned variable has no data: it lists slices, which have entries of their own.
#include "model/checkpoint.h"

#include "base/util.h"
#include "graph/unpack.h"
#include "model/shards.h"
#include "model/slice_key.h"
#include "model/table.h"
#include "ops/state/part.h"

enum {
    MAX_NAME_SHOWN = 500,
};

typedef Tensorflow__BundleEntryProto Entry;
typedef Tensorflow__TensorSliceProto SliceProto;

struct Checkpoint {
    char *index_path;
    Table index;
    int32_t shard_count;
    Shards *shards;
};

// The reading of one tensor.
typedef struct Reading {
    const Checkpoint *checkpoint;
    const Cancel *cancel;
    const TString *name;
    Arena *arena;
    const Entry *entry;
    StoredTensor whole;
} Reading;

// A part of a tensor that is stored in one place.
typedef struct Piece {
    Part part;
    StoredTensor stored;
} Piece;

char *index_path(Arena *arena, const char *prefix) {
    return arena_printf(arena, "%s.index", prefix);
}

Status *blame_tensor(Status *status, const TString *name) {
    return status_prefix(status, "tensor \"%.*s\"", (int)min64((int64_t)name->size, MAX_NAME_SHOWN),
                         name->size ? name->data : "");
}

static Status *bad_index(const Checkpoint *checkpoint, const char *problem) {
    return status_new(CODE_DATA_LOSS, "%s: %s", checkpoint->index_path, problem);
}

static Status *unpack_value(const Checkpoint *checkpoint, const ProtobufCMessageDescriptor *type,
                            Wire value, Arena *arena, void *ret) {
    Status *status = proto_unpack(type, value, arena, ret);
    if (!status || status->code != CODE_INVALID_ARGUMENT)
        return status;
    status_free(status);
    return bad_index(checkpoint, "an entry is garbled");
}

// The older format is a single file, at the prefix itself.
static Status *explain_missing_index(Files *files, const char *prefix, Status *missing) {
    bool is_directory = false;
    Status *absent = files->stat(files, prefix, &is_directory);
    if (absent || is_directory) {
        status_free(absent);
        return missing;
    }
    status_free(missing);
    return status_unimplemented("%s is a file, not the prefix of an .index file. Checkpoints in "
                                "the V1 format are not supported: save it again as V2",
                                prefix);
}

static Status *read_index(Checkpoint *checkpoint, const char *prefix, Files *files) {
    CLEANUP(buffer_unrefp) Buffer *contents = NULL;
    Status *status = files_read_all(files, checkpoint->index_path, &contents);
    if (status)
        return status->code == CODE_NOT_FOUND ? explain_missing_index(files, prefix, status)
                                              : status;
    return status_prefix(table_parse(&checkpoint->index, (Wire){contents->data, contents->size}),
                         "%s", checkpoint->index_path);
}

static Status *read_header(const Checkpoint *checkpoint, int32_t *ret_shard_count) {
    const Wire *value = table_get(&checkpoint->index, "", 0);
    if (!value)
        return bad_index(checkpoint, "it has no header");
    CLEANUP(arena_done) Arena arena = {0};
    Tensorflow__BundleHeaderProto *header = NULL;
    TRY(unpack_value(checkpoint, &tensorflow__bundle_header_proto__descriptor, *value, &arena,
                     &header));
    if (header->endianness != TENSORFLOW__BUNDLE_HEADER_PROTO__ENDIANNESS__LITTLE)
        return status_unimplemented("%s was written on a big-endian machine",
                                    checkpoint->index_path);
    if (header->version && header->version->min_consumer > CHECKPOINT_VERSION)
        return status_invalid("%s needs version %d of the format, and tfd reads version %d",
                              checkpoint->index_path, header->version->min_consumer,
                              CHECKPOINT_VERSION);
    *ret_shard_count = header->num_shards;
    return NULL;
}

void checkpoint_closep(Checkpoint **checkpoint) {
    checkpoint_close(*checkpoint);
}

Status *checkpoint_open(const char *prefix, Files *index_files, Files *data_files,
                        Checkpoint **ret) {
    CLEANUP(checkpoint_closep) Checkpoint *checkpoint = calloc(1, sizeof *checkpoint);
    if (!checkpoint)
        return status_no_memory();
    checkpoint->index_path = index_path(&checkpoint->index.arena, prefix);
    if (!checkpoint->index_path)
        return status_no_memory();
    TRY(read_index(checkpoint, prefix, index_files));
    TRY(read_header(checkpoint, &checkpoint->shard_count));
    TRY(shards_new(prefix, checkpoint->shard_count, data_files, &checkpoint->shards));
    *ret = take_pointer(&checkpoint);
    return NULL;
}

void checkpoint_close(Checkpoint *checkpoint) {
    if (!checkpoint)
        return;
    shards_free(checkpoint->shards);
    table_done(&checkpoint->index);
    free(checkpoint);
}

const Table *checkpoint_index(const Checkpoint *checkpoint, int32_t *ret_shard_count) {
    *ret_shard_count = checkpoint->shard_count;
    return &checkpoint->index;
}

static Status *decode_entry(const Reading *reading, Wire value, const Entry **ret_entry,
                            StoredTensor *ret_stored) {
    const Entry *entry = NULL;
    TRY(unpack_value(reading->checkpoint, &tensorflow__bundle_entry_proto__descriptor, value,
                     reading->arena, &entry));
    Shape shape = shape_scalar();
    for (size_t i = 0; entry->shape && i < entry->shape->n_dim; i++) {
        if (entry->shape->dim[i]->size < 0)
            return bad_index(reading->checkpoint, "a dimension is negative");
        TRY(shape_append(&shape, entry->shape->dim[i]->size));
    }
    *ret_entry = entry;
    *ret_stored = (StoredTensor){(DType)entry->dtype, shape,       entry->shard_id,
                                 entry->offset,       entry->size, entry->crc32c};
    return NULL;
}

static Status *decode_slice(const Reading *reading, const SliceProto *slice, Part *ret) {
    const Shape *whole = &reading->whole.shape;
    if (slice->n_extent != (size_t)whole->rank)
        return bad_index(reading->checkpoint, "a slice has another rank than its tensor");
    *ret = (Part){.shape = *whole};
    for (int axis = 0; axis < whole->rank; axis++) {
        ret->start[axis] = slice->extent[axis]->start;
        if (extent_has_length(slice->extent[axis]))
            ret->shape.dims[axis] = slice->extent[axis]->length;
    }
    if (!part_is_within(ret, whole))
        return bad_index(reading->checkpoint, "a slice lies outside its tensor");
    return NULL;
}

// Fills in where `piece`, which is that slice, is stored.
static Status *locate_slice(const Reading *reading, const SliceProto *slice, Piece *piece) {
    CLEANUP(writer_done) Writer key = {0};
    slice_key_write(&key, reading->name, slice);
    TRY(writer_check(&key));
    const Wire *value = table_get(&reading->checkpoint->index, key.data, key.size);
    if (!value)
        return bad_index(reading->checkpoint, "a slice has no entry");
    const Entry *entry = NULL;
    TRY(decode_entry(reading, *value, &entry, &piece->stored));
    if (piece->stored.dtype != reading->whole.dtype ||
        !shape_equal(&piece->stored.shape, &piece->part.shape))
        return bad_index(reading->checkpoint, "a slice's entry has the wrong type or shape");
    return NULL;
}

// `pieces` has room for every slice, and for one piece at least.
static Status *find_pieces(const Reading *reading, const Part *wanted, Piece *pieces,
                           size_t *ret_count) {
    if (reading->entry->n_slices == 0) {
        pieces[0] = (Piece){{.shape = reading->whole.shape}, reading->whole};
        *ret_count = 1;
        return NULL;
    }
    size_t count = 0;
    for (size_t i = 0; i < reading->entry->n_slices; i++) {
        const SliceProto *slice = reading->entry->slices[i];
        Part common;
        TRY(decode_slice(reading, slice, &pieces[count].part));
        if (part_intersect(&pieces[count].part, wanted, &common))
            TRY(locate_slice(reading, slice, &pieces[count++]));
    }
    *ret_count = count;
    return NULL;
}

static Status *check_coverage(const Reading *reading, const Part *wanted, const Piece *pieces,
                              size_t count) {
    size_t bytes = 0;
    TRY(tensor_measure(reading->whole.dtype, &wanted->shape, &bytes));
    int64_t missing = shape_count(&wanted->shape);
    for (size_t i = 0; i < count; i++) {
        TRY(cancel_check(reading->cancel));
        Part common;
        for (size_t earlier = 0; earlier < i; earlier++)
            if (part_intersect(&pieces[i].part, &pieces[earlier].part, &common))
                return bad_index(reading->checkpoint, "slices overlap");
        if (part_intersect(&pieces[i].part, wanted, &common))
            missing -= shape_count(&common.shape);
    }
    if (missing > 0)
        return status_invalid("the slices in %s do not cover all that is asked for",
                              reading->checkpoint->index_path);
    return NULL;
}

static Status *read_part(const Reading *reading, const Part *wanted, Tensor *output) {
    Shards *shards = reading->checkpoint->shards;
    Piece *pieces = arena_alloc(reading->arena, reading->entry->n_slices + 1, sizeof *pieces);
    if (!pieces)
        return status_no_memory();
    size_t count = 0;
    TRY(find_pieces(reading, wanted, pieces, &count));
    if (count == 1 && part_equal(&pieces[0].part, wanted))
        return shards_read(shards, &pieces[0].stored, true, reading->cancel, output);

    TRY(check_coverage(reading, wanted, pieces, count));
    TRY(tensor_new(output->dtype, &wanted->shape, output));
    for (size_t i = 0; i < count; i++) {
        CLEANUP(tensor_done) Tensor piece = {0};
        TRY(shards_read(shards, &pieces[i].stored, false, reading->cancel, &piece));
        TRY(part_copy(output, wanted, &piece, &pieces[i].part, reading->cancel));
    }
    return NULL;
}

static Status *find_entry(Reading *reading) {
    const TString *name = reading->name;
    const Checkpoint *checkpoint = reading->checkpoint;
    const Wire *value = name->size ? table_get(&checkpoint->index, name->data, name->size) : NULL;
    if (!value)
        return status_new(CODE_NOT_FOUND, "%s has no such tensor", checkpoint->index_path);
    return decode_entry(reading, *value, &reading->entry, &reading->whole);
}

Status *checkpoint_describe(const Checkpoint *checkpoint, const TString *name, Tensor *ret) {
    CLEANUP(arena_done) Arena arena = {0};
    Reading reading = {checkpoint, NULL, name, &arena};
    TRY(blame_tensor(find_entry(&reading), name));
    *ret = (Tensor){.dtype = reading.whole.dtype, .shape = reading.whole.shape};
    return NULL;
}

static Status *read_tensor(Checkpoint *checkpoint, const Cancel *cancel, const TString *name,
                           const TString *slice, Tensor *output) {
    const char *path = checkpoint->index_path;
    CLEANUP(arena_done) Arena arena = {0};
    Reading reading = {checkpoint, cancel, name, &arena};
    TRY(find_entry(&reading));
    if (reading.whole.dtype != output->dtype)
        return status_invalid("expected %s, but %s has it as %s", dtype_name(output->dtype), path,
                              dtype_name(reading.whole.dtype));

    Shape expected = reading.whole.shape;
    Part wanted = {.shape = expected};
    if (slice->size > 0)
        TRY(part_parse(slice, &expected, &wanted));
    if (!shape_equal(&expected, &reading.whole.shape))
        return status_invalid("expected shape %s, but %s has it as %s", shape_text(&expected).text,
                              path, shape_text(&reading.whole.shape).text);
    return read_part(&reading, &wanted, output);
}

Status *checkpoint_read(Checkpoint *checkpoint, const Cancel *cancel, const TString *names,
                        const TString *slices, int count, Tensor *const *outputs) {
    for (int i = 0; i < count; i++)
        TRY(blame_tensor(read_tensor(checkpoint, cancel, &names[i], &slices[i], outputs[i]),
                         &names[i]));
    return NULL;
}

Status *checkpoint_restore(Host *host, const char *prefix, const TString *names,
                           const TString *slices, int count, Tensor *const *outputs) {
    CLEANUP(checkpoint_closep) Checkpoint *checkpoint = NULL;
    TRY(checkpoint_open(prefix, host->files, host->files, &checkpoint));
    return checkpoint_read(checkpoint, host->cancel, names, slices, count, outputs);
}
