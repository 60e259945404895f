#include "server/uplink.h"

#include "server/thread.h"

enum {
    REPORTS_PER_SECOND = 100 // of one kind; a client can fail a request in microseconds
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Throttle throttles[INCIDENT_COUNT];

static bool send_whole(const void *message, size_t size) {
    LOCKED(&lock);
    return frame_send(CONTROL_DESCRIPTOR, message, size, -1) == 0;
}

bool uplink_send(ControlHeader header, Wire body) {
    struct {
        ControlHeader header;
        uint8_t body[LOG_TEXT_SIZE];
    } small = {header};
    if (body.size > sizeof small.body) {
        CLEANUP(frame_done) Frame frame = {0};
        return control_pack(header, body, &frame) && send_whole(frame.data, frame.size);
    }
    if (body.size > 0)
        memcpy(small.body, body.data, body.size);
    return send_whole(&small, sizeof header + body.size);
}

static bool may_report(Incident incident, const char *text, char ret[static LOG_TEXT_SIZE]) {
    LOCKED(&lock);
    return throttle_pass(&throttles[incident], REPORTS_PER_SECOND, text, ret);
}

void uplink_report(Incident incident, const char *text) {
    char line[LOG_TEXT_SIZE];
    if (may_report(incident, text, line) &&
        !uplink_send((ControlHeader){CONTROL_INCIDENT, .number = incident},
                     (Wire){(const uint8_t *)line, strlen(line)}))
        log_write(incident, NO_USER, line);
}
