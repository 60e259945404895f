# `make test-allocations`, and its quick part in `make test`. docs/reliability.md describes them.

ALLOCATIONS := $(BUILD)/tests/allocations
allocation_objects = $(call objects,$(1:%=tests/allocations/%.c))

ALLOCATORS := malloc calloc realloc reallocarray strdup strndup asprintf vasprintf open_memstream \
              realpath getcwd tsearch mmap memfd_create pthread_create \
              arena_alloc arena_copy arena_strndup arena_strdup arena_hold
# These have no wrapper, so code that begins to use one will not link until it has.
ALLOCATORS += aligned_alloc posix_memalign memalign valloc mremap fmemopen scandir
WRAP_ALLOCATORS := $(ALLOCATORS:%=-Wl,--wrap=%)

$(call allocation_objects,wrappers worker) tidy/tests/allocations/wrappers.c \
tidy/tests/allocations/worker.c: PART_CFLAGS = $(TEST_CFLAGS) -Idaemon

$(ALLOCATIONS)/bin/tfd: $(BUILD)/obj/daemon/main.o $(call allocation_objects,wrappers worker) \
                        $(DAEMON_ARCHIVE)
	@mkdir -p $(@D)
	$(call say,LINK) $(LINK) $(WRAP_ALLOCATORS) -Wl,--wrap=team_start $^ $(DAEMON_LIBS) -o $@

# The fixture again, to start that daemon.
$(ALLOCATIONS)/daemon.o: \
    private PART_CFLAGS = $(TEST_CFLAGS) -UBUILD_DIR -DBUILD_DIR='"$(ALLOCATIONS)"'
$(ALLOCATIONS)/daemon.o: tests/support/daemon.c $(BUILD)/obj/tests/support/daemon.o
	@mkdir -p $(@D)
	$(call say,CC) $(COMPILE) -c $< -o $@

# The library is wrapped by itself, so that the test's own allocations never fail.
$(ALLOCATIONS)/library.o: $(LIBRARY_OBJECTS) $(call allocation_objects,wrappers)
	@mkdir -p $(@D)
	$(call say,LINK) $(CC) -r -nostdlib $(WRAP_ALLOCATORS) $^ -lprotobuf-nanopb -o $@
	@$(OBJCOPY) --wildcard -G 'TF_*' -G 'TFE_*' -G 'TFD_*' -G ration $@

$(ALLOCATIONS)/test_allocations: \
    $(call allocation_objects,test_allocations sweep steps scenarios recorded) \
    $(call objects,tests/conformance/compare.c tests/conformance/recording.c) \
    $(ALLOCATIONS)/daemon.o $(ALLOCATIONS)/library.o $(TEST_MAIN) $(TEST_SUPPORT) \
    | $(ALLOCATIONS)/bin/tfd
	$(call say,LINK) $(LINK) $^ $(CHECK_LIBS) -lz -lm -o $@

.PHONY: test-allocations
test-allocations:
	SWEEP=full $(MAKE) BUILD=$(BUILD)/sanitized SANITIZE=address,undefined CFLAGS='-O1 -g1' \
	    run/allocations/test_allocations
