#include "rows/columns.h"

#include <ctype.h>
#include <string.h>

enum {
    MAX_LISTED = 8, // headings in a message
};

Headings headings_of(const Record *record) {
    Headings headings = {.count = record_filled_count(record)};
    headings.items = allocate(headings.count, sizeof *headings.items);
    for (size_t i = 0; i < headings.count; i++) {
        Span text = span_trim(record->fields[i]);
        bool is_comment = i == 0 && text.size > 1 && text.data[0] == '#';
        headings.items[i] = span_copy(span_trim(span_after(text, is_comment)));
    }
    return headings;
}

void headings_done(Headings *headings) {
    for (size_t i = 0; i < headings->count; i++)
        free(headings->items[i]);
    free(headings->items);
    *headings = (Headings){0};
}

static char *headings_list(const Headings *headings) {
    char *list = NULL;
    for (size_t i = 0; i < headings->count && i <= MAX_LISTED; i++)
        join(&list, ", ", i < MAX_LISTED ? headings->items[i] : "...");
    return list ? list : format("none");
}

void columns_done(Columns *columns) {
    for (size_t i = 0; columns->bindings && i < columns->ports->count; i++)
        free(columns->bindings[i].columns);
    free(take(&columns->bindings));
}

static void start_afresh(Columns *columns) {
    columns_done(columns);
    columns->bindings = allocate(columns->ports->count, sizeof *columns->bindings);
}

static bool is_known(const Shape *shape) {
    for (int i = 0; i < shape->rank; i++)
        if (shape->dims[i] == UNKNOWN)
            return false;
    return true;
}

// A row is one item of a batch or, if the input has a fixed shape that only it can fill, all of it.
static Error *find_shape(const Port *port, Binding *binding) {
    Shape *shape = &binding->shape;
    *shape = port->shape;
    if (shape->rank == UNKNOWN)
        *shape = (Shape){binding->count == 1 ? 1 : 2, {1, (int64_t)binding->count}};
    shape->dims[0] = 1;
    binding->is_instance = shape->rank > 0 && shape_resolve(shape, binding->count);
    if (binding->is_instance)
        return NULL;
    *shape = port->shape;
    if (is_known(shape) && shape_resolve(shape, binding->count))
        return NULL;
    AUTO_FREE char *expected = shape_format(&port->shape);
    return port_blame(port, error_bad_input("expected the columns for a row of %s, got %zu",
                                            expected, binding->count));
}

// What a heading says: the input, and the number after its name or else UNKNOWN.
typedef struct Claim {
    const Port *port;
    long number;
} Claim;

static Claim claim_of(const Columns *columns, const char *heading) {
    Span name = span_of(heading);
    if (name.size == 0 || read_options_ignore(columns->options, name))
        return (Claim){0};
    const Port *port = ports_match(columns->ports, name);
    if (port)
        return (Claim){port, UNKNOWN};
    name.size -= heading[name.size - 1] == ']';
    size_t end = name.size;
    while (name.size > 0 && isdigit((unsigned char)heading[name.size - 1]))
        name.size--;
    if (name.size == end || name.size == 0)
        return (Claim){0};
    long number = strtol(heading + name.size, NULL, 10);
    name.size -= strchr("_.[ ", heading[name.size - 1]) != NULL;
    return (Claim){ports_match(columns->ports, name), number};
}

// The numbers may come in any order, and start from 0 or 1.
static Error *collect_columns(const Port *port, const Claim *claims, const Headings *headings,
                              Binding *binding) {
    long first = 1;
    for (size_t i = 0; i < headings->count; i++) {
        binding->count += claims[i].port == port;
        if (claims[i].port == port && claims[i].number < first)
            first = claims[i].number;
    }
    binding->columns = allocate(binding->count, sizeof *binding->columns);
    AUTO_FREE bool *seen = allocate(binding->count, sizeof *seen);
    for (size_t i = 0; i < headings->count; i++) {
        if (claims[i].port != port)
            continue;
        size_t position = (size_t)claims[i].number - (size_t)first;
        if (position >= binding->count || seen[position] || (first == UNKNOWN && position > 0))
            return error_hint(
                port_blame(port, error_bad_input("its column '%s' is repeated or out of sequence",
                                                 headings->items[i])),
                "name one column %s, or several %s_0, %s_1 and so on", port->key, port->key,
                port->key);
        seen[position] = true;
        binding->columns[position] = i;
    }
    return binding->count > 0 ? find_shape(port, binding) : NULL;
}

static Error *check_complete(const Columns *columns, const Headings *headings) {
    const Ports *ports = columns->ports;
    AUTO_FREE char *missing = NULL;
    bool has_any = false;
    for (size_t i = 0; i < ports->count; i++) {
        has_any |= columns->bindings[i].count > 0;
        if (columns->bindings[i].count == 0 && !ports->items[i].optional &&
            ports->items[i].role == ROLE_TENSOR)
            join(&missing, ", ", ports->items[i].key);
    }
    if (has_any && !missing)
        return NULL;
    AUTO_FREE char *found = headings_list(headings);
    AUTO_FREE char *keys = ports_list(ports);
    return error_hint(error_bad_input("expected a column for %s, got the headings %s",
                                      missing ? missing : "some feature", found),
                      "the first line must name the columns after the inputs: %s", keys);
}

