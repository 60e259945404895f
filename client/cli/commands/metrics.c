// tfctl metrics.
#include <stdio.h>

#include "command.h"
#include "tfd/client.h"

static Error *metrics(int argc, char **argv) {
    TRY(options_parse(argc, argv, (Option[]){{0}}));
    if (optind < argc)
        return error_new(EXIT_USAGE, "'tfctl metrics' takes no argument, got '%s'", argv[optind]);
    AUTO_STATUS TF_Status *status = allocated(TF_NewStatus());
    TF_Buffer *text = allocated(TF_NewBuffer());
    TFD_GetMetrics(text, status);
    if (text->length > 0)
        fwrite(text->data, 1, text->length, stdout);
    TF_DeleteBuffer(text);
    return error_from_status(status, EXIT_FAILED);
}

const Command METRICS_COMMAND = {
    .name = "metrics",
    .summary = "print counts, latencies and memory for Prometheus",
    .help = "Usage: tfctl metrics\n"
            "Prints your counts, latency histograms, queue depth and memory in Prometheus's text\n"
            "format; root gets everyone's.\n"
            "\n"
            "  --timeout SECONDS  give up after this long\n"
            "\n"
            "Examples:\n"
            "  tfctl metrics | grep -v '^#'\n",
    .run = metrics,
};
