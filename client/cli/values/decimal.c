// A double has 29 bits more than a float. A product that is a few of the double's last places off
// therefore rounds to the right float, unless it lies that near to halfway between two.
#include "values/decimal.h"

#include <endian.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    EXTRA_BITS = DBL_MANT_DIG - FLT_MANT_DIG,
    MARGIN = 16,        // last places; scale() and dropped digits cost at most 5
    EXACT_POWER = 22,   // the largest power of ten that a double holds
    LARGEST_POWER = 66, // that scale() takes
};

static const uint64_t DIGITS_LIMIT = 1000000000000000000; // another digit would not fit

static inline double scale(double value, int power) {
    static const double TENS[EXACT_POWER + 1] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                                 1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                                 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    for (; power > EXACT_POWER; power -= EXACT_POWER)
        value *= TENS[EXACT_POWER];
    for (; power < -EXACT_POWER; power += EXACT_POWER)
        value /= TENS[EXACT_POWER];
    return power < 0 ? value / TENS[-power] : value * TENS[power];
}

static inline bool round_to_float(uint64_t digits, long power, float *ret) {
    if (labs(power) > LARGEST_POWER)
        return false;
    double value = scale((double)digits, (int)power);
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    int64_t past_halfway = (int64_t)(bits & ((1U << EXTRA_BITS) - 1)) - (1 << (EXTRA_BITS - 1));
    if (digits != 0 && (value < FLT_MIN || value > FLT_MAX || llabs(past_halfway) < MARGIN))
        return false;
    *ret = (float)value;
    return true;
}

typedef struct Scanner {
    const char *next, *end;
} Scanner;

// Whether it is a minus. Signs come at random, so this does not branch on one.
static inline bool scan_sign(Scanner *scanner) {
    if (scanner->next == scanner->end)
        return false;
    bool minus = *scanner->next == '-';
    scanner->next += minus | (*scanner->next == '+');
    return minus;
}

// Adds up neighbouring digits, then neighbouring pairs, then fours, all within one word.
static inline bool scan_eight_digits(Scanner *scanner, uint64_t *digits) {
    const uint64_t each = 0x0101010101010101;
    uint64_t word;
    if (scanner->end - scanner->next < 8 || *digits >= DIGITS_LIMIT / 10000000)
        return false;
    memcpy(&word, scanner->next, sizeof word);
    word = le64toh(word) ^ '0' * each;
    if ((word | (word + (0x80 - 10) * each)) & 0x80 * each)
        return false;
    word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ff;
    word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffff;
    *digits = *digits * 100000000 + (uint32_t)(word * 10000 + (word >> 32));
    scanner->next += 8;
    return true;
}

// Appends to `*digits` while there is room. Returns how many there were, and counts those left out.
static inline long scan_digits(Scanner *scanner, uint64_t *digits, long *dropped) {
    const char *start = scanner->next;
    for (; scanner->next < scanner->end; scanner->next++) {
        unsigned digit = (unsigned)(*scanner->next - '0');
        if (digit > 9)
            break;
        if (*digits < DIGITS_LIMIT)
            *digits = *digits * 10 + digit;
        else
            ++*dropped;
    }
    return scanner->next - start;
}

static bool scan_exponent(Scanner *scanner, long *power) {
    if (*scanner->next != 'e' && *scanner->next != 'E')
        return false;
    scanner->next++;
    bool negative = scan_sign(scanner);
    uint64_t exponent = 0;
    long count = scan_digits(scanner, &exponent, &(long){0});
    if (count == 0 || count > 3 || scanner->next != scanner->end)
        return false;
    *power += negative ? -(long)exponent : (long)exponent;
    return true;
}

bool decimal_to_float(Span text, char mark, float *ret) {
    Scanner scanner = {text.data, text.data + text.size};
    bool negative = scan_sign(&scanner);
    uint64_t digits = 0;
    long power = 0;
    long count = scan_digits(&scanner, &digits, &power);
    if (mark && scanner.next < scanner.end && *scanner.next == mark) {
        scanner.next++;
        long fraction = 0;
        while (scan_eight_digits(&scanner, &digits))
            fraction += 8;
        fraction += scan_digits(&scanner, &digits, &power);
        power -= fraction;
        count += fraction;
    }
    float magnitude;
    if (count == 0 || (scanner.next < scanner.end && !scan_exponent(&scanner, &power)) ||
        !round_to_float(digits, power, &magnitude))
        return false;
    *ret = magnitude * (float)(1 - 2 * negative);
    return true;
}

// `digits` has exactly `precision` of them, and the first stands for 10 to the `exponent`.
static void write_general(char *out, uint64_t digits, int precision, int exponent) {
    char figures[FLT_DECIMAL_DIG] = {0};
    for (int i = precision; i-- > 0; digits /= 10)
        figures[i] = (char)('0' + digits % 10);
    bool scientific = exponent < -4 || exponent >= precision;
    int whole = scientific ? 1 : exponent + 1;
    while (precision > whole && figures[precision - 1] == '0')
        precision--;
    if (whole <= 0)
        *out++ = '0';
    for (int i = whole < 0 ? whole : 0; i < precision; i++) {
        if (i == whole)
            *out++ = '.';
        *out++ = (char)(i < 0 ? '0' : figures[i]);
    }
    if (scientific) {
        *out++ = 'e';
        *out++ = exponent < 0 ? '-' : '+';
        *out++ = (char)('0' + abs(exponent) / 10);
        *out++ = (char)('0' + abs(exponent) % 10);
    }
    *out = '\0';
}

bool decimal_from_float(float value, char text[DECIMAL_TEXT_SIZE]) {
    *text = '-';
    text += signbit(value) != 0;
    if (value == 0)
        memcpy(text, "0", sizeof "0");
    if (!isnormal(value))
        return value == 0;
    double magnitude = fabsf(value);
    int exponent = (int)floor(ilogbf(value) * (M_LN2 / M_LN10));
    exponent += magnitude >= scale(1, exponent + 1);
    for (int precision = FLT_DIG; precision <= FLT_DECIMAL_DIG; precision++) {
        int power = exponent + 1 - precision;
        long long digits = llrint(scale(magnitude, -power));
        float read;
        if ((double)digits >= scale(1, precision) || (double)digits < scale(1, precision - 1) ||
            !round_to_float((uint64_t)digits, power, &read))
            return false;
        if (read == magnitude) {
            write_general(text, (uint64_t)digits, precision, exponent);
            return true;
        }
    }
    return false;
}
