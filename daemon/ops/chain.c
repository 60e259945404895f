#include "ops/chain.h"

#include "base/util.h"
#include "ops/array/operands.h"

typedef struct Step {
    const char *type;
    int input_count;  // besides the previous step's result
    int output_count; // besides its own result
    DType dtype;      // unless it is the node's
} Step;

// What such an op's row has for `data`.
typedef struct Recipe {
    Step steps[5];         // up to one with no type
    const char *list_name; // the attribute that names further steps, if any
} Recipe;

static const Step listed_steps[] = {
    {"Add", 1},
    {"BiasAdd", 1},
    {"FusedBatchNorm", 4, 4},
    {"Mul", 1},
};

static const char *const unary_types[] = {
    "Abs",  "Acos",       "Acosh",    "Asin",  "Asinh",  "Atan",  "Atanh",     "Ceil", "Cos",
    "Cosh", "Elu",        "Exp",      "Expm1", "Floor",  "Inv",   "LeakyRelu", "Log",  "Log1p",
    "Neg",  "Reciprocal", "Relu",     "Relu6", "Rint",   "Round", "Rsqrt",     "Selu", "Sigmoid",
    "Sin",  "Sinh",       "Softplus", "Sqrt",  "Square", "Tan",   "Tanh",
};

static Status *find_step(const char *type, Step *ret) {
    for (size_t i = 0; i < COUNT_OF(listed_steps); i++) {
        *ret = listed_steps[i];
        if (streq(ret->type, type))
            return NULL;
    }
    for (size_t i = 0; i < COUNT_OF(unary_types); i++) {
        *ret = (Step){unary_types[i]};
        if (streq(ret->type, type))
            return NULL;
    }
    return status_unimplemented("there is no kernel for a fusion with '%s'", type);
}

// Supplies the attributes that the links need and the node lacks, or has under another name.
static Status *complete_attrs(Attrs *attrs, Arena *arena) {
    static const char *const synonyms[][2] = {{"leakyrelu_alpha", "alpha"},
                                              {"resize_align_corners", "align_corners"}};
    static const int64_t ones[] = {1, 1, 1, 1}, unset = -1;
    static const AttrString channels_last = {"NHWC", 4};
    static const Attr defaults[] = {
        {"data_format", ATTR_STRING, false, 1, {.strings = &channels_last}},
        {"dilations", ATTR_INT, true, COUNT_OF(ones), {.ints = ones}},
        {"precision", ATTR_INT, false, 1, {.ints = &unset}},
        {"width", ATTR_INT, false, 1, {.ints = &unset}},
    };
    for (size_t i = 0; i < COUNT_OF(synonyms); i++) {
        const Attr *found = attr_find(attrs, synonyms[i][0]);
        if (!found)
            continue;
        Attr renamed = *found;
        renamed.name = synonyms[i][1];
        TRY(attrs_set(attrs, arena, renamed));
    }
    for (size_t i = 0; i < COUNT_OF(defaults); i++)
        if (!attr_find(attrs, defaults[i].name))
            TRY(attrs_set(attrs, arena, defaults[i]));
    return NULL;
}

static int inputs_taken(const Chain *chain) {
    const Link *last = chain->count > 0 ? &chain->links[chain->count - 1] : NULL;
    return last ? last->first_input + last->input_count : 1;
}

static void add_link(Chain *chain, Step step, DType dtype) {
    Link link = {op_find(step.type), step.dtype ? step.dtype : dtype, inputs_taken(chain),
                 step.input_count, 1 + step.output_count};
    chain->links[chain->count++] = link;
}

