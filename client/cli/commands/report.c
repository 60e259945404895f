#include "commands/report.h"

#include "base/memory.h"
#include "base/text.h"

typedef Tfd__Check__Finding Finding;

typedef struct Findings {
    Finding *const *items;
    size_t count;
} Findings;

static Findings loading_of(const Report *report) {
    return (Findings){report->loading, report->n_loading};
}

static Findings findings_of(const Tfd__Check__Subject *subject) {
    return (Findings){subject->findings, subject->n_findings};
}

static bool passes(Findings findings) {
    for (size_t i = 0; i < findings.count; i++)
        if (findings.items[i]->kind != TFD__CHECK__FINDING__KIND__UNDETERMINED)
            return false;
    return true;
}

bool report_passes(const Report *report) {
    for (size_t i = 0; i < report->n_subjects; i++)
        if (!passes(findings_of(report->subjects[i])))
            return false;
    return passes(loading_of(report));
}

static const char *kind_name(const Finding *finding) {
    switch (finding->kind) {
    case TFD__CHECK__FINDING__KIND__MISSING:
        return "missing";
    case TFD__CHECK__FINDING__KIND__UNSUPPORTED:
        return "unsupported";
    case TFD__CHECK__FINDING__KIND__UNDETERMINED:
        return "undetermined";
    default:
        return "error";
    }
}

static void print_finding(const Finding *finding) {
    AUTO_FREE char *line = NULL;
    if (*finding->op)
        line = format("%s%s%s at node '%s'", finding->op, *finding->types ? " with " : "",
                      finding->types, finding->node);
    if (finding->conditional)
        join(&line, ", ", "in a branch or loop");
    if (finding->kind == TFD__CHECK__FINDING__KIND__UNDETERMINED)
        join(&line, ": ", "it refused made-up inputs");
    if (*finding->message)
        join(&line, ": ", finding->message);
    AUTO_FREE char *safe = text_escape(line ? line : "");
    printf("  %-12s  %s\n", kind_name(finding), safe);
}

static void print_section(const char *heading, Findings findings) {
    AUTO_FREE char *safe = text_escape(heading);
    printf("%s: %s\n", safe,
           !passes(findings)    ? "cannot run"
           : findings.count > 0 ? "can run, as far as could be determined"
                                : "can run");
    for (size_t i = 0; i < findings.count; i++)
        print_finding(findings.items[i]);
}

void report_print(const Report *report, const char *noun) {
    print_section("Loading", loading_of(report));
    for (size_t i = 0; i < report->n_subjects; i++) {
        AUTO_FREE char *heading = format("%s %s", noun, report->subjects[i]->name);
        print_section(heading, findings_of(report->subjects[i]));
    }
}

static const char *json_bool(bool value) {
    return value ? "true" : "false";
}

static void print_member(const char *lead, const char *value) {
    fputs(lead, stdout);
    text_print_json(stdout, span_of(value));
}

// The last members of an object, and its end.
static void print_findings_json(Findings findings) {
    printf("\"ok\":%s,\"findings\":[", json_bool(passes(findings)));
    for (size_t i = 0; i < findings.count; i++) {
        const Finding *finding = findings.items[i];
        print_member(i ? ",{\"kind\":" : "{\"kind\":", kind_name(finding));
        print_member(",\"op\":", finding->op);
        print_member(",\"node\":", finding->node);
        print_member(",\"types\":", finding->types);
        print_member(",\"message\":", finding->message);
        printf(",\"conditional\":%s}", json_bool(finding->conditional));
    }
    fputs("]}", stdout);
}

void report_print_json(const Report *report) {
    printf("{\"ok\":%s,\"loading\":{", json_bool(report_passes(report)));
    print_findings_json(loading_of(report));
    fputs(",\"runs\":[", stdout);
    for (size_t i = 0; i < report->n_subjects; i++) {
        print_member(i ? ",{\"name\":" : "{\"name\":", report->subjects[i]->name);
        putchar(',');
        print_findings_json(findings_of(report->subjects[i]));
    }
    puts("]}");
}
