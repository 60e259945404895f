// The allowance for frames that are still coming. A daemon's is at least 2 GiB.
#include <endian.h>
#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include "proto/frame.h"
#include "support/suite.h"

enum {
    MIB = 1 << 20,
    SLICE = 1 << 14,
};

typedef struct Link {
    int ends[2];
    Frame frame;
} Link;

static Link begin_frame(uint32_t size) {
    Link link = {0};
    ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, link.ends), 0);
    size = htole32(size);
    ck_assert_int_eq(write(link.ends[0], &size, sizeof size), sizeof size);
    return link;
}

// Returns what receiving the last of those bytes gave.
static int pass_on(Link *link, int size) {
    static const char zeros[SLICE];
    int error = -EAGAIN;
    for (int sent = 0; sent < size; sent += SLICE) {
        ck_assert_int_eq(error, -EAGAIN);
        ck_assert_int_eq(write(link->ends[0], zeros, SLICE), SLICE);
        error = frame_receive(link->ends[1], MSG_DONTWAIT, &link->frame);
    }
    return error;
}

static void link_done(Link *link) {
    close(link->ends[0]);
    close(link->ends[1]);
    frame_done(&link->frame);
}

START_TEST(large_frames_share_it_and_give_it_back) {
    frame_set_allowance((size_t)5 * MIB);
    Link stalled = begin_frame(3 * MIB), refused = begin_frame(3 * MIB);
    Link small = begin_frame(MIB), abandoned = begin_frame(2 * MIB);
    ck_assert_int_eq(pass_on(&stalled, MIB), -EAGAIN);
    ck_assert_int_eq(pass_on(&refused, MIB), -ENOBUFS);
    ck_assert_int_eq(pass_on(&abandoned, MIB), -EAGAIN);
    ck_assert_int_eq(frame_allowance_used(), (size_t)5 * MIB);
    ck_assert_int_eq(pass_on(&small, MIB), 0);
    ck_assert_int_eq(pass_on(&stalled, 2 * MIB), 0);
    ck_assert_int_eq(frame_allowance_used(), (size_t)2 * MIB);
    link_done(&abandoned);
    ck_assert_int_eq(frame_allowance_used(), 0);
    link_done(&small);
    link_done(&refused);
    link_done(&stalled);
}
END_TEST

Suite *test_suite(void) {
    TCase *tcase = tcase_create("frame");
    tcase_add_test(tcase, large_frames_share_it_and_give_it_back);
    Suite *suite = suite_create("frame");
    suite_add_tcase(suite, tcase);
    return suite;
}
