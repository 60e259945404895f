#include "fuzz/mutator.h"

#include <float.h>
#include <math.h>

#include "base/util.h"
#include "fuzz/target.h"
#include "proto/tensorflow.pb-c.h"

enum {
    MAX_GROWTH = 64,        // of a string, in one step
    MAX_CONTENT_SIZE = 4096 // of a tensor that is given a new shape or type
};

typedef const ProtobufCFieldDescriptor Field;

// One field of one message.
typedef struct Site {
    ProtobufCMessage *message;
    Field *field;
} Site;

typedef void Visitor(Site site, void *context);

static unsigned short random_state[3];

size_t pick_below(size_t count) {
    return (size_t)nrand48(random_state) % count;
}

int64_t pick_number(int64_t old) {
    static const int edges[] = {7, 8, 15, 16, 20, 30, 31, 31, 32, 32, 40, 61, 62, 63, 63, 63};
    uint64_t edge = (UINT64_C(1) << edges[pick_below(COUNT_OF(edges))]) - pick_below(2);
    const uint64_t choices[] = {
        0,     pick_below(9) - 3, pick_below(70), old + UINT64_C(1), old - UINT64_C(1), edge, edge,
        -edge,
    };
    return (int64_t)choices[pick_below(COUNT_OF(choices))];
}

static double pick_real(double old) {
    static const double edges[] = {NAN, INFINITY, FLT_MAX, FLT_MIN, 1e-42, 0.5, 0};
    double size = pick_below(2) ? edges[pick_below(COUNT_OF(edges))]
                                : (pick_below(4) ? (double)pick_number(1) : old * 1.5);
    return pick_below(3) ? size : -size;
}

static void *allocate(Arena *arena, size_t size) {
    void *memory = arena_alloc(arena, 1, size);
    if (!memory)
        abort();
    return memory;
}

static size_t item_size(ProtobufCType type) {
    switch (type) {
    case PROTOBUF_C_TYPE_BYTES:
        return sizeof(ProtobufCBinaryData);
    case PROTOBUF_C_TYPE_STRING:
    case PROTOBUF_C_TYPE_MESSAGE:
        return sizeof(void *);
    case PROTOBUF_C_TYPE_INT64:
    case PROTOBUF_C_TYPE_SINT64:
    case PROTOBUF_C_TYPE_SFIXED64:
    case PROTOBUF_C_TYPE_UINT64:
    case PROTOBUF_C_TYPE_FIXED64:
    case PROTOBUF_C_TYPE_DOUBLE:
        return sizeof(int64_t);
    default:
        return sizeof(int32_t);
    }
}

static bool is_repeated(Site site) {
    return site.field->label == PROTOBUF_C_LABEL_REPEATED;
}

static void *member(Site site) {
    return (char *)site.message + site.field->offset;
}

// A repeated field's count, or the case of a field's oneof.
static void *quantifier(Site site) {
    return (char *)site.message + site.field->quantifier_offset;
}

static size_t item_count(Site site) {
    if (is_repeated(site))
        return *(size_t *)quantifier(site);
    if (site.field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF)
        return *(uint32_t *)quantifier(site) == site.field->id;
    return site.field->type != PROTOBUF_C_TYPE_MESSAGE || *(void **)member(site);
}

static void *item(Site site, size_t i) {
    return is_repeated(site) ? *(char **)member(site) + i * item_size(site.field->type)
                             : member(site);
}

static void visit_sites(ProtobufCMessage *message, Visitor *visit, void *context) {
    for (unsigned f = 0; f < message->descriptor->n_fields; f++) {
        Site site = {message, &message->descriptor->fields[f]};
        visit(site, context);
        if (site.field->type == PROTOBUF_C_TYPE_MESSAGE)
            for (size_t i = 0; i < item_count(site); i++)
                visit_sites(*(void **)item(site, i), visit, context);
    }
}

static Tensorflow__TensorProto *as_tensor(Site site) {
    bool is_tensor = site.message->descriptor == &tensorflow__tensor_proto__descriptor;
    return is_tensor ? (Tensorflow__TensorProto *)site.message : NULL;
}

// Numbers and data reach furthest. A changed name mostly ends in a quick refusal.
static size_t weight(Site site) {
    if (item_count(site) == 0)
        return 1;
    switch (site.field->type) {
    case PROTOBUF_C_TYPE_STRING:
        return 2;
    case PROTOBUF_C_TYPE_MESSAGE:
        return site.message->descriptor == &tensorflow__tensor_shape_proto__descriptor ? 20 : 2;
    case PROTOBUF_C_TYPE_ENUM:
        return 10;
    case PROTOBUF_C_TYPE_BYTES:
        return ((ProtobufCBinaryData *)item(site, 0))->len ? 150 : 1;
    default: {
        bool is_unset = !site.field->quantifier_offset && !*(int32_t *)member(site);
        return is_unset ? 3 : 80;
    }
    }
}

