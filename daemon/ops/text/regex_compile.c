// From a pattern straight to instructions, by recursive descent.
#include <ctype.h>
#include <unicode/ustring.h>

#include "base/util.h"
#include "ops/text/regex_class.h"
#include "ops/text/regex_program.h"

enum {
    MAX_INSTRUCTIONS = 1 << 19,
    MAX_SETS = 1 << 14,
    MAX_NESTING = 250,
    MAX_REPEAT = 1000, // also as the product of nested counts
    UNBOUNDED = -1,
    NO_ATOM = -1,
};

// In the order of FLAG_LETTERS.
enum {
    IGNORE_CASE = 1 << 0,
    MULTI_LINE = 1 << 1,
    DOT_TAKES_NEWLINE = 1 << 2,
    SWAP_GREED = 1 << 3,
};
static const char FLAG_LETTERS[4] = "imsU";

typedef struct Compiler {
    Pattern pattern;
    Regex *regex;
    size_t code_capacity;
    size_t set_capacity;
    unsigned flags;
    int depth;
} Compiler;

// What a repetition would apply to: the code from `start` on.
typedef struct Atom {
    int start;
    int repeats; // the greatest product of counts within it
} Atom;

void regex_free(Regex *regex) {
    if (!regex)
        return;
    for (int i = 0; i < regex->set_count; i++)
        uset_close(regex->sets[i]);
    free((void *)regex->sets);
    free(regex->code);
    free(regex);
}

int regex_group_count(const Regex *regex) {
    return regex->group_count;
}

static Status *insert_code(Compiler *compiler, int at, const Instruction *code, int length) {
    Regex *regex = compiler->regex;
    if (regex->length + length > MAX_INSTRUCTIONS)
        return status_invalid("it is too large");
    if (!array_reserve(&regex->code, &compiler->code_capacity, regex->length + length + 1,
                       sizeof *code))
        return status_no_memory();
    memmove(regex->code + at + length, regex->code + at, (regex->length - at) * sizeof *code);
    memcpy(regex->code + at, code, length * sizeof *code);
    regex->length += length;
    return NULL;
}

static Status *append_code(Compiler *compiler, const Instruction *code, int length) {
    return insert_code(compiler, compiler->regex->length, code, length);
}

static Status *emit(Compiler *compiler, Opcode opcode, int32_t a) {
    return append_code(compiler, &(Instruction){opcode, a}, 1);
}

// The set is empty, and the regex's own.
static Status *emit_set(Compiler *compiler, USet **ret) {
    Regex *regex = compiler->regex;
    if (regex->set_count == MAX_SETS)
        return status_invalid("it has too many classes");
    if (!array_reserve((void *)&regex->sets, &compiler->set_capacity, regex->set_count + 1,
                       sizeof(USet *)))
        return status_no_memory();
    *ret = regex->sets[regex->set_count] = uset_openEmpty();
    return *ret ? emit(compiler, RE_SET, regex->set_count++) : status_no_memory();
}

static Status *emit_literal(Compiler *compiler, UChar32 c) {
    if (!(compiler->flags & IGNORE_CASE) || !u_hasBinaryProperty(c, UCHAR_CASE_SENSITIVE))
        return emit(compiler, RE_LITERAL, c);
    USet *set = NULL;
    TRY(emit_set(compiler, &set));
    uset_add(set, c);
    set_add_other_cases(set);
    return NULL;
}

typedef struct Repeat {
    int least;
    int most;
    bool is_lazy;
} Repeat;

static bool take_count(Pattern *pattern, int *ret) {
    const char *first = pattern->next;
    for (*ret = 0; pattern->next < pattern->end && isdigit((uint8_t)*pattern->next);) {
        if (*ret >= 100000000 || (*ret == 0 && pattern->next > first))
            return false;
        *ret = *ret * 10 + *pattern->next++ - '0';
    }
    return pattern->next > first;
}

