// A 1x1 convolution with a stride reads only some of its input's pixels, as at the start of each
// stage of a ResNet. If nothing else reads the others, the convolution before it need not compute
// them, so the stride moves there, and from there perhaps further back.
#include "base/util.h"
#include "ops/fused.h"
#include "runtime/passes/passes.h"
#include "runtime/passes/rewrite.h"

enum {
    MAX_STRIDE = 64
};

// The users of one value that take every `stride`th pixel, both ways.
typedef struct Samplers {
    int64_t stride;
    int count;
    Instr *first;
} Samplers;

typedef struct Search {
    Program *program;
    Samplers *samplers;   // by value id
    Instr **next_sampler; // by position
} Search;

static void search_done(Search *search) {
    free(search->samplers);
    free(search->next_sampler);
}

// 0 unless the window's strides are equal and modest.
static int64_t stride_of(const Window *window) {
    int64_t stride = window->axes[WIDTH].stride;
    return stride == window->axes[HEIGHT].stride && stride <= MAX_STRIDE ? stride : 0;
}

static Status *set_stride(Program *program, Attrs *attrs, int64_t stride) {
    return set_ints(program, attrs, "strides", (int64_t[]){1, stride, stride, 1}, 4);
}

static Status *insert_sampling(Program *program, const Instr *anchor, int64_t stride,
                               Value **value) {
    Value *in[4] = {*value};
    TRY(constant_ints(program, (int64_t[]){0, 0, 0, 0}, 4, &in[1]));
    TRY(constant_ints(program, shape_of(*value)->dims, 4, &in[2]));
    TRY(constant_ints(program, (int64_t[]){1, stride, stride, 1}, 4, &in[3]));
    Instr slice = {op_find("StridedSlice"), .in = in, .in_count = 4};
    return insert_instr(program, anchor, slice, DT_FLOAT, value);
}

static Status *take_stride(Search *search, Instr *instr, Window *window, const Samplers *samplers) {
    Program *program = search->program;
    WindowAxis *height = &window->axes[HEIGHT], *width = &window->axes[WIDTH];
    // What SAME pads depends on the stride.
    const int64_t padding[8] = {0, 0, height->before, height->after, width->before, width->after};
    TRY(set_explicit_padding(program, &instr->attrs, padding));
    height->stride = width->stride = width->stride * samplers->stride;
    TRY(set_stride(program, &instr->attrs, width->stride));
    if (instr->has_addend)
        TRY(insert_sampling(program, instr, samplers->stride, &instr->in[FUSED_ADDEND]));
    for (int axis = 1; axis <= 2; axis++) {
        int64_t *dim = &instr->out[0]->tensor.shape.dims[axis];
        *dim = (*dim - 1) / samplers->stride + 1;
    }
    for (Instr *user = samplers->first; user; user = search->next_sampler[user->position])
        TRY(set_stride(program, &user->attrs, 1));
    return NULL;
}

static void note_sampler(Search *search, Instr *instr, int64_t stride) {
    Samplers *samplers = &search->samplers[instr->in[FUSED_X]->id];
    if (stride < 2 || (samplers->first && samplers->stride != stride))
        return;
    search->next_sampler[instr->position] = samplers->first;
    *samplers = (Samplers){stride, samplers->count + 1, instr};
}

static Status *visit(Search *search, Instr *instr) {
    Convolution convolution;
    if (!read_fused_convolution(instr, FUSED_CONV, &convolution))
        return NULL;
    Window *window = &convolution.window;
    const Samplers *samplers = &search->samplers[instr->out[0]->id];
    if (samplers->first && samplers->count == instr->out[0]->use_count && stride_of(window) > 0 &&
        window->axes[HEIGHT].dilation == 1 && window->axes[WIDTH].dilation == 1)
        TRY(take_stride(search, instr, window, samplers));
    if (window_is_one_pixel(window))
        note_sampler(search, instr, stride_of(window));
    return NULL;
}

Status *stride_early(Program *program, const Cancel *cancel) {
    CLEANUP(search_done)
    Search search = {program, calloc(program->value_count, sizeof(Samplers)),
                     calloc(program->instr_count + 1, sizeof(Instr *))};
    if (!search.samplers || !search.next_sampler)
        return status_no_memory();
    for (size_t i = program->instr_count; i-- > 0;) {
        TRY(cancel_check(cancel));
        TRY(visit(&search, program->instrs[i]));
    }
    return NULL;
}