Error *columns_bind_by_name(Columns *columns, const Headings *headings, size_t *ret_named) {
    start_afresh(columns);
    AUTO_FREE Claim *claims = allocate(headings->count, sizeof *claims);
    *ret_named = 0;
    for (size_t i = 0; i < headings->count; i++) {
        claims[i] = claim_of(columns, headings->items[i]);
        *ret_named += claims[i].port != NULL;
    }
    for (size_t i = 0; i < columns->ports->count; i++)
        TRY(collect_columns(&columns->ports->items[i], claims, headings, &columns->bindings[i]));
    return check_complete(columns, headings);
}

static void add_column(Binding *binding, size_t column) {
    *(size_t *)array_push(&binding->columns, &binding->count, sizeof column) = column;
}

static Error *add_chosen_columns(Binding *binding, const Headings *headings, const char *names) {
    AUTO_FREE char *list = format("%s", names);
    for (char *rest = list, *name; (name = strtok_r(rest, ",", &rest));) {
        size_t before = binding->count;
        for (size_t i = 0; i < headings->count; i++)
            if (text_is_like(span_trim(span_of(name)), headings->items[i]))
                add_column(binding, i);
        if (binding->count != before + 1)
            return error_bad_input("expected one column '%s', got %zu", name,
                                   binding->count - before);
    }
    return NULL;
}

// Whether the headings are one name with numbers, and if those ever fall, as in f0, f2, f1.
static bool is_numbered(const Binding *binding, const Headings *headings, bool *ret_falls) {
    *ret_falls = false;
    for (size_t i = 1; i < binding->count; i++) {
        const char *a = headings->items[binding->columns[i - 1]];
        const char *b = headings->items[binding->columns[i]];
        size_t stem = strcspn(a, "0123456789");
        if (!a[stem] || stem != strcspn(b, "0123456789") || strncmp(a, b, stem) != 0)
            return false;
        *ret_falls |= strtoull(a + stem, NULL, 10) > strtoull(b + stem, NULL, 10);
    }
    return true;
}

// A model does not record the order of its columns, so only their numbers can vouch for it.
static Error *check_order(const Binding *binding, const Headings *headings, const Port *port) {
    bool falls;
    if (is_numbered(binding, headings, &falls))
        return falls ? error_hint(error_bad_input("the columns' numbers are out of order"),
                                  "give the model's order with --columns, or take the file's with "
                                  "--header LINE")
                     : NULL;
    AUTO_FREE char *names = NULL;
    for (size_t i = 0; i < binding->count && i <= MAX_LISTED; i++)
        join(&names, ", ", i < MAX_LISTED ? headings->items[binding->columns[i]] : "...");
    warn("the model does not name the columns of '%s', so it gets them in the file's order (%s); "
         "--columns gives another, and --header LINE accepts this one",
         port->key, names);
    return NULL;
}

static void add_all_columns(Binding *binding, const Headings *headings, size_t width,
                            const ReadOptions *options) {
    for (size_t i = 0; i < width; i++) {
        const char *heading = i < headings->count ? headings->items[i] : NULL;
        bool is_index = i == 0 && heading && (!*heading || strcmp(heading, "Unnamed: 0") == 0);
        if (!is_index && !(heading && read_options_ignore(options, span_of(heading))))
            add_column(binding, i);
    }
}

Error *columns_bind_in_order(Columns *columns, const Headings *headings, size_t width) {
    start_afresh(columns);
    const Port *port;
    TRY(ports_choose_unnamed(columns->ports, &port));
    Binding *binding = &columns->bindings[port - columns->ports->items];
    Error *error = NULL;
    if (columns->options->columns)
        error = add_chosen_columns(binding, headings, columns->options->columns);
    else
        add_all_columns(binding, headings, width, columns->options);
    if (!error)
        error = binding->count ? find_shape(port, binding)
                               : error_bad_input("no column is left for '%s'", port->key);
    if (headings->count == 0)
        return error_hint(error, "if the file is split wrongly, give --delimiter");
    if (!error && !columns->options->columns && columns->options->header_line == 0)
        return check_order(binding, headings, port);
    AUTO_FREE char *found = headings_list(headings);
    return error_hint(error, "the headings are %s; --ignore or --columns chooses among them",
                      found);
}

void columns_warn_of_gaps(const Columns *columns) {
    AUTO_FREE char *gaps = NULL;
    for (size_t i = 0; i < columns->ports->count; i++) {
        const Port *port = &columns->ports->items[i];
        if (port->role == ROLE_EXAMPLES && columns->bindings[i].count > 0)
            return;
        if (port->role == ROLE_FEATURE && columns->bindings[i].count == 0)
            join(&gaps, ", ", port->key);
    }
    if (gaps)
        warn("no column has the name of these features: %s", gaps);
}
