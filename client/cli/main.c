#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "command.h"

static const Command *const COMMANDS[] = {
#define COMMAND(name) &(name),
#include "commands/list.inc"
#undef COMMAND
    NULL,
};

static void print_help(FILE *out) {
    fputs("Usage: tfctl COMMAND [OPTION...]\n"
          "Inspects and runs TensorFlow models through the tfd daemon.\n"
          "\n"
          "Commands:\n",
          out);
    for (const Command *const *command = COMMANDS; *command; command++)
        fprintf(out, "  %-8s %s\n", (*command)->name, (*command)->summary);
    fputs("\n"
          "Examples:\n"
          "  tfctl show my_model\n"
          "  tfctl run my_model --input image=@cat.png\n"
          "  tfctl stream my_model rows.csv --out scores.csv\n"
          "\n"
          "MODEL is a SavedModel's folder or its saved_model.pb, a folder of numbered versions,\n"
          "a graph file, or a name that 'tfctl load' has pinned.\n"
          "\n"
          "Exit status: 0 success, 1 the run or its output failed, 2 wrong usage or name,\n"
          "3 bad model, 4 bad input, 5 no daemon, 6 timed out.\n"
          "\n"
          "'tfctl COMMAND --help' explains a command, and 'tfctl --version' gives the version.\n",
          out);
}

static bool is_help_option(const char *argument) {
    return strcmp(argument, "--help") == 0 || strcmp(argument, "-h") == 0;
}

static Error *find_command(const char *name, const Command **ret) {
    AUTO_FREE char *names = NULL;
    for (const Command *const *command = COMMANDS; *command; command++) {
        *ret = *command;
        if (strcmp((*command)->name, name) == 0)
            return NULL;
        join(&names, ", ", (*command)->name);
    }
    return error_hint(error_new(EXIT_USAGE, "there is no command '%s'", name),
                      "the commands: %s; see 'tfctl --help'", names);
}

// argv[0] is the first argument.
static Error *dispatch(int argc, char **argv) {
    if (strcmp(argv[0], "--version") == 0) {
        printf("tfctl %s (TensorFlow C API %s)\n", TFD_VERSION, TF_Version());
        return NULL;
    }
    bool wants_help = strcmp(argv[0], "help") == 0 || is_help_option(argv[0]);
    if (wants_help && argc == 1) {
        print_help(stdout);
        return NULL;
    }
    const Command *command = NULL;
    TRY(find_command(argv[wants_help], &command));
    for (int i = 1;
         i < argc && (i == 1 || !command->passes_arguments_on) && strcmp(argv[i], "--") != 0; i++)
        wants_help |= is_help_option(argv[i]);
    if (!wants_help)
        return command->run(argc, argv);
    fputs(command->help, stdout);
    return NULL;
}

int main(int argc, char **argv) {
    // A closed pipe ends tfctl quietly, even under a parent that ignores the signal.
    signal(SIGPIPE, SIG_DFL);
    if (argc < 2) {
        print_help(stderr);
        return EXIT_USAGE;
    }
    Error *error = dispatch(argc - 1, argv + 1);
    if (!error && (fflush(stdout) != 0 || ferror(stdout)))
        error = error_new(EXIT_FAILED, "cannot write the output: %s", strerror(errno));
    return error_report(error);
}