Status *chain_of(const Op *op, const Attrs *attrs, int input_count, DType dtype, Arena *arena,
                 Chain *ret) {
    const Recipe *recipe = op->data;
    const Attr *listed = attr_list(attrs, recipe->list_name ? recipe->list_name : "", ATTR_STRING);
    if (recipe->list_name && listed->count == 0)
        return status_invalid("%s is empty", recipe->list_name);
    const char *filter_format = attr_string(attrs, "filter_format");
    if (*filter_format && !streq(filter_format, "HWIO"))
        return status_unimplemented("there is no kernel for filter format %s", filter_format);
    if (streq(attr_string(attrs, "data_format"), "NCHW_VECT_C"))
        return status_unimplemented("there is no kernel for data format NCHW_VECT_C");

    size_t capacity = COUNT_OF(recipe->steps) + (size_t)listed->count;
    Chain chain = {*attrs, arena_alloc(arena, capacity, sizeof(Link))};
    if (!chain.links)
        return status_no_memory();
    TRY(complete_attrs(&chain.attrs, arena));
    for (const Step *step = recipe->steps; step->type; step++)
        add_link(&chain, *step, dtype);
    for (int i = 0; i < listed->count; i++) {
        Step step;
        TRY(find_step(listed->strings[i].data, &step));
        add_link(&chain, step, dtype);
    }
    if (inputs_taken(&chain) != input_count)
        return status_invalid("the fused ops take %d inputs, but there are %d",
                              inputs_taken(&chain), input_count);
    // Where the signature leaves their types open, no one else has checked them.
    const Attr *types = attr_list(attrs, "TArgs", ATTR_TYPE);
    for (int i = 0; i < types->count; i++)
        if (types->types[i] != dtype || attr_int(attrs, "num_host_args") > 0)
            return status_unimplemented("there is no kernel for arguments of mixed types");
    *ret = chain;
    return NULL;
}

static Status *infer_link(const Inference *whole, const Chain *chain, const Link *link,
                          Tensor *result) {
    const Hint unknown = {shape_unknown()};
    const Tensor *in[MAX_LINK_INPUTS] = {result};
    const Hint *in_hints[MAX_LINK_INPUTS] = {&unknown};
    for (int i = 0; i < link->input_count; i++) {
        in[1 + i] = whole->in[link->first_input + i];
        in_hints[1 + i] = at_graph_time(whole) ? whole->in_hints[link->first_input + i] : &unknown;
    }
    Tensor outputs[MAX_LINK_OUTPUTS], *out[MAX_LINK_OUTPUTS];
    Hint out_hints[MAX_LINK_OUTPUTS];
    for (int i = 0; i < MAX_LINK_OUTPUTS; i++) {
        outputs[i] = (Tensor){link->dtype, .shape = shape_unknown()};
        out[i] = &outputs[i];
        out_hints[i] = unknown;
    }
    TRY(link->op->infer(&(Inference){link->op, &chain->attrs, in, out, 1 + link->input_count,
                                     link->output_count, in_hints, out_hints}));
    *result = outputs[0];
    return NULL;
}

static Status *infer_links(Inference *inference) {
    CLEANUP(arena_done) Arena arena = {0};
    Chain chain = {0};
    TRY(chain_of(inference->op, inference->attrs, inference->in_count, inference->out[0]->dtype,
                 &arena, &chain));
    Tensor result = *inference->in[0];
    for (int i = 0; i < chain.count; i++)
        TRY(infer_link(inference, &chain, &chain.links[i], &result));
    inference->out[0]->shape = result.shape;
    return NULL;
}

// A fault is left for the run that needs the node, which finds it in the link.
static Status *infer_chain(Inference *inference) {
    status_free(infer_links(inference));
    return NULL;
}

bool op_is_chain(const Op *op) {
    return op && op->infer == infer_chain;
}

#define CHAIN(name, ...)                                                                           \
    {                                                                                              \
        name, infer_chain, .data = &(const Recipe) {                                               \
            __VA_ARGS__                                                                            \
        }                                                                                          \
    }

const Op chain_ops[] = {
    CHAIN("FusedPadConv2D", {{"MirrorPad", 1}, {"Conv2D", 1}}),
    CHAIN("FusedResizeAndPadConv2D",
          {{"ResizeBilinear", 1, .dtype = DT_FLOAT}, {"Cast"}, {"MirrorPad", 1}, {"Conv2D", 1}}),
    CHAIN("_FusedConv2D", {{"Conv2D", 1}}, "fused_ops"),
    CHAIN("_FusedDepthwiseConv2dNative", {{"DepthwiseConv2dNative", 1}}, "fused_ops"),
    CHAIN("_FusedMatMul", {{"MatMul", 1}}, "fused_ops"),
    CHAIN("_HostCast", {{"Cast"}}),
    CHAIN("_TensorToHashBucketFast",
          {{"AsString", .dtype = DT_STRING}, {"StringToHashBucketFast"}}),
    CHAIN("_UnaryOpsComposition", .list_name = "op_names"),
    {0},
};
