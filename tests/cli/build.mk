# A program that loads a sanitized library must itself be built that way.
$(BUILD)/obj/tests/cli/test_tools.o tidy/tests/cli/test_tools.c: \
    PART_CFLAGS = $(TEST_CFLAGS) -DSANITIZER_FLAGS='"$(SANITIZER_FLAGS)"'
