#include "rows/json_rows.h"

#include <string.h>

// How a value gets its shape.
typedef enum Fit {
    FIT_BATCH,    // it may lack a first dimension
    FIT_INSTANCE, // it does
    FIT_EITHER,   // as FIT_BATCH, and the row records which it was
} Fit;

void request_done(Request *request) {
    free(take(&request->signature));
    free(take(&request->text));
}

static Span inside(Span text) {
    return span_trim(span_after(text, 1));
}

// An object that names inputs, unlike {"b64": ...}, which is one element.
static bool is_record(Span text, const Ports *ports) {
    static const char *const ELEMENT_KEYS[] = {"b64", "real", "imag", NULL};
    if (!span_starts_with(text, "{"))
        return false;
    Span members = inside(text);
    for (const char *const *key = ELEMENT_KEYS; *key && span_starts_with(members, "\""); key++)
        if (span_starts_with(span_after(members, 1), *key) &&
            span_starts_with(span_after(members, 1 + strlen(*key)), "\""))
            return ports_find(ports, *key) != NULL;
    return !span_starts_with(members, "}") || ports_examples(ports) || ports->count == 0;
}

bool json_is_records(Span text, const Ports *ports) {
    return span_starts_with(text, "[") && is_record(inside(text), ports);
}

static Error *read_value(Json json, const Port *port, Fit fit, Row *row) {
    TF_Tensor **slot = row_slot(row, port);
    if (*slot)
        return error_bad_input("it is given twice");
    TRY(json_read(json, port->type, slot));
    if (port->role == ROLE_FEATURE)
        return NULL;
    int rank = port->shape.rank;
    bool is_instance =
        fit == FIT_INSTANCE ? rank != 0 : fit == FIT_EITHER && TF_NumDims(*slot) < rank;
    row->has_instance |= is_instance;
    row->has_whole |= !is_instance;
    return (is_instance ? tensor_fit_row : tensor_fit_shape)(*slot, &port->shape);
}

static Error *read_instances(JsonInput *input, Json json, Row *row);
static Error *read_row(JsonInput *input, Json json, Fit fit, Row *row);

// The input that takes tf.Examples may be given their features.
static Error *read_examples(JsonInput *input, Json json, const Port *port, Row *row) {
    CLEANUP(row_done) Row examples = row_new(row->ports);
    TRY(span_starts_with(json.text, "[") ? read_instances(input, json, &examples)
                                         : read_row(input, json, FIT_INSTANCE, &examples));
    if (*row_slot(row, port))
        return error_bad_input("it is given twice");
    *row_slot(row, port) = take(row_slot(&examples, port));
    row->has_instance |= examples.has_instance;
    row->has_whole |= !examples.has_instance;
    return NULL;
}

static Error *read_member(JsonInput *input, const JsonMember *member, Fit fit, Row *row) {
    if (read_options_ignore(input->options, span_of(member->key)))
        return NULL;
    const Port *port = ports_match(row->ports, span_of(member->key));
    if (!port) {
        AUTO_FREE char *keys = ports_list(row->ports);
        return error_hint(error_bad_input("expected the name of an input, got '%s'", member->key),
                          "the names: %s; --ignore leaves out others", keys);
    }
    Span text = member->value.text;
    if (port->role == ROLE_FEATURE && span_equals(text, "null"))
        return NULL;
    if (port->role == ROLE_EXAMPLES &&
        (is_record(text, row->ports) || json_is_records(text, row->ports)))
        return port_blame(port, read_examples(input, member->value, port, row));
    return port_blame(port, read_value(member->value, port, fit, row));
}

static Error *read_members(JsonInput *input, const JsonMembers *members, Fit fit, Row *row) {
    for (size_t i = 0; i < members->count; i++)
        TRY(read_member(input, &members->items[i], fit, row));
    return row_pack_example(row);
}

