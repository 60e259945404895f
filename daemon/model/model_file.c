#include "model/model_file.h"

#include "base/util.h"
#include "base/wire_writer.h"
#include "graph/unpack.h"
#include "model/text_format.h"

// Field numbers.
enum {
    SAVED_MODEL_META_GRAPHS = 2,
    META_GRAPH_GRAPH_DEF = 2,
};

enum {
    MAX_META_GRAPHS = 1024
};

typedef struct TagSet {
    const char *const *tags;
    size_t count;
} TagSet;

char *model_path(Arena *arena, const char *directory, const char *name) {
    size_t length = strlen(directory);
    bool separated = length == 0 || directory[length - 1] == '/';
    return arena_printf(arena, "%s%s%s", directory, separated ? "" : "/", name);
}

static bool is_not_found(const Status *status) {
    return status && status->code == CODE_NOT_FOUND;
}

static Status *read_named(ModelFile *file, Files *files, const char *directory, const char *name,
                          Buffer **ret) {
    file->path = model_path(&file->arena, directory, name);
    return file->path ? files_read_all(files, file->path, ret) : status_no_memory();
}

static Status *explain_absence(Files *files, const char *directory) {
    bool is_directory = false;
    Status *absent = files->stat(files, directory, &is_directory);
    const char *reason = absent         ? "there is no such directory"
                         : is_directory ? "it has neither saved_model.pb nor saved_model.pbtxt"
                                        : "it is not a directory";
    status_free(absent);
    return status_new(CODE_NOT_FOUND, "no SavedModel at %s: %s", directory, reason);
}

static Status *read_contents(ModelFile *file, Files *files, const char *directory,
                             const Cancel *cancel) {
    Status *status = read_named(file, files, directory, "saved_model.pb", &file->contents);
    if (!is_not_found(status))
        return status;
    status_free(status);

    CLEANUP(buffer_unrefp) Buffer *text = NULL;
    status = read_named(file, files, directory, "saved_model.pbtxt", &text);
    if (is_not_found(status)) {
        status_free(status);
        return explain_absence(files, directory);
    }
    TRY(status);
    return status_prefix(text_format_encode(&tensorflow__saved_model__descriptor, text->data,
                                            text->size, cancel, &file->contents),
                         "%s", file->path);
}

static Status *garbled(const ModelFile *file) {
    return status_new(CODE_DATA_LOSS, "%s is truncated, or not a SavedModel", file->path);
}

// The graph, which is most of the file, stays where it is for the importer to read.
static Status *split_meta_graph(ModelFile *file, Wire bytes, MetaGraph *ret) {
    const ProtobufCMessageDescriptor *type = &tensorflow__meta_graph_def__descriptor;
    CLEANUP(writer_done) Writer rest = {0};
    *ret = (MetaGraph){.bytes = bytes};
    while (bytes.size > 0) {
        const uint8_t *start = bytes.data;
        WireField field;
        if (!wire_next(&bytes, &field))
            return garbled(file);
        if (field.number == META_GRAPH_GRAPH_DEF) {
            if (field.type != WIRE_BYTES || ret->graph_def.data)
                return garbled(file);
            ret->graph_def = field.bytes;
        } else if (protobuf_c_message_descriptor_get_field(type, field.number)) {
            writer_append(&rest, start, (size_t)(bytes.data - start));
        }
    }
    TRY(writer_check(&rest));
    Status *status = proto_unpack(type, (Wire){rest.data, rest.size}, &file->arena, &ret->outline);
    if (!status || status->code != CODE_INVALID_ARGUMENT)
        return status;
    status_free(status);
    return garbled(file);
}

Status *model_file_read(ModelFile *file, Files *files, const char *directory,
                        const Cancel *cancel) {
    TRY(read_contents(file, files, directory, cancel));
    Wire rest = {file->contents->data, file->contents->size};
    size_t capacity = 0;
    for (WireField field; wire_next(&rest, &field);) {
        if (field.number != SAVED_MODEL_META_GRAPHS || field.type != WIRE_BYTES)
            continue;
        if (file->count == MAX_META_GRAPHS)
            return status_unimplemented("%s has more than %d meta graphs", file->path,
                                        MAX_META_GRAPHS);
        if (!array_reserve(&file->meta_graphs, &capacity, file->count + 1, sizeof(MetaGraph)))
            return status_no_memory();
        TRY(split_meta_graph(file, field.bytes, &file->meta_graphs[file->count++]));
    }
    return rest.size == 0 ? NULL : garbled(file);
}

