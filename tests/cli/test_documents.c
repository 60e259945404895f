// Every tfctl command that the README and the manual show, the README's way to build a program,
// and bash's completion.
#include <string.h>

#include "support/daemon.h"
#include "support/shell.h"
#include "support/suite.h"

// A program that loads a sanitized library must itself be built that way.
#ifdef __SANITIZE_ADDRESS__
#define EXTRA_CC_FLAGS "-fsanitize=address"
#elif defined(__SANITIZE_THREAD__)
#define EXTRA_CC_FLAGS "-fsanitize=thread"
#else
#define EXTRA_CC_FLAGS ""
#endif

// Runs the file "commands", which must have at least so many, and stops at the first that fails.
static void assert_commands_work(int least) {
    assert_prints(shell("test $(grep -c tfctl commands) -ge %d", least), "");
    Outcome outcome = shell("ln -s /bin/true your-program && bash -e -x commands");
    const char *tail = outcome.err + (strlen(outcome.err) > 1000 ? strlen(outcome.err) - 1000 : 0);
    ck_assert_msg(outcome.code == 0, "ended with %d after:\n%s", outcome.code, tail);
}

// In a block, a command may go on after a backslash. In a sentence it has arguments, and
// MODEL stands for any model.
START_TEST(the_readmes_commands_work) {
    scratch_copy("README.md", "README.md");
    scratch_copy("client/examples/digits", "client/examples/digits");
    assert_prints(
        shell("ln -s client/examples/digits/model MODEL && "
              "sed -n '/^```sh/,/^```$/p' README.md | sed -e :a -e '/\\\\$/{N; s/\\\\\\n//; ba}' | "
              "sed -n 's/^\\$ //; /^cd \\|^[A-Za-z_]*=[^ ]*$\\|tfctl /p' >commands && "
              "{ grep -o '`tfctl [^` ]* [^`]*`' README.md || true; } | tr -d '`' >inline && "
              "cat commands >>inline && mv inline commands"),
        "");
    assert_commands_work(2);
}
END_TEST

START_TEST(the_readmes_way_to_build_gives_a_program_that_runs) {
    scratch_copy("README.md", "README.md");
    scratch_copy("client/include", "client/include");
    assert_prints(
        shell("cp digits/classify.c app.c && cc() { command cc " EXTRA_CC_FLAGS " \"$@\"; } && "
              "eval \"$(grep '^cc app.c ' README.md)\" && mkdir elsewhere && cd elsewhere && "
              "env -u LD_LIBRARY_PATH ../a.out ../digits/model ../digits/samples/7.npy | "
              "grep -o 'The digit is .'"),
        "The digit is 7\n");
}
END_TEST

START_TEST(the_manuals_commands_work) {
    scratch_copy("docs/tfctl.1", "tfctl.1");
    assert_prints(
        shell("ln -s digits/{model,samples,labels.txt} . && "
              "sed -n '/^.EX/,/^.EE/{s/\\\\-/-/g; s/\\\\(aq/'\\''/g; s/\\\\e/\\\\/g; p}' tfctl.1 | "
              "sed -e :a -e '/\\\\$/{N; s/\\\\\\n//; ba}' | sed -n 's/^\\$ //p' >commands"),
        "");
    assert_commands_work(19);
}
END_TEST

#define EACH_COMMAND                                                                               \
    "for name in $(tfctl --help | sed -n '/^Commands/,/^$/s/^  \\([a-z]*\\) .*/\\1/p'); do "

START_TEST(every_command_is_explained) {
    scratch_copy("docs/tfctl.1", "tfctl.1");
    daemon_stop();
    assert_prints(
        shell(EACH_COMMAND "tfctl $name --help | grep -c '^Usage\\|^Examples'; done | uniq"),
        "2\n");
    assert_prints(
        shell(EACH_COMMAND "grep -q \"^.SS .*tfctl $name\\b\" tfctl.1 || echo $name; done"), "");
}
END_TEST

// An unknown option makes a command list those that it takes.
START_TEST(every_option_is_in_the_help) {
    assert_prints(shell(EACH_COMMAND
                        "for option in $(tfctl $name --x-x 2>&1 | grep -o -- ' --[a-z_-]*'); do "
                        "tfctl $name --help | grep -c -- $option >/dev/null || echo $option; "
                        "done; done | sort -u"),
                  "--help\n--input_examples\n--input_exprs\n");
}
END_TEST

static Outcome complete(const char *line) {
    return shell("source completion.bash; COMP_WORDS=(%s); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); "
                 "_tfctl; echo \"${COMPREPLY[@]}\"",
                 line);
}

START_TEST(bash_completes_commands_options_and_names) {
    scratch_copy("client/cli/completion.bash", "completion.bash");
    scratch_copy("client/cli/commands/list.inc", "list.inc");
    shell("printf %%s '%s' >offered", complete("tfctl ''").out);
    assert_prints(
        shell("sed -n 's/^COMMAND(\\(.*\\)_COMMAND)/\\L\\1/p' list.inc | xargs | diff - offered"),
        "");
    assert_prints(complete("tfctl str"), "stream\n");
    assert_prints(complete("tfctl help gr"), "graph\n");
    assert_prints(complete("tfctl stream m --k"), "--keep-going\n");
    assert_prints(complete("tfctl run m --format np"), "npy npz\n");
    assert_prints(complete("tfctl run digits/model --input ''"), "image=\n");
    assert_prints(complete("tfctl run digits/model --input @digits/lab"), "@digits/labels.txt\n");
    assert_prints(complete("tfctl run digits/model --output p"), "probabilities\n");
    assert_prints(complete("tfctl run models/choices --signature sq"), "square\n");
    assert_prints(complete("tfctl run models/choices --input '$'"), "\n");
    shell("tfctl put apple 1; tfctl put pear 2");
    assert_prints(complete("tfctl rm a"), "apple\n");
}
END_TEST

Suite *test_suite(void) {
    TCase *tcase = tcase_create("documents");
    tcase_add_checked_fixture(tcase, daemon_setup, daemon_teardown);
    tcase_add_checked_fixture(tcase, shell_setup, shell_teardown);
    tcase_add_test(tcase, the_readmes_commands_work);
    tcase_add_test(tcase, the_readmes_way_to_build_gives_a_program_that_runs);
    tcase_add_test(tcase, the_manuals_commands_work);
    tcase_add_test(tcase, every_command_is_explained);
    tcase_add_test(tcase, every_option_is_in_the_help);
    tcase_add_test(tcase, bash_completes_commands_options_and_names);
    Suite *suite = suite_create("cli/documents");
    suite_add_tcase(suite, tcase);
    return suite;
}
