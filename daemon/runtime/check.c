#include "runtime/check.h"

#include "base/util.h"
#include "ops/evaluate.h"
#include "ops/math/convert.h"
#include "runtime/flow.h"
#include "runtime/lower/lower.h"
#include "runtime/passes/passes.h"

enum {
    MAX_STAND_IN_BYTES = 256 << 20
};

// What stands in for a value that is not known. Each is tried only if those before it left doubts.
typedef struct Guess {
    int64_t length; // of an unknown axis, except the batch and an image's channels
    int rank;       // if that is unknown
    int64_t element;
} Guess;

static const Guess guesses[] = {{1, 1, 0}, {8, 2, 1}, {1, 0, 1}, {224, 4, 0}};

typedef struct Trial {
    Program program;
    Resources *resources;
    Host host;
    Findings *findings;
    const Guess *guess;
    bool is_real;   // no stand-in has been used, and nothing has failed
    Tensor *values; // by id; those without `data` are yet to be made
    Map verdicts;   // by op and types
} Trial;

// What is known of an op with certain types.
typedef struct Verdict {
    const char *doubt; // the first error, or ""; NULL once it is settled either way
} Verdict;

static void forget_values(Trial *trial) {
    for (size_t i = 0; trial->values && i < trial->program.value_count; i++)
        tensor_done(&trial->values[i]);
}

static void trial_done(Trial *trial) {
    forget_values(trial);
    map_done(&trial->verdicts);
    program_done(&trial->program);
}

// "T=float32, Tidx=int32". NULL when there is no memory.
static const char *types_of(Arena *arena, const Instr *instr) {
    const char *text = "";
    for (int i = 0; text && i < instr->attrs.count; i++) {
        const Attr *attr = &instr->attrs.items[i];
        uint64_t listed = 0; // a long list names each type once
        for (int k = 0; text && attr->kind == ATTR_TYPE && k < attr->count; k++) {
            uint64_t bit = UINT64_C(1) << attr->types[k] % 64;
            const char *name = dtype_name(attr->types[k]);
            if (!listed)
                text = arena_printf(arena, "%s%s%s=%s", text, *text ? ", " : "", attr->name, name);
            else if (!(listed & bit))
                text = arena_printf(arena, "%s/%s", text, name);
            listed |= bit;
        }
    }
    return text;
}

static Status *report(Trial *trial, const Instr *instr, Trouble trouble, const char *message) {
    const char *types = trouble == TROUBLE_MISSING ? "" : types_of(&trial->program.arena, instr);
    if (!types)
        return status_no_memory();
    return findings_add(trial->findings, (Finding){trouble, instr->type, instr->name, types,
                                                   message, instr->guard != trial->program.always});
}

// `*ret` is NULL for an op that takes the same types everywhere, which leaves nothing to doubt.
static Status *find_verdict(Trial *trial, const Instr *instr, Verdict **ret) {
    Arena *arena = &trial->program.arena;
    const char *types = types_of(arena, instr);
    const char *key = types ? arena_printf(arena, "%s %s", instr->type, types) : NULL;
    if (!key)
        return status_no_memory();
    *ret = map_get_text(&trial->verdicts, key);
    if (*ret || !*types)
        return NULL;
    *ret = arena_copy(arena, &(Verdict){""}, 1, sizeof(Verdict));
    return *ret && map_put_text(&trial->verdicts, key, *ret) ? NULL : status_no_memory();
}

static Status *make_stand_in(const Guess *guess, const Tensor *known, Tensor *ret) {
    Shape shape = known->shape;
    bool rank_is_known = shape.rank != UNKNOWN;
    shape.rank = rank_is_known ? shape.rank : guess->rank;
    for (int axis = 0; axis < shape.rank; axis++)
        if (!rank_is_known || shape.dims[axis] == UNKNOWN)
            shape.dims[axis] = axis == 0 || axis == 3 ? 1 : guess->length;
    size_t bytes = 0;
    TRY(tensor_measure(known->dtype, &shape, &bytes));
    if (bytes > MAX_STAND_IN_BYTES || (known->dtype != DT_STRING && !dtype_is_plain(known->dtype)))
        return status_invalid("nothing can stand in for a %s of shape %s", dtype_name(known->dtype),
                              shape_text(&known->shape).text);
    TRY(tensor_new_zeros(known->dtype, &shape, ret));
    if (guess->element == 0)
        return NULL;
    if (known->dtype == DT_STRING) {
        for (int64_t i = 0; i < tensor_count(ret); i++)
            tstring_view((TString *)ret->data + i, NULL, "1", 1);
        return NULL;
    }
    max_align_t element;
    elements_convert(known->dtype, &element, DT_INT64, &guess->element, 1);
    elements_fill(known->dtype, ret->data, &element, tensor_count(ret));
    return NULL;
}

