#include "model/text_lexer.h"

#include <ctype.h>
#include <stdio.h>

#include "base/util.h"

Status *lexer_error(const Lexer *lexer, const char *position, const char *problem) {
    size_t line = 1, column = 1;
    for (const char *c = lexer->start; c < position; c++) {
        bool ends_line = *c == '\n' || (*c == '\r' && c + 1 < lexer->end && c[1] != '\n');
        line += ends_line;
        column = ends_line ? 1 : column + 1;
    }
    return status_new(CODE_DATA_LOSS, "line %zu, column %zu: %s%s", line, column, problem,
                      position == lexer->end ? ", but the text ends" : "");
}

// The next byte, or NUL at the end.
static unsigned char peek(const Lexer *lexer) {
    return lexer->next < lexer->end ? (unsigned char)*lexer->next : '\0';
}

static void skip_space(Lexer *lexer) {
    for (bool in_comment = false; lexer->next < lexer->end; lexer->next++) {
        unsigned char c = peek(lexer);
        in_comment = c == '#' || (in_comment && c != '\n' && c != '\r');
        if (!in_comment && !isspace(c))
            return;
    }
}

bool lexer_at_end(Lexer *lexer) {
    skip_space(lexer);
    return lexer->next == lexer->end;
}

bool lexer_at(Lexer *lexer, char symbol) {
    return !lexer_at_end(lexer) && *lexer->next == symbol;
}

bool lexer_at_string(Lexer *lexer) {
    return lexer_at(lexer, '"') || lexer_at(lexer, '\'');
}

bool lexer_take(Lexer *lexer, char symbol) {
    bool found = lexer_at(lexer, symbol);
    lexer->next += found;
    return found;
}

Status *lexer_expect(Lexer *lexer, char symbol) {
    if (lexer_take(lexer, symbol))
        return NULL;
    char problem[sizeof "expected '?'"];
    snprintf(problem, sizeof problem, "expected '%c'", symbol);
    return lexer_error(lexer, lexer->next, problem);
}

static bool continues_word(const Lexer *lexer, const char *word) {
    unsigned char c = peek(lexer);
    if (c != '+' && c != '-')
        return isalnum(c) || c == '_' || c == '.';
    // The sign of an exponent.
    return lexer->next > word && (isdigit((unsigned char)*word) || *word == '.') &&
           (lexer->next[-1] == 'e' || lexer->next[-1] == 'E');
}

Status *lexer_word(Lexer *lexer, Word *ret) {
    skip_space(lexer);
    const char *start = lexer->next;
    while (continues_word(lexer, start))
        lexer->next++;
    *ret = (Word){start, (size_t)(lexer->next - start)};
    return ret->size > 0 ? NULL : lexer_error(lexer, start, "expected a name or a number");
}

bool word_is(Word word, const char *text) {
    return strlen(text) == word.size && memcmp(word.data, text, word.size) == 0;
}

// Returns how many digits there were.
static int take_digits(Lexer *lexer, uint32_t base, int limit, uint32_t *ret) {
    int count = 0;
    for (*ret = 0; count < limit && isxdigit(peek(lexer)); count++, lexer->next++) {
        unsigned char c = peek(lexer);
        uint32_t digit = (uint32_t)(isdigit(c) ? c - '0' : tolower(c) - 'a' + 10);
        if (digit >= base)
            break;
        *ret = *ret * base + digit;
    }
    return count;
}

static void write_utf8(Writer *out, uint32_t code) {
    static const uint8_t leads[] = {0x00, 0xc0, 0xe0, 0xf0};
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    writer_byte(out, (uint8_t)(leads[more] | code >> 6 * more));
    while (more-- > 0)
        writer_byte(out, (uint8_t)(0x80 | (code >> 6 * more & 0x3f)));
}

static bool take_code_point(Lexer *lexer, int digits, Writer *out) {
    uint32_t code = 0, low = 0;
    if (take_digits(lexer, 16, digits, &code) != digits || code > 0x10ffff)
        return false;
    if (code >> 10 == 0xd800 >> 10 && lexer->end - lexer->next > 2 &&
        memcmp(lexer->next, "\\u", 2) == 0) {
        lexer->next += 2;
        if (take_digits(lexer, 16, 4, &low) != 4 || low >> 10 != 0xdc00 >> 10)
            return false;
        code = 0x10000 + ((code & 0x3ff) << 10 | (low & 0x3ff));
    }
    write_utf8(out, code);
    return true;
}

// Takes what follows a backslash.
static bool take_escape(Lexer *lexer, Writer *out) {
    static const char letters[] = "abfnrtv\\?'\"";
    static const char meanings[] = "\a\b\f\n\r\t\v\\?'\"";
    uint32_t byte = 0;
    if (take_digits(lexer, 8, 3, &byte) == 0) {
        unsigned char c = peek(lexer);
        if (c == '\0')
            return false;
        lexer->next++;
        if (c == 'u' || c == 'U')
            return take_code_point(lexer, c == 'u' ? 4 : 8, out);
        const char *letter = strchr(letters, c);
        if (letter)
            byte = (unsigned char)meanings[letter - letters];
        else if (tolower(c) != 'x' || take_digits(lexer, 16, 2, &byte) == 0)
            return false;
    }
    writer_byte(out, (uint8_t)byte);
    return true;
}

static Status *take_quoted(Lexer *lexer, Writer *out) {
    char quote = *lexer->next++;
    while (lexer->next < lexer->end && *lexer->next != '\n') {
        const char *c = lexer->next++;
        if (*c == quote)
            return NULL;
        if (*c != '\\')
            writer_byte(out, (uint8_t)*c);
        else if (!take_escape(lexer, out))
            return lexer_error(lexer, c, "invalid escape sequence");
    }
    return lexer_error(lexer, lexer->next, "expected a closing quote");
}

Status *lexer_string(Lexer *lexer, Writer *out) {
    if (!lexer_at_string(lexer))
        return lexer_error(lexer, lexer->next, "expected a quoted string");
    while (lexer_at_string(lexer))
        TRY(take_quoted(lexer, out));
    return NULL;
}
