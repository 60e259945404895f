// tfctl events.
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "base/text.h"
#include "base/users.h"
#include "command.h"
#include "tfd/client.h"

enum {
    FOLLOW_INTERVAL_US = 200 * 1000
};

typedef struct Listing {
    bool json;
    int64_t last_time_us;
} Listing;

static char *format_time(int64_t time_us) {
    struct tm local = {0};
    char day[32], zone[8];
    localtime_r(&(time_t){time_us / 1000000}, &local);
    strftime(day, sizeof day, "%FT%T", &local);
    strftime(zone, sizeof zone, "%z", &local);
    return format("%s.%03d%.3s:%s", day, (int)(time_us % 1000000 / 1000), zone, zone + 3);
}

static void print_json(const char *time, const char *user, const TFD_HistoryEntry *entry) {
    AUTO_FREE char *quoted_user = user ? text_to_json(user) : NULL;
    AUTO_FREE char *kind = text_to_json(entry->kind);
    AUTO_FREE char *text = text_to_json(entry->text);
    printf("{\"time\": \"%s\", \"user\": %s, \"kind\": %s, \"text\": %s}\n", time,
           user ? quoted_user : "null", kind, text);
}

static void print_entry(void *context, const TFD_HistoryEntry *entry) {
    Listing *listing = context;
    listing->last_time_us = entry->time_us;
    AUTO_FREE char *time = format_time(entry->time_us);
    AUTO_FREE char *user = user_name(entry->uid);
    if (listing->json) {
        print_json(time, user, entry);
        return;
    }
    AUTO_FREE char *line = format("%-8s %-14s %s", user ? user : "-", entry->kind, entry->text);
    AUTO_FREE char *escaped = text_escape(line);
    printf("%s %s\n", time, escaped);
}

// A daemon that restarts is waited for.
static Error *follow(Listing *listing, TF_Status *status) {
    while (fflush(stdout) == 0) {
        usleep(FOLLOW_INTERVAL_US);
        TFD_ListHistory(listing->last_time_us, print_entry, listing, status);
        if (TF_GetCode(status) != TF_UNAVAILABLE && TF_GetCode(status) != TF_CANCELLED)
            TRY(error_from_status(status, EXIT_FAILED));
    }
    return NULL;
}

static Error *events(int argc, char **argv) {
    Listing listing = {0};
    bool follows = false;
    const Option table[] = {{"follow", .flag = &follows}, {"json", .flag = &listing.json}, {0}};
    TRY(options_parse(argc, argv, table));
    if (optind < argc)
        return error_new(EXIT_USAGE, "'tfctl events' takes no argument, got '%s'", argv[optind]);
    AUTO_STATUS TF_Status *status = allocated(TF_NewStatus());
    TFD_ListHistory(0, print_entry, &listing, status);
    TRY(error_from_status(status, EXIT_FAILED));
    return follows ? follow(&listing, status) : NULL;
}

const Command EVENTS_COMMAND = {
    .name = "events",
    .summary = "show what has happened lately",
    .help = "Usage: tfctl events [--follow] [--json]\n"
            "Shows your latest connections, loads, failures and cancellations, and what became of\n"
            "your worker; root sees everyone's.\n"
            "\n"
            "  --follow           go on printing them as they come\n"
            "  --json             print one JSON object on each line\n"
            "  --timeout SECONDS  give up after this long\n"
            "\n"
            "Examples:\n"
            "  tfctl events --follow\n",
    .run = events,
};