// NULL if it has not been made.
static const Tensor *value_now(const Trial *trial, const Value *value) {
    const Tensor *made = value_is_constant(value) ? &value->tensor : &trial->values[value->id];
    return made->data ? made : NULL;
}

static Status *gather_input(Trial *trial, const Value *value, const Tensor **ret) {
    if (!value_now(trial, value)) {
        trial->is_real = false;
        TRY(make_stand_in(trial->guess, &value->tensor, &trial->values[value->id]));
    }
    *ret = value_now(trial, value);
    return NULL;
}

static Status *evaluate(Trial *trial, const Instr *instr) {
    CLEANUP(operands_done) Operands operands = {0};
    TRY(operands_gather(&operands, instr));
    for (int i = 0; i < instr->in_count; i++)
        TRY(gather_input(trial, instr->in[i], &operands.in[i]));
    for (int i = 0; i < instr->out_count; i++) {
        operands.out[i] = &trial->values[instr->out[i]->id];
        tensor_done(operands.out[i]);
        operands.out[i]->dtype = instr->out[i]->tensor.dtype;
    }
    return op_evaluate(instr->op, instr->name, &instr->attrs, operands.in, instr->in_count,
                       operands.out, instr->out_count, trial->resources, &trial->host);
}

static Status *judge(Trial *trial, const Instr *instr, const Status *outcome) {
    Verdict *verdict = NULL;
    TRY(find_verdict(trial, instr, &verdict));
    bool is_unsupported = outcome && outcome->code == CODE_UNIMPLEMENTED;
    bool is_certain = !outcome || is_unsupported || trial->is_real;
    if (verdict && is_certain)
        verdict->doubt = NULL;
    if (verdict && verdict->doubt && !*verdict->doubt) {
        verdict->doubt = arena_strdup(&trial->program.arena, outcome->message);
        if (!verdict->doubt)
            return status_no_memory();
    }
    if (!outcome || !is_certain)
        return NULL;
    trial->is_real = false;
    return report(trial, instr, is_unsupported ? TROUBLE_UNSUPPORTED : TROUBLE_ERROR,
                  outcome->message);
}

static Status *try_kernel(Trial *trial, const Instr *instr) {
    trial->is_real &= instr->guard == trial->program.always;
    Status *outcome = evaluate(trial, instr);
    // A stand-in may ask for more memory than any real value would.
    bool lacks_memory = outcome && outcome->code == CODE_RESOURCE_EXHAUSTED &&
                        (trial->is_real || outcome == status_no_memory());
    if (lacks_memory || status_is_interruption(outcome))
        return outcome;
    Status *status = judge(trial, instr, outcome);
    status_free(outcome);
    return status;
}

static Status *pass_on(Trial *trial, const Value *source, const Value *target) {
    const Tensor *value = value_now(trial, source);
    return value && !value_now(trial, target) ? tensor_share(value, &trial->values[target->id])
                                              : NULL;
}

// What leaves a loop is what its body gave, since a list, for one, may be of no use until then.
static Status *leave_loop(Trial *trial, const Instr *repeat) {
    for (int at = repeat->partner->position; at < repeat->position; at++) {
        const Instr *exit = trial->program.instrs[at];
        if (exit->op != &exit_op || exit->in[0]->producer != repeat->partner)
            continue;
        const Value *next = repeat->in[exit->in[0]->index];
        if (value_now(trial, next))
            tensor_done(&trial->values[exit->out[0]->id]);
        TRY(pass_on(trial, next, exit->out[0]));
    }
    return NULL;
}