void model_file_done(ModelFile *file) {
    buffer_unref(file->contents);
    free(file->meta_graphs);
    arena_done(&file->arena);
}

static TagSet tags_of(const MetaGraph *meta_graph) {
    const Tensorflow__MetaGraphDef__MetaInfoDef *info = meta_graph->outline->meta_info_def;
    return info ? (TagSet){(const char *const *)info->tags, info->n_tags} : (TagSet){0};
}

static bool includes(TagSet set, TagSet subset) {
    for (size_t i = 0; i < subset.count; i++) {
        size_t position = 0;
        while (position < set.count && !streq(set.tags[position], subset.tags[i]))
            position++;
        if (position == set.count)
            return false;
    }
    return true;
}

static void write_text(Writer *out, const char *text) {
    writer_append(out, text, strlen(text));
}

static void write_tags(Writer *out, TagSet set) {
    write_text(out, "{");
    for (size_t i = 0; i < set.count; i++) {
        write_text(out, i > 0 ? ", " : "");
        write_text(out, set.tags[i]);
    }
    write_text(out, "}");
}

static Status *no_such_tags(const ModelFile *file, TagSet wanted) {
    CLEANUP(writer_done) Writer text = {0};
    write_tags(&text, wanted);
    write_text(&text, file->count > 0 ? "; it has " : "; it is empty");
    for (size_t i = 0; i < file->count; i++) {
        write_text(&text, i > 0 ? " and " : "");
        write_tags(&text, tags_of(&file->meta_graphs[i]));
    }
    writer_byte(&text, '\0');
    TRY(writer_check(&text));
    return status_new(CODE_NOT_FOUND, "%s has no meta graph with the tags %s", file->path,
                      (const char *)text.data);
}

Status *model_file_choose(const ModelFile *file, const char *const *tags, size_t tag_count,
                          const MetaGraph **ret) {
    TagSet wanted = {tags, tag_count};
    for (size_t i = 0; i < file->count; i++) {
        TagSet present = tags_of(&file->meta_graphs[i]);
        if (includes(present, wanted) && includes(wanted, present)) {
            *ret = &file->meta_graphs[i];
            return NULL;
        }
    }
    return no_such_tags(file, wanted);
}

Status *meta_graph_outline(const MetaGraph *meta_graph, Buffer **ret) {
    CLEANUP(writer_done) Writer out = {0};
    Wire rest = meta_graph->bytes;
    WireField field;
    for (const uint8_t *start = rest.data; wire_next(&rest, &field); start = rest.data)
        if (field.number != META_GRAPH_GRAPH_DEF)
            writer_append(&out, start, (size_t)(rest.data - start));
    return writer_finish(&out, ret);
}

static Status *write_summary(Writer *out, const MetaGraph *meta_graph) {
    TagSet tags = tags_of(meta_graph);
    Tensorflow__MetaGraphDef__MetaInfoDef info = TENSORFLOW__META_GRAPH_DEF__META_INFO_DEF__INIT;
    info.tags = (char **)tags.tags;
    info.n_tags = tags.count;
    Tensorflow__MetaGraphDef summary = TENSORFLOW__META_GRAPH_DEF__INIT;
    summary.meta_info_def = &info;
    summary.signature_def = meta_graph->outline->signature_def;
    summary.n_signature_def = meta_graph->outline->n_signature_def;

    AUTO_FREE uint8_t *packed = malloc(protobuf_c_message_get_packed_size(&summary.base));
    if (!packed)
        return status_no_memory();
    size_t start = writer_begin(out, SAVED_MODEL_META_GRAPHS);
    writer_append(out, packed, protobuf_c_message_pack(&summary.base, packed));
    writer_end(out, start);
    return NULL;
}

Status *model_file_summarize(const ModelFile *file, Buffer **ret) {
    CLEANUP(writer_done) Writer out = {0};
    for (size_t i = 0; i < file->count; i++)
        TRY(write_summary(&out, &file->meta_graphs[i]));
    return writer_finish(&out, ret);
}
