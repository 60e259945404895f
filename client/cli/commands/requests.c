// tfctl ps and tfctl cancel.
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/table.h"
#include "base/users.h"
#include "command.h"
#include "tfd/client.h"

typedef struct Ids {
    uint64_t *items;
    size_t count;
} Ids;

static void ids_done(Ids *ids) {
    free(ids->items);
}

static void ids_add(Ids *ids, uint64_t id) {
    *(uint64_t *)array_push(&ids->items, &ids->count, sizeof id) = id;
}

static Error *list_requests(void (*visit)(void *, const TFD_RequestInfo *), void *context) {
    CLEANUP(delete_status_variable) TF_Status *status = allocated(TF_NewStatus());
    TFD_ListAllRequests(visit, context, status);
    return error_from_status(status, EXIT_FAILED);
}

static void add_row(void *table, const TFD_RequestInfo *request) {
    AUTO_FREE char *user = user_name(request->uid);
    double seconds = (double)request->age_us / 1e6;
    table_add_integer(table, (int64_t)request->id);
    table_add_integer(table, request->pid);
    table_add(table, format("%.3f", seconds), format("%.6f", seconds));
    table_add_text(table, request->kind);
    table_add_text(table, user);
    table_add_text(table, *request->program ? request->program : NULL);
}

static Error *ps(int argc, char **argv) {
    static const TableColumn COLUMNS[] = {{"ID", "id"},
                                          {"PID", "pid"},
                                          {"SECONDS", "seconds"},
                                          {"KIND", "kind"},
                                          {"USER", "user"},
                                          {"PROGRAM", "program"},
                                          {0}};
    bool json = false;
    TRY(options_parse(argc, argv, (Option[]){{"json", .flag = &json}, {0}}));
    if (optind < argc)
        return error_new(EXIT_USAGE, "'tfctl ps' takes no argument, got '%s'", argv[optind]);
    CLEANUP(table_done) Table table = {COLUMNS};
    Error *error = list_requests(add_row, &table);
    if (!error || table.count > 0)
        table_print(&table, json);
    return error;
}

static void collect_id(void *ids, const TFD_RequestInfo *request) {
    ids_add(ids, request->id);
}

static Error *parse_id(const char *text, Ids *ids) {
    char *end;
    errno = 0;
    ids_add(ids, strtoull(text, &end, 10));
    if (*text < '0' || *text > '9' || *end || errno)
        return error_hint(error_new(EXIT_USAGE, "'%s' is not an id", text), "see 'tfctl ps'");
    return NULL;
}

// Tries them all, and returns the first error.
static Error *cancel_each(const Ids *ids, bool may_have_ended) {
    CLEANUP(delete_status_variable) TF_Status *status = allocated(TF_NewStatus());
    Error *error = NULL;
    for (size_t i = 0; i < ids->count; i++) {
        TFD_CancelAnyRequest(ids->items[i], status);
        if (!error && !(may_have_ended && TF_GetCode(status) == TF_NOT_FOUND))
            error = error_from_status(status, EXIT_FAILED);
    }
    return error;
}

static Error *cancel(int argc, char **argv) {
    bool all = false;
    TRY(options_parse(argc, argv, (Option[]){{"all", .flag = &all}, {0}}));
    if (all == (optind < argc))
        return error_hint(error_new(EXIT_USAGE, "expected either ids or --all"), "see 'tfctl ps'");
    CLEANUP(ids_done) Ids ids = {0};
    for (int i = optind; i < argc; i++)
        TRY(parse_id(argv[i], &ids));
    // One user's stuck worker must not shield the others' requests.
    Error *incomplete = all ? list_requests(collect_id, &ids) : NULL;
    Error *error = cancel_each(&ids, all);
    if (!error)
        return incomplete;
    error_free(incomplete);
    return error;
}

const Command PS_COMMAND = {
    .name = "ps",
    .summary = "list your runs and loads that are in progress",
    .help = "Usage: tfctl ps [--json]\n"
            "Lists the requests that the daemon is working on for your processes, or for root,\n"
            "everyone's: the id that 'tfctl cancel' takes, the client's process, the age, the\n"
            "kind, the user and the program.\n"
            "\n"
            "  --json             print the same as a JSON array\n"
            "  --timeout SECONDS  give up after this long\n"
            "\n"
            "Examples:\n"
            "  tfctl ps --json | jq '.[].id'\n",
    .run = ps,
};

const Command CANCEL_COMMAND = {
    .name = "cancel",
    .summary = "stop some of those",
    .help = "Usage: tfctl cancel ID... | --all\n"
            "Stops requests that 'tfctl ps' lists. Their callers get TF_CANCELLED, and their\n"
            "sessions stay usable.\n"
            "\n"
            "  --all              stop every one\n"
            "  --timeout SECONDS  give up after this long\n"
            "\n"
            "Examples:\n"
            "  tfctl cancel 17 18\n",
    .run = cancel,
};