static Error *read_row(JsonInput *input, Json json, Fit fit, Row *row) {
    if (is_record(json.text, row->ports)) {
        CLEANUP(json_members_done) JsonMembers members = {0};
        TRY(json_split(json, &members));
        return read_members(input, &members, fit, row);
    }
    // Bad syntax is the likelier reason for a value that seems to lack its name.
    CLEANUP(json_members_done) JsonMembers unused = {0};
    if (!ports_only_input(row->ports))
        TRY(json_split(json, &unused));
    const Port *port;
    TRY(ports_choose_unnamed(row->ports, &port));
    return port_blame(port, read_value(json, port, fit, row));
}

Error *json_read_instance(JsonInput *input, Json json, Row *row) {
    return read_row(input, json, FIT_INSTANCE, row);
}

static Error *read_instances(JsonInput *input, Json json, Row *row) {
    if (!span_starts_with(json.text, "["))
        return error_bad_input("expected an array of instances");
    CLEANUP(json_members_done) JsonMembers members = {0};
    TRY(json_split(json, &members));
    CLEANUP(rows_done) Rows rows = {0};
    for (size_t i = 0; i < members.count; i++) {
        CLEANUP(row_done) Row instance = row_new(row->ports);
        instance.number = i + 1;
        TRY(row_blame(&instance, json_read_instance(input, members.items[i].value, &instance)));
        rows_add(&rows, &instance);
    }
    row->has_whole = true;
    return rows_join(rows.items, rows.count, row);
}

// The member that holds a body's values, or NULL if this is no body.
static const JsonMember *find_values(const JsonMembers *members, const JsonMember **ret_signature) {
    const JsonMember *values = NULL;
    for (const JsonMember *member = members->items; member < members->items + members->count;
         member++) {
        if (strcmp(member->key, "signature_name") == 0)
            *ret_signature = member;
        else if (!values &&
                 (strcmp(member->key, "instances") == 0 || strcmp(member->key, "inputs") == 0))
            values = member;
        else
            return NULL;
    }
    return values;
}

static Error *check_signature(const JsonInput *input, Json body, const JsonMember *member) {
    AUTO_TENSOR TF_Tensor *tensor = NULL;
    TRY(json_read(member->value, element_type(TF_STRING), &tensor));
    if (TF_NumDims(tensor) != 0)
        return error_bad_input("expected signature_name to be a string");
    AUTO_FREE char *name = span_copy(tensor_string(tensor, 0));
    const char *chosen = input->signature ? input->signature : "serving_default";
    if (!name[0] || strcmp(name, chosen) == 0)
        return NULL;
    if (input->misdirected)
        *input->misdirected = (Request){format("%s", name), span_copy(body.text)};
    return error_hint(
        error_bad_input("the request is for the signature '%s', not '%s'", name, chosen),
        "choose it with --signature");
}

static Error *read_object(JsonInput *input, Json json, Fit fit, Row *row) {
    CLEANUP(json_members_done) JsonMembers members = {0};
    TRY(json_split(json, &members));
    const JsonMember *signature = NULL;
    const JsonMember *values = find_values(&members, &signature);
    // Many models call their input "inputs".
    if (!values || (!signature && ports_find(row->ports, values->key) &&
                    (ports_examples(row->ports) || !is_record(values->value.text, row->ports))))
        return read_members(input, &members, fit, row);
    input->body = strcmp(values->key, "inputs") == 0 ? BODY_INPUTS : BODY_INSTANCES;
    if (signature)
        TRY(check_signature(input, json, signature));
    TRY(input->body == BODY_INPUTS ? read_row(input, values->value, FIT_BATCH, row)
                                   : read_instances(input, values->value, row));
    row->has_whole = true;
    row->has_instance = false;
    return NULL;
}

static Error *read_any(JsonInput *input, Json json, Fit fit, Row *row) {
    input->body = json_is_records(json.text, row->ports) ? BODY_RECORDS : BODY_NONE;
    if (input->body)
        return read_instances(input, json, row);
    return (is_record(json.text, row->ports) ? read_object : read_row)(input, json, fit, row);
}

Error *json_read_batch(JsonInput *input, Json json, Row *row) {
    return read_any(input, json, FIT_BATCH, row);
}

Error *json_read_line(JsonInput *input, Json json, Row *row) {
    return read_any(input, json, FIT_EITHER, row);
}