typedef struct Draw {
    Field *only; // or NULL for any
    size_t total;
    Site chosen;
} Draw;

static void enter_draw(Site site, void *context) {
    Draw *draw = context;
    if (draw->only && (site.field != draw->only || item_count(site) == 0))
        return;
    draw->total += weight(site);
    if (pick_below(draw->total) < weight(site))
        draw->chosen = site;
}

static Site draw_site(ProtobufCMessage *root, Field *only) {
    Draw draw = {only};
    visit_sites(root, enter_draw, &draw);
    return draw.chosen;
}

// 0 for a type whose elements are not bare bytes.
static size_t element_size(Tensorflow__DataType dtype) {
    static const uint8_t sizes[] = {0, 4, 8, 4, 1, 2, 1,  0, 8, 8, 1, 1,
                                    1, 4, 2, 2, 2, 2, 16, 2, 0, 0, 4, 8};
    return (size_t)dtype < COUNT_OF(sizes) ? sizes[dtype] : 0;
}

// Repeats or cuts a tensor's content to suit its shape. A large one is left to be all zeros.
static void refit_tensor(Site site, void *arena) {
    Tensorflow__TensorProto *tensor = as_tensor(site);
    if (!tensor || member(site) != &tensor->tensor_content || tensor->tensor_content.len == 0)
        return;
    ProtobufCBinaryData old = tensor->tensor_content;
    size_t size = element_size(tensor->dtype);
    for (size_t i = 0; tensor->tensor_shape && i < tensor->tensor_shape->n_dim; i++)
        if (__builtin_mul_overflow(size, tensor->tensor_shape->dim[i]->size, &size))
            size = 0;
    if (size == old.len)
        return;
    size = size <= MAX_CONTENT_SIZE ? size : 0;
    tensor->tensor_content = (ProtobufCBinaryData){size, allocate(arena, size)};
    for (size_t i = 0; i < size; i++)
        tensor->tensor_content.data[i] = old.data[i % old.len];
}

static void mutate_number(void *number, size_t size, bool is_real) {
    if (is_real && size == sizeof(float)) {
        *(float *)number = (float)pick_real(*(float *)number);
    } else if (is_real) {
        *(double *)number = pick_real(*(double *)number);
    } else {
        int64_t value = 0;
        memcpy(&value, number, size);
        value = pick_number(value);
        memcpy(number, &value, size);
    }
}

static bool mutate_element(Tensorflow__TensorProto *tensor) {
    size_t size = min64((int64_t)element_size(tensor->dtype), sizeof(int64_t));
    if (size == 0 || tensor->tensor_content.len < size)
        return false;
    mutate_number(
        tensor->tensor_content.data + pick_below(tensor->tensor_content.len / size) * size, size,
        tensor->dtype == TENSORFLOW__DATA_TYPE__DT_FLOAT ||
            tensor->dtype == TENSORFLOW__DATA_TYPE__DT_DOUBLE);
    return true;
}

// The result is followed by a NUL.
static ProtobufCBinaryData mutated_bytes(const void *old, size_t size, Arena *arena) {
    uint8_t *data = allocate(arena, size + MAX_GROWTH + 1);
    if (size)
        memcpy(data, old, size);
    size = LLVMFuzzerMutate(data, size, size && pick_below(2) ? size : size + MAX_GROWTH);
    data[size] = 0;
    return (ProtobufCBinaryData){size, data};
}

// Changes every use of one value of an enum, since types have to agree across a graph.
typedef struct Renumbering {
    const ProtobufCEnumDescriptor *type;
    int from;
    int to;
} Renumbering;

static void renumber(Site site, void *context) {
    const Renumbering *change = context;
    for (size_t i = 0; site.field->descriptor == change->type && i < item_count(site); i++)
        if (*(int *)item(site, i) == change->from)
            *(int *)item(site, i) = change->to;
}

static void mutate_enum(ProtobufCMessage *root, const ProtobufCEnumDescriptor *type, int *value) {
    size_t choices = pick_below(8) ? (size_t)min64(type->n_values, 24) : type->n_values;
    Renumbering change = {type, *value, type->values[pick_below(choices)].value};
    if (pick_below(4))
        visit_sites(root, renumber, &change);
    *value = change.to;
}

// Likewise for sizes.
typedef struct Resizing {
    int64_t from;
    int64_t to;
} Resizing;

static bool is_dimension(Site site) {
    return site.message->descriptor == &tensorflow__tensor_shape_proto__dim__descriptor &&
           site.field->type == PROTOBUF_C_TYPE_INT64;
}

static void resize(Site site, void *context) {
    const Resizing *change = context;
    if (is_dimension(site) && *(int64_t *)member(site) == change->from)
        *(int64_t *)member(site) = change->to;
}

