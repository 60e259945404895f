// The rows in which a spreadsheet adds up those above.
#pragma once

#include "formats/csv.h"

// Whether the split record has a word such as Total, and otherwise only numbers and empty fields.
bool record_may_be_totals(const Record *record);
