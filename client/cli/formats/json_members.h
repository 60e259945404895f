// Finding the members of a JSON array or object, without reading their values.
#pragma once

#include "formats/json_parser.h"

typedef struct JsonMember {
    char *key; // NULL in an array
    Json value;
} JsonMember;

typedef struct JsonMembers {
    JsonMember *items;
    size_t count;
} JsonMembers;

// Adds what an array or an object holds to `ret`, which starts as zeros. It checks the syntax, but
// may leave the inside of a member's list to whoever reads that.
Error *json_split(Json json, JsonMembers *ret);
void json_members_done(JsonMembers *members);

// As far as json_split() can tell.
bool json_is_valid(Span text);
// Whether trimmed text is JSON Lines: one value, and more on later lines.
bool json_is_sequence(Span text);