// A tensor with one empty dimension exists however large the others are, so that is tried often.
static void mutate_dimension(ProtobufCMessage *root, Site site) {
    int64_t size = *(int64_t *)member(site);
    visit_sites(root, resize, &(Resizing){size, pick_number(size)});
    if (pick_below(2))
        visit_sites(root, resize, &(Resizing){*(int64_t *)member(draw_site(root, site.field)), 0});
}

static void mutate_item(ProtobufCMessage *root, Site site, void *value, Arena *arena) {
    ProtobufCType type = site.field->type;
    Site other = draw_site(root, site.field);
    if (type == PROTOBUF_C_TYPE_STRING && pick_below(4)) {
        *(char **)value = *(char **)item(other, pick_below(item_count(other)));
    } else if (type == PROTOBUF_C_TYPE_STRING) {
        char **text = value;
        *text = (char *)mutated_bytes(*text, strlen(*text), arena).data;
    } else if (type == PROTOBUF_C_TYPE_BYTES) {
        ProtobufCBinaryData *bytes = value;
        if (!as_tensor(site) || is_repeated(site) || !mutate_element(as_tensor(site)))
            *bytes = mutated_bytes(bytes->data, bytes->len, arena);
    } else if (type == PROTOBUF_C_TYPE_ENUM) {
        mutate_enum(root, site.field->descriptor, value);
    } else if (is_dimension(site) && pick_below(3)) {
        mutate_dimension(root, site);
    } else if (type == PROTOBUF_C_TYPE_BOOL) {
        *(protobuf_c_boolean *)value = !*(protobuf_c_boolean *)value;
    } else {
        mutate_number(value, item_size(type),
                      type == PROTOBUF_C_TYPE_FLOAT || type == PROTOBUF_C_TYPE_DOUBLE);
    }
}

static void set_default(Field *field, void *value, Arena *arena) {
    memset(value, 0, item_size(field->type));
    if (field->type == PROTOBUF_C_TYPE_STRING)
        *(const char **)value = "";
    if (field->type == PROTOBUF_C_TYPE_MESSAGE) {
        const ProtobufCMessageDescriptor *type = field->descriptor;
        *(void **)value = allocate(arena, type->sizeof_message);
        protobuf_c_message_init(type, *(void **)value);
    }
}

// Adds a default value, or to a list another of what it has.
static void add_item(Site site, Arena *arena) {
    if (!is_repeated(site)) {
        if (site.field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF)
            *(uint32_t *)quantifier(site) = site.field->id;
        set_default(site.field, member(site), arena);
        return;
    }
    size_t count = item_count(site), size = item_size(site.field->type);
    char *items = allocate(arena, (count + 1) * size);
    if (count) {
        memcpy(items, item(site, 0), count * size);
        memcpy(items + count * size, item(site, pick_below(count)), size);
    } else {
        set_default(site.field, items, arena);
    }
    *(char **)member(site) = items;
    *(size_t *)quantifier(site) = count + 1;
}

static void remove_item(Site site, size_t i) {
    size_t count = --*(size_t *)quantifier(site);
    memmove(item(site, i), item(site, i + 1), (count - i) * item_size(site.field->type));
}

static void mutate_site(ProtobufCMessage *root, Field *only, Arena *arena) {
    Site site = draw_site(root, only);
    if (!site.message)
        return;
    size_t count = item_count(site);
    bool is_message = site.field->type == PROTOBUF_C_TYPE_MESSAGE;
    bool resizes = is_repeated(site) && (is_message || pick_below(5) == 0);
    if (count == 0 || (resizes && pick_below(2)))
        add_item(site, arena);
    else if (resizes)
        remove_item(site, pick_below(count));
    else if (is_message)
        set_default(site.field, member(site), arena);
    else
        mutate_item(root, site, item(site, pick_below(count)), arena);
}

static void *allocate_for_protobuf(void *arena, size_t size) {
    return allocate(arena, size);
}

static void leave_to_arena(void *arena, void *memory) {
    (void)arena;
    (void)memory;
}

size_t mutate_message(const Mutator *mutator, uint8_t *data, size_t size, size_t max_size,
                      unsigned seed) {
    random_state[1] = (unsigned short)seed;
    random_state[2] = (unsigned short)(seed >> 16);
    CLEANUP(arena_done) Arena arena = {0};
    ProtobufCAllocator allocator = {allocate_for_protobuf, leave_to_arena, &arena};
    ProtobufCMessage *root = protobuf_c_message_unpack(mutator->type, &allocator, size, data);
    if (!root || pick_below(32) == 0)
        return LLVMFuzzerMutate(data, size, max_size);
    do {
        if (mutator->special && pick_below(8) == 0)
            mutator->special(root, &arena);
        else
            mutate_site(root, mutator->only, &arena);
    } while (pick_below(3) == 0);
    visit_sites(root, refit_tensor, &arena);
    bool fits = protobuf_c_message_get_packed_size(root) <= max_size;
    return fits ? protobuf_c_message_pack(root, data) : size;
}
