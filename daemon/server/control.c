#include "server/control.h"

#include <string.h>

bool control_pack(ControlHeader header, Wire body, Frame *ret) {
    if (frame_reset(ret, sizeof header + body.size) < 0)
        return false;
    memcpy(ret->data, &header, sizeof header);
    if (body.size > 0)
        memcpy(ret->data + sizeof header, body.data, body.size);
    return true;
}

bool control_unpack(const Frame *frame, ControlHeader *ret_header, Wire *ret_body) {
    if (frame->size < sizeof *ret_header)
        return false;
    memcpy(ret_header, frame->data, sizeof *ret_header);
    *ret_body = (Wire){frame->data + sizeof *ret_header, frame->size - sizeof *ret_header};
    return true;
}
