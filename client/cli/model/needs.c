#include "model/needs.h"

#include <fnmatch.h>
#include <string.h>

#include "base/unpack.h"

typedef Tensorflow__AttrValue AttrValue;
typedef Tensorflow__FunctionDef FunctionDef;

enum {
    MAX_HOPS = 1000, // a damaged function may have a cycle
};

static void read_library(Needs *needs, TF_Graph *graph, TF_Status *status) {
    int count = TF_GraphNumFunctions(graph);
    AUTO_FREE TF_Function **functions = allocate((size_t)count, sizeof *functions);
    count = TF_GraphGetFunctions(graph, functions, count, status);
    needs->library = allocate((size_t)count, sizeof *needs->library);
    for (int i = 0; i < count; i++) {
        TF_Buffer *bytes = allocated(TF_NewBuffer());
        TF_FunctionToFunctionDef(functions[i], bytes, status);
        TF_DeleteFunction(functions[i]);
        FunctionDef *function = unpack_buffer(&tensorflow__function_def__descriptor, bytes);
        if (function)
            needs->library[needs->library_size++] = function;
    }
}

static void read_nodes(Scope *scope, const Operations *operations, TF_Status *status) {
    scope->nodes = allocate(operations->count, sizeof *scope->nodes);
    for (size_t i = 0; i < operations->count; i++) {
        TF_Operation *operation = operations->list[i];
        if (strcmp(TF_OperationOpType(operation), "Const") == 0 &&
            TF_OperationOutputType((TF_Output){operation}) != TF_STRING)
            continue;
        TF_Buffer *bytes = allocated(TF_NewBuffer());
        TF_OperationToNodeDef(operation, bytes, status);
        NodeDef *node = unpack_buffer(&tensorflow__node_def__descriptor, bytes);
        if (node)
            scope->nodes[scope->count++] = node;
    }
}

static void add_callee(Needs *needs, size_t parent, const NodeDef *caller, const char *name) {
    const FunctionDef *function = NULL;
    for (size_t i = 0; !function && i < needs->library_size; i++)
        if (needs->library[i]->signature && strcmp(needs->library[i]->signature->name, name) == 0)
            function = needs->library[i];
    for (size_t i = 0; i < needs->count; i++)
        if (needs->scopes[i].function == function) // also when there is none
            return;
    if (function)
        *(Scope *)array_push(&needs->scopes, &needs->count, sizeof(Scope)) =
            (Scope){function->node_def, function->n_node_def, function, caller, parent};
}

static const Tensorflow__AttrValue__ListValue *as_list(const AttrValue *value) {
    static const Tensorflow__AttrValue__ListValue EMPTY = TENSORFLOW__ATTR_VALUE__LIST_VALUE__INIT;
    return value && value->value_case == TENSORFLOW__ATTR_VALUE__VALUE_LIST ? value->list : &EMPTY;
}

static void add_callees(Needs *needs, size_t scope, const NodeDef *node) {
    add_callee(needs, scope, node, node->op);
    for (size_t i = 0; i < node->n_attr; i++) {
        const AttrValue *value = node->attr[i]->value;
        if (value && value->value_case == TENSORFLOW__ATTR_VALUE__VALUE_FUNC)
            add_callee(needs, scope, node, value->func->name);
        for (size_t j = 0; j < as_list(value)->n_func; j++)
            add_callee(needs, scope, node, as_list(value)->func[j]->name);
    }
}

Needs needs_find(TF_Graph *graph, const Operations *operations) {
    AUTO_STATUS TF_Status *status = allocated(TF_NewStatus());
    Needs needs = {0};
    read_library(&needs, graph, status);
    read_nodes(array_push(&needs.scopes, &needs.count, sizeof(Scope)), operations, status);
    for (size_t i = 0; i < needs.count; i++)
        for (size_t j = 0; j < needs.scopes[i].count; j++)
            add_callees(&needs, i, needs.scopes[i].nodes[j]);
    return needs;
}

void needs_done(Needs *needs) {
    for (size_t i = 0; i < needs->scopes[0].count; i++)
        tensorflow__node_def__free_unpacked(needs->scopes[0].nodes[i], NULL);
    for (size_t i = 0; i < needs->library_size; i++)
        tensorflow__function_def__free_unpacked(needs->library[i], NULL);
    free(needs->scopes[0].nodes);
    free(needs->scopes);
    free(needs->library);
}

static bool op_matches(const NodeDef *node, const char *pattern) {
    return fnmatch(pattern, node->op, FNM_EXTMATCH) == 0;
}

bool needs_write_state(const Needs *needs) {
    for (const Scope *scope = needs->scopes; scope < needs->scopes + needs->count; scope++)
        for (size_t i = 0; i < scope->count; i++)
            if (op_matches(scope->nodes[i],
                           "@(*Assign*|*Apply*|Scatter!(Nd)|ResourceScatter*|*CountUpTo|"
                           "LookupTable@(Insert|Import|Remove)*|Queue*|Save*|WriteFile)"))
                return true;
    return false;
}

// Features

static const AttrValue *find_attr(const NodeDef *node, const char *name) {
    for (size_t i = 0; i < node->n_attr; i++)
        if (strcmp(node->attr[i]->key, name) == 0)
            return node->attr[i]->value;
    return NULL;
}