// Braces that hold anything but counts are ordinary characters.
static bool take_counts(Pattern *pattern, Repeat *ret) {
    Pattern ahead = *pattern;
    if (!pattern_take(&ahead, "{") || !take_count(&ahead, &ret->least))
        return false;
    ret->most = pattern_at(&ahead, ",") ? UNBOUNDED : ret->least;
    if (pattern_take(&ahead, ",") && !pattern_at(&ahead, "}") && !take_count(&ahead, &ret->most))
        return false;
    if (!pattern_take(&ahead, "}"))
        return false;
    *pattern = ahead;
    return true;
}

static bool take_repeat(Compiler *compiler, Repeat *ret) {
    Pattern *pattern = &compiler->pattern;
    if (pattern_take(pattern, "*"))
        *ret = (Repeat){0, UNBOUNDED};
    else if (pattern_take(pattern, "+"))
        *ret = (Repeat){1, UNBOUNDED};
    else if (pattern_take(pattern, "?"))
        *ret = (Repeat){0, 1};
    else if (!take_counts(pattern, ret))
        return false;
    ret->is_lazy = pattern_take(pattern, "?") != !!(compiler->flags & SWAP_GREED);
    return true;
}

static Status *emit_choice(Compiler *compiler, const Repeat *repeat, int again, int onward) {
    Instruction split = {RE_SPLIT, repeat->is_lazy ? onward : again,
                         repeat->is_lazy ? again : onward};
    return append_code(compiler, &split, 1);
}

// Whether some way through the code consumes nothing. Going backward reaches nothing new.
static Status *can_be_empty(const Instruction *code, int length, bool *ret) {
    AUTO_FREE bool *reached = calloc(length + 1, sizeof *reached);
    if (!reached)
        return status_no_memory();
    reached[0] = true;
    for (int pc = 0; pc < length; pc++) {
        Opcode opcode = code[pc].opcode;
        if (!reached[pc] || opcode == RE_LITERAL || opcode == RE_SET)
            continue;
        reached[pc + (opcode == RE_SPLIT || opcode == RE_JUMP ? code[pc].a : 1)] = true;
        if (opcode == RE_SPLIT)
            reached[pc + code[pc].b] = true;
    }
    *ret = reached[length];
    return NULL;
}

// x* is a loop around one choice, or (x+)? if x can be empty. Inside another loop the two prefer
// different matches, since no instruction is visited twice at one place, and this is RE2's rule.
static Status *emit_star(Compiler *compiler, const Repeat *repeat, const Instruction *body,
                         int length) {
    bool is_nullable = false;
    TRY(can_be_empty(body, length, &is_nullable));
    TRY(emit_choice(compiler, repeat, 1, length + 2));
    TRY(append_code(compiler, body, length));
    return is_nullable ? emit_choice(compiler, repeat, -length, 1)
                       : emit(compiler, RE_JUMP, -length - 1);
}

// x{2,4} becomes xx(x(x)?)?, and x{2,} becomes xx+.
static Status *emit_copies(Compiler *compiler, const Repeat *repeat, const Instruction *body,
                           int length) {
    for (int i = 0; i < repeat->least; i++)
        TRY(append_code(compiler, body, length));
    if (repeat->most != UNBOUNDED) {
        for (int left = repeat->most - repeat->least; left > 0; left--) {
            TRY(emit_choice(compiler, repeat, 1, left * (length + 1)));
            TRY(append_code(compiler, body, length));
        }
        return NULL;
    }
    return repeat->least == 0 ? emit_star(compiler, repeat, body, length)
                              : emit_choice(compiler, repeat, -length, 1);
}

