#include "rows/totals.h"

#include "rows/cell.h"

static bool is_label(Span field) {
    static const char *const LABELS[] = {"total", "totals", "subtotal", "grand total",
                                         "sum",   "summe",  "gesamt",   NULL};
    field.size -= field.data[field.size - 1] == ':';
    for (const char *const *label = LABELS; *label; label++)
        if (text_is_like(field, *label))
            return true;
    return false;
}

bool record_may_be_totals(const Record *record) {
    bool has_label = false, has_number = false;
    for (size_t i = 0; i < record->count; i++) {
        Span field = span_trim(record->fields[i]);
        if (field.size == 0)
            continue;
        if (!(has_label ? cell_is_numeric(field) : is_label(field)))
            return false;
        has_number = has_label;
        has_label = true;
    }
    return has_number;
}
