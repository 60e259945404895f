# This one passes 64-byte vectors between its own static functions.
$(BUILD)/obj/tests/unit/test_exponentials.o tidy/tests/unit/test_exponentials.c: \
    PART_CFLAGS = $(TEST_CFLAGS) $(DAEMON_CFLAGS) -Wno-psabi