static Status *compile_repeat(Compiler *compiler, const Repeat *repeat, Atom *atom) {
    Regex *regex = compiler->regex;
    if (atom->start == NO_ATOM || take_repeat(compiler, &(Repeat){0}))
        return status_invalid("a repetition has nothing to repeat");
    int64_t repeats = atom->repeats * max64(1, max64(repeat->least, repeat->most));
    if (repeats > MAX_REPEAT || (repeat->most != UNBOUNDED && repeat->most < repeat->least))
        return status_invalid("the counts of a repetition are reversed, or exceed %d", MAX_REPEAT);
    atom->repeats = (int)repeats;
    int length = regex->length - atom->start;
    AUTO_FREE Instruction *body = calloc(length + 1, sizeof *body);
    if (!body)
        return status_no_memory();
    memcpy(body, regex->code + atom->start, length * sizeof *body);
    regex->length = atom->start;
    return emit_copies(compiler, repeat, body, length);
}

static Status *compile_alternatives(Compiler *compiler, int *repeats);

static Status *read_flags(Compiler *compiler) {
    Pattern *pattern = &compiler->pattern;
    bool clears = false;
    while (!pattern_at(pattern, ":") && !pattern_at(pattern, ")")) {
        clears = clears || pattern_take(pattern, "-");
        const char *letter = pattern->next < pattern->end
                                 ? memchr(FLAG_LETTERS, *pattern->next++, sizeof FLAG_LETTERS)
                                 : NULL;
        if (!letter)
            return status_invalid("\"(?\" must begin flags or a named group");
        unsigned flag = 1U << (letter - FLAG_LETTERS);
        compiler->flags = clears ? compiler->flags & ~flag : compiler->flags | flag;
    }
    return NULL;
}

static Status *skip_group_name(Pattern *pattern) {
    const char *first = pattern->next;
    while (pattern->next < pattern->end &&
           (is_word_character(*pattern->next) || *pattern->next & 0x80))
        pattern->next++;
    bool is_valid = pattern->next > first && pattern_take(pattern, ">");
    return is_valid ? NULL : status_invalid("the name of a group is not valid");
}

// After the opening parenthesis. Flags on their own are no atom, and last to the enclosing end.
static Status *compile_group(Compiler *compiler, Atom *atom) {
    Pattern *pattern = &compiler->pattern;
    unsigned outer_flags = compiler->flags;
    bool captures = true;
    if (pattern_take(pattern, "?P<")) {
        TRY(skip_group_name(pattern));
    } else if (pattern_take(pattern, "?")) {
        TRY(read_flags(compiler));
        if (*pattern->next++ == ')')
            return NULL;
        captures = false;
    }
    if (++compiler->depth > MAX_NESTING)
        return status_invalid("its groups nest more than %d deep", MAX_NESTING);
    *atom = (Atom){compiler->regex->length, 1};
    int group = captures ? compiler->regex->group_count++ : 0;
    if (captures)
        TRY(emit(compiler, RE_SAVE, 2 * group));
    TRY(compile_alternatives(compiler, &atom->repeats));
    if (!pattern_take(pattern, ")"))
        return status_invalid("a ')' is missing");
    compiler->depth--;
    compiler->flags = outer_flags;
    return captures ? emit(compiler, RE_SAVE, 2 * group + 1) : NULL;
}

static Status *compile_quotation(Compiler *compiler, Atom *atom) {
    Pattern *pattern = &compiler->pattern;
    while (pattern->next < pattern->end && !pattern_take(pattern, "\\E")) {
        *atom = (Atom){compiler->regex->length, 1};
        TRY(emit_literal(compiler, pattern_take_character(pattern)));
    }
    return NULL;
}

static bool take_anchor(Compiler *compiler, Anchor *ret) {
    static const char *const spellings[] = {
        [TEXT_START] = "\\A", [TEXT_END] = "\\z",      [LINE_START] = "^",
        [LINE_END] = "$",     [WORD_BOUNDARY] = "\\b", [NO_WORD_BOUNDARY] = "\\B",
    };
    for (Anchor anchor = 0; anchor < COUNT_OF(spellings); anchor++) {
        if (!pattern_take(&compiler->pattern, spellings[anchor]))
            continue;
        *ret = anchor;
        if ((anchor == LINE_START || anchor == LINE_END) && !(compiler->flags & MULTI_LINE))
            *ret = anchor == LINE_START ? TEXT_START : TEXT_END;
        return true;
    }
    return false;
}