// "node" of "node:output:0".
static Span node_name(const char *input) {
    return (Span){input, strcspn(input, ":")};
}

static const NodeDef *find_node(const Scope *scope, Span name) {
    for (size_t i = 0; i < scope->count; i++)
        if (span_equals(name, scope->nodes[i]->name))
            return scope->nodes[i];
    return NULL;
}

// What the scope's caller passes for the argument of this name, or NULL. An If has its condition
// before the arguments.
static const char *find_argument(const Scope *scope, Span name) {
    if (!scope->function)
        return NULL;
    const Tensorflow__OpDef *signature = scope->function->signature;
    size_t given = 0;
    while (given < scope->caller->n_input && scope->caller->input[given][0] != '^')
        given++;
    for (size_t i = 0; given >= signature->n_input_arg && i < signature->n_input_arg; i++)
        if (span_equals(name, signature->input_arg[i]->name))
            return scope->caller->input[given - signature->n_input_arg + i];
    return NULL;
}

// Follows an input back through calls and through ops that leave the elements alone.
static const NodeDef *find_origin(const Needs *needs, const Scope *scope, const NodeDef *consumer,
                                  size_t index) {
    const NodeDef *origin = NULL;
    const char *input = index < consumer->n_input ? consumer->input[index] : NULL;
    for (int hops = 0; input && hops < MAX_HOPS; hops++) {
        const NodeDef *node = find_node(scope, node_name(input));
        if (node) {
            bool passes_on = op_matches(node, "@(Identity|Reshape|Squeeze|ExpandDims|EnsureShape)");
            input = passes_on && node->n_input > 0 ? node->input[0] : NULL;
            origin = node;
        } else {
            input = find_argument(scope, node_name(input));
            scope = &needs->scopes[scope->parent];
        }
    }
    return origin;
}

// The keys of one kind of feature, in the order of their types.
typedef struct Keys {
    ProtobufCBinaryData *items;
    size_t count;
} Keys;

static Keys constant_keys(const NodeDef *node) {
    const AttrValue *value = node && op_matches(node, "Const") ? find_attr(node, "value") : NULL;
    if (!value || value->value_case != TENSORFLOW__ATTR_VALUE__VALUE_TENSOR)
        return (Keys){0};
    return (Keys){value->tensor->string_val, value->tensor->n_string_val};
}

static void add_feature(Ports *inputs, ProtobufCBinaryData key, int dtype) {
    AUTO_FREE char *name = span_copy((Span){key.len ? (const char *)key.data : "", key.len});
    if (ports_find(inputs, name))
        return;
    Port *port = ports_add(inputs, name, name);
    port->type = element_type(dtype == TF_FLOAT || dtype == TF_INT64 ? dtype : TF_STRING);
    port->optional = true;
    port->role = ROLE_FEATURE;
}

// The three ops list the same things in three ways.
static void add_features(const Needs *needs, const Scope *scope, const NodeDef *parser,
                         Ports *inputs) {
    static const struct {
        const char *types, *keys;
    } KINDS[] = {{"sparse_types", "sparse_keys"},
                 {"Tdense", "dense_keys"},
                 {"ragged_value_types", "ragged_keys"}};
    size_t next_input = 2;
    for (size_t kind = 0; kind < sizeof KINDS / sizeof *KINDS; kind++) {
        const Tensorflow__AttrValue__ListValue *types =
            as_list(find_attr(parser, KINDS[kind].types));
        const Tensorflow__AttrValue__ListValue *listed =
            as_list(find_attr(parser, KINDS[kind].keys));
        Keys keys = {listed->s, listed->n_s};
        if (op_matches(parser, "ParseExampleV2"))
            keys = constant_keys(find_origin(needs, scope, parser, next_input++));
        for (size_t i = 0; i < types->n_type; i++) {
            size_t position = i;
            if (op_matches(parser, "ParseExample")) {
                keys = constant_keys(find_origin(needs, scope, parser, next_input++));
                position = 0;
            }
            if (position < keys.count)
                add_feature(inputs, keys.items[position], (int)types->type[i]);
        }
    }
}

static void take_parser(const Needs *needs, const Scope *scope, const NodeDef *parser,
                        Ports *inputs) {
    const NodeDef *origin = find_origin(needs, scope, parser, 0);
    for (size_t i = 0; origin && i < inputs->count; i++) {
        Port *input = &inputs->items[i];
        const Port *earlier = ports_examples(inputs);
        if (input->role == ROLE_FEATURE || (earlier && earlier != input) ||
            !span_equals(node_name(input->tensor), origin->name))
            continue;
        input->role = ROLE_EXAMPLES;
        if (input->shape.rank == UNKNOWN)
            input->shape = (Shape){op_matches(parser, "ParseSingleExample") ? 0 : 1, {UNKNOWN}};
        add_features(needs, scope, parser, inputs);
        return;
    }
}

void needs_add_features(const Needs *needs, Ports *inputs) {
    for (const Scope *scope = needs->scopes; scope < needs->scopes + needs->count; scope++)
        for (size_t i = 0; i < scope->count; i++)
            if (op_matches(scope->nodes[i], "@(ParseExample?(V2)|ParseSingleExample)"))
                take_parser(needs, scope, scope->nodes[i], inputs);
}