// A loop's body is tried once, and a merge takes whichever branch gave something.
static Status *follow_flow(Trial *trial, const Instr *instr) {
    trial->is_real = false;
    if (instr->op == &merge_op)
        for (int way = 0; way < instr->in_count / 2; way++)
            TRY(pass_on(trial, instr->in[way], instr->out[MERGE_VALUE]));
    if (instr->op == &loop_op || instr->op == &exit_op)
        for (int i = 0; i < instr->out_count; i++)
            TRY(pass_on(trial, instr->in[i], instr->out[i]));
    return instr->op == &repeat_op ? leave_loop(trial, instr) : NULL;
}

static Status *try_instr(Trial *trial, const Instr *instr) {
    if (instr->op)
        return op_is_flow(instr->op) ? follow_flow(trial, instr) : try_kernel(trial, instr);
    trial->is_real = false;
    return report(trial, instr, TROUBLE_MISSING, NULL);
}

static Status *try_program(Trial *trial, const RunRequest *request) {
    const Program *program = &trial->program;
    forget_values(trial);
    for (int i = 0; i < request->feed_count; i++)
        if (request->feed_values[i].data)
            TRY(tensor_share(&request->feed_values[i], &trial->values[program->feeds[i]->id]));
    for (size_t i = 0; i < program->instr_count; i++) {
        const Instr *instr = program->instrs[i];
        TRY(cancel_check(trial->host.cancel));
        TRY(try_instr(trial, instr));
        for (int k = 0; k < instr->in_count; k++)
            if (instr->in[k]->last_user == instr)
                tensor_done(&trial->values[instr->in[k]->id]);
    }
    return NULL;
}

static bool has_doubts(const Trial *trial) {
    size_t cursor = 0;
    for (const Verdict *verdict; (verdict = map_next(&trial->verdicts, &cursor));)
        if (verdict->doubt)
            return true;
    return false;
}

static Status *report_doubts(Trial *trial) {
    for (size_t i = 0; i < trial->program.instr_count; i++) {
        const Instr *instr = trial->program.instrs[i];
        Verdict *verdict = NULL;
        if (instr->op && !op_is_flow(instr->op))
            TRY(find_verdict(trial, instr, &verdict));
        if (verdict && verdict->doubt)
            TRY(report(trial, instr, TROUBLE_UNDETERMINED, verdict->doubt));
    }
    return NULL;
}

// As the planner does, except that no variable is folded: another run may change it.
static Status *build_program(Trial *trial, Graph *graph, const RunRequest *request) {
    Program *program = &trial->program;
    TRY(program_init(program));
    TRY(lower_run(program, graph, request, trial->host.cancel));
    TRY(prune(program));
    TRY(bind_resources(program, trial->resources, false));
    TRY(prune(program));
    TRY(propagate(program, trial->host.cancel));
    return prune(program);
}

static Status *append_nothing(NewFile *file, const void *data, size_t size) {
    (void)data;
    file->size += size;
    return NULL;
}

static void close_nothing(NewFile *file) {
    free(file);
}

static Status *create_nothing(FileChanges *changes, const char *path, NewFile **ret) {
    (void)changes, (void)path;
    *ret = malloc(sizeof **ret);
    if (!*ret)
        return status_no_memory();
    **ret = (NewFile){.append = append_nothing, .close = close_nothing};
    return NULL;
}

static Status *rename_nothing(FileChanges *changes, const Rename *renames, size_t count) {
    (void)changes, (void)renames, (void)count;
    return NULL;
}

static void remove_nothing(FileChanges *changes, const char *path) {
    (void)changes, (void)path;
}

Status *check_run(Graph *graph, Resources *resources, const RunRequest *request, const Host *host,
                  Findings *findings) {
    CLEANUP(trial_done) Trial trial = {.resources = resources, .host = *host, .findings = findings};
    trial.host.changes = &(FileChanges){create_nothing, rename_nothing, remove_nothing};
    TRY(build_program(&trial, graph, request));
    trial.values = arena_alloc(&trial.program.arena, trial.program.value_count, sizeof(Tensor));
    if (!trial.values)
        return status_no_memory();
    for (size_t i = 0; i < COUNT_OF(guesses) && (i == 0 || has_doubts(&trial)); i++) {
        trial.guess = &guesses[i];
        trial.is_real = i == 0 && request->once;
        TRY(try_program(&trial, request));
    }
    return report_doubts(&trial);
}