static Status *compile_atom(Compiler *compiler, Atom *atom) {
    Pattern *pattern = &compiler->pattern;
    if (pattern_take(pattern, "("))
        return compile_group(compiler, atom);
    if (pattern_take(pattern, "\\Q"))
        return compile_quotation(compiler, atom);
    if (pattern_at(pattern, "\\C"))
        return status_unimplemented("\\C, for any one byte, is not supported");
    *atom = (Atom){compiler->regex->length, 1};
    Anchor anchor = 0;
    if (take_anchor(compiler, &anchor))
        return emit(compiler, RE_ASSERT, (int32_t)anchor);
    if (!pattern_at(pattern, ".") && !pattern_at_class(pattern)) {
        UChar32 c = 0;
        TRY(pattern_read_literal(pattern, &c));
        return emit_literal(compiler, c);
    }
    USet *set = NULL;
    TRY(emit_set(compiler, &set));
    if (!pattern_take(pattern, "."))
        return pattern_read_class(pattern, compiler->flags & IGNORE_CASE, set);
    if (!(compiler->flags & DOT_TAKES_NEWLINE))
        uset_add(set, '\n');
    uset_complement(set);
    return NULL;
}

static Status *compile_sequence(Compiler *compiler, int *repeats) {
    const Pattern *pattern = &compiler->pattern;
    Atom atom = {NO_ATOM};
    while (pattern->next < pattern->end && !pattern_at(pattern, "|") && !pattern_at(pattern, ")")) {
        Repeat repeat;
        TRY(take_repeat(compiler, &repeat) ? compile_repeat(compiler, &repeat, &atom)
                                           : compile_atom(compiler, &atom));
        *repeats = (int)max64(*repeats, atom.repeats);
    }
    return NULL;
}

static Status *compile_alternatives(Compiler *compiler, int *repeats) {
    Regex *regex = compiler->regex;
    int last_exit = -1; // until the end is known, each exit holds the place of the one before
    for (;;) {
        int start = regex->length;
        TRY(compile_sequence(compiler, repeats));
        if (!pattern_take(&compiler->pattern, "|"))
            break;
        TRY(insert_code(compiler, start, &(Instruction){RE_SPLIT, 1, regex->length - start + 2},
                        1));
        TRY(emit(compiler, RE_JUMP, last_exit));
        last_exit = regex->length - 1;
    }
    while (last_exit >= 0) {
        int earlier = regex->code[last_exit].a;
        regex->code[last_exit].a = regex->length - last_exit;
        last_exit = earlier;
    }
    return NULL;
}

static Status *compile(const TString *text, Regex *regex) {
    if (text->size > 4 * (size_t)MAX_INSTRUCTIONS)
        return status_invalid("it is too large");
    const char *source = text->size ? text->data : "";
    UErrorCode error = U_ZERO_ERROR;
    u_strFromUTF8(NULL, 0, NULL, source, (int32_t)text->size, &error);
    if (error == U_INVALID_CHAR_FOUND)
        return status_invalid("it is not valid UTF-8");
    Compiler compiler = {{source, source + text->size}, regex};
    regex->group_count = 1;
    TRY(emit(&compiler, RE_SAVE, 0));
    TRY(compile_alternatives(&compiler, &(int){1}));
    if (pattern_at(&compiler.pattern, ")"))
        return status_invalid("a ')' closes nothing");
    TRY(emit(&compiler, RE_SAVE, 1));
    TRY(emit(&compiler, RE_MATCH, 0));
    for (int i = 0; i < regex->set_count; i++)
        uset_freeze(regex->sets[i]); // which makes it fast, and safe to share
    return regex_find_starts(regex);
}

Status *regex_compile(const TString *pattern, Regex **ret) {
    Regex *regex = calloc(1, sizeof *regex);
    Status *status = regex ? compile(pattern, regex) : status_no_memory();
    if (status)
        regex_free(regex);
    else
        *ret = regex;
    return status_prefix(status, "the pattern");
}
