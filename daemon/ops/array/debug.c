// Assertions, and the printing ops, which print nothing: the daemon's output is not the client's.
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/util.h"
#include "ops/array/operands.h"
#include "ops/array/real.h"
#include "ops/text/number.h"

enum {
    // Whatever `summarize` asks for, a message shows no more of one tensor or of one string.
    MAX_SHOWN_ELEMENTS = 1024,
    MAX_SHOWN_BYTES = 4096,
};

static void print_string(FILE *stream, const TString *string) {
    static const char special[] = "\n\r\t\"'\\", letters[] = "nrt\"'\\";
    for (size_t i = 0; i < string->size && i < MAX_SHOWN_BYTES; i++) {
        unsigned char byte = (unsigned char)string->data[i];
        const char *found = byte ? strchr(special, byte) : NULL;
        if (found)
            fprintf(stream, "\\%c", letters[found - special]);
        else if (!isprint(byte))
            fprintf(stream, "\\%03o", byte);
        else
            fputc(byte, stream);
    }
    if (string->size > MAX_SHOWN_BYTES)
        fputs("...", stream);
}

static void print_element(FILE *stream, const Tensor *tensor, int64_t i) {
    switch (dtype_class(tensor->dtype)) {
    case CLASS_STRING:
        print_string(stream, tensor_at(tensor, i));
        break;
    case CLASS_FLOAT:
        fputs(real_text(tensor_real(tensor, i), tensor->dtype).text, stream);
        break;
    case CLASS_SIGNED:
        fprintf(stream, "%" PRId64, tensor_int(tensor, i));
        break;
    case CLASS_BOOL:
    case CLASS_UNSIGNED:
        fprintf(stream, "%" PRIu64, (uint64_t)tensor_int(tensor, i));
        break;
    default:
        fputc('?', stream);
    }
}

// Prints the elements from `*next` on that belong to one slice of the axes from `axis` on.
static void print_slice(FILE *stream, const Tensor *tensor, int axis, int64_t *next, int64_t end) {
    bool is_last = axis >= tensor->shape.rank - 1;
    int64_t length = tensor->shape.rank ? tensor->shape.dims[axis] : 1, i = 0;
    for (; i < length && *next < end; i++) {
        if (is_last) {
            fputs(i ? " " : "", stream);
            print_element(stream, tensor, (*next)++);
        } else {
            fputc('[', stream);
            print_slice(stream, tensor, axis + 1, next, end);
            fputc(']', stream);
        }
    }
    if (is_last && axis > 0 && i < length)
        fputs("...", stream);
}

static Status *assertion_failed(const Call *call) {
    int64_t wanted = attr_int(call->attrs, "summarize");
    int64_t limit = wanted < 0 ? MAX_SHOWN_ELEMENTS : min64(wanted, MAX_SHOWN_ELEMENTS);
    AUTO_FREE char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    if (!stream)
        return status_no_memory();
    for (int i = 1; i < call->in_count; i++) {
        int64_t count = tensor_count(call->in[i]);
        fputs(" [", stream);
        print_slice(stream, call->in[i], 0, &(int64_t){0}, min64(count, limit));
        fputs(count > limit ? "...]" : "]", stream);
    }
    if (fclose(stream) != 0 || !text)
        return status_no_memory();
    return status_invalid("assertion failed:%s", text);
}

static Status *infer_assert(Inference *inference) {
    return at_graph_time(inference) ? NULL : expect_rank(inference, 0, 0, "the condition");
}

static Status *run_assert(Call *call) {
    return tensor_int(call->in[0], 0) ? NULL : assertion_failed(call);
}

static Status *infer_print_v2(Inference *inference) {
    return expect_rank(inference, 0, 0, "the text");
}

static Status *run_nothing(Call *call) {
    (void)call;
    return NULL;
}

const Op debug_ops[] = {
    {"Assert", infer_assert, run_assert, OP_CHECKS | OP_PLAIN_READS},
    {"Print", infer_unchanged, NULL, OP_VIEW},
    {"PrintV2", infer_print_v2, run_nothing, OP_CHECKS},
    {0},
};
