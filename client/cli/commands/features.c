#include "commands/features.h"

#include "base/table.h"
#include "run/call.h"

Error *features_show(const char *model, const char *tags, const char *signature, bool json) {
    static const TableColumn COLUMNS[] = {{"FEATURE", "name"}, {"DTYPE", "dtype"}, {0}};
    const CallOptions options = {.model = model, .signature = signature, .tags = tags};
    CLEANUP(call_done) Call call;
    TRY(call_open(&call, &options));
    CLEANUP(ports_done) Ports inputs = {0};
    TRY(call_open_inputs(&call, &inputs));
    if (!ports_examples(&inputs))
        return error_hint(error_new(EXIT_USAGE, "no input of this signature takes tf.Examples"),
                          "--signature chooses another");
    deadline_clear();
    CLEANUP(table_done) Table table = {COLUMNS};
    for (const Port *port = inputs.items; port < inputs.items + inputs.count; port++) {
        if (port->role == ROLE_FEATURE) {
            table_add_text(&table, port->key);
            table_add_text(&table, port->type->name);
        }
    }
    table_print(&table, json);
    return NULL;
}
