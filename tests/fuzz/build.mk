# `make fuzz`, and the replay of its seeds in `make test`. docs/reliability.md describes them.

FUZZ_TARGETS := $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
TARGET ?= $(FUZZ_TARGETS)
FUZZ_SECONDS ?= 600
FUZZ_CC ?= clang-14
FUZZ := $(BUILD)/tests/fuzz
fuzz_objects = $(call objects,$(1:%=tests/fuzz/%.c))

# With FUZZING, libFuzzer drives each target; without, replay.c does.
ifdef FUZZING
KERNEL_CFLAGS := $(filter-out -fvect-cost-model=%,$(KERNEL_CFLAGS))
# oneDNN is linked with gcc's OpenMP, and a process can have only one.
SANITIZER_FLAGS += -fsanitize=fuzzer-no-link -fopenmp=libgomp -w
# clang 14 gives the clones of static functions names that clash.
SANITIZER_FLAGS += '-Dtarget_clones(...)='
# clang takes many minutes to unroll these with their checks.
$(call objects,$(wildcard daemon/ops/linalg/microkernels_*.c)): SANITIZER_FLAGS += -O0
FUZZ_LINK_FLAGS := -fsanitize=fuzzer -fopenmp=libgomp
else
FUZZ_DRIVER := $(call fuzz_objects,replay)
endif

FUZZ_INPUTS := $(BUILD)/gen/tests/fuzz/inputs.pb-c
$(FUZZ_INPUTS).c $(FUZZ_INPUTS).h &: tests/fuzz/inputs.proto $(wildcard proto/*.proto)
	@mkdir -p $(@D)
	$(call say,PROTOC) protoc --c_out=$(BUILD)/gen $<
generated: $(FUZZ_INPUTS).h

$(BUILD)/obj/tests/fuzz/%.o: PART_CFLAGS = $(TEST_CFLAGS) $(DAEMON_CFLAGS)
$(call fuzz_objects,fuzz_cli) tidy/tests/fuzz/fuzz_cli.c: PART_CFLAGS = -Itests $(CLI_CFLAGS)
tidy/tests/fuzz/%: PART_CFLAGS = $(TEST_CFLAGS) $(DAEMON_CFLAGS)
# Coverage of the mutator would only mislead the search, and slow it.
$(call fuzz_objects,mutator): SANITIZER_FLAGS :=

FUZZ_MUTATOR := $(call fuzz_objects,mutator) $(call objects,$(FUZZ_INPUTS).c)
define link_fuzz_target
	@mkdir -p $(@D)
	$(call say,LINK) $(LINK) $^ $(1) $(FUZZ_LINK_FLAGS) -o $@
endef

$(FUZZ)/fuzz_%: $(call fuzz_objects,fuzz_% trial directory) $(FUZZ_MUTATOR) $(FUZZ_DRIVER) \
                $(DAEMON_ARCHIVE)
	$(call link_fuzz_target,$(DAEMON_LIBS))

UNDIALED_LIBRARY = $(filter-out %/dial.o,$(LIBRARY_OBJECTS))

# This target stands in for the daemon, and for the code that acts on the paths in its events.
$(FUZZ)/fuzz_replies: $(call fuzz_objects,fuzz_replies) $(FUZZ_MUTATOR) $(FUZZ_DRIVER) \
                      $(call objects,$(PROTO_STEMS:%=%.pb-c.c)) \
                      $(filter-out %/file_events.o %/file_writes.o,$(UNDIALED_LIBRARY))
	$(call link_fuzz_target,-lprotobuf-c -lprotobuf-nanopb -lm)

$(BUILD)/obj/libcli.a: $(filter-out %/main.o,$(CLI_OBJECTS))
	@rm -f $@
	$(call say,AR) $(AR) rcsT $@ $^

$(FUZZ)/fuzz_cli: $(call fuzz_objects,fuzz_cli no_daemon) $(FUZZ_DRIVER) $(BUILD)/obj/libcli.a \
                  $(UNDIALED_LIBRARY)
	$(call link_fuzz_target,$(shell $(PKG_CONFIG) --libs $(CLI_PACKAGES)) -lcsv -lresolv \
	    -lprotobuf-nanopb -lm)

$(FUZZ)/test_findings: $(call fuzz_objects,test_findings trial directory) $(TEST_MAIN) \
                       $(call objects,$(FUZZ_INPUTS).c) $(DAEMON_ARCHIVE)
	$(call link_fuzz_target,$(DAEMON_LIBS) $(CHECK_LIBS))

$(FUZZ)/make_seeds: $(call fuzz_objects,make_seeds) $(RECORDING_OBJECT) $(DAEMON_ARCHIVE)
	$(call link_fuzz_target,$(DAEMON_LIBS) -lz)
$(FUZZ)/make_seeds: FUZZ_LINK_FLAGS := $(filter-out -fsanitize=fuzzer,$(FUZZ_LINK_FLAGS))

$(FUZZ)/seeds/made: tests/fuzz/make-seeds.sh $(FUZZ)/make_seeds $(shell find tests/fuzz/seeds \
                    tests/graphs tests/models tests/cli/models tests/conformance/recorded -type f)
	$(call say,GEN) $< $(FUZZ)/make_seeds $(@D) && touch $@

.PHONY: fuzz fuzz-replay
fuzz:
	$(MAKE) BUILD=$(BUILD)/fuzz FUZZING=1 CC=$(FUZZ_CC) SANITIZE=address,undefined \
	    CFLAGS='-O1 -gline-tables-only' $(TARGET:%=fuzz/%)

# What a run learns stays in corpus/, for the next. A finding is written to findings/.
fuzz/%: $(FUZZ)/fuzz_% $(FUZZ)/seeds/made
	@mkdir -p $(BUILD)/corpus/$* $(BUILD)/findings
	UBSAN_OPTIONS=print_stacktrace=1 $< -max_total_time=$(FUZZ_SECONDS) -timeout=10 -max_len=49152 \
	    -malloc_limit_mb=512 -artifact_prefix=$(BUILD)/findings/$*- \
	    $(BUILD)/corpus/$* $(FUZZ)/seeds/$*

fuzz-replay/%: $(FUZZ)/fuzz_% $(FUZZ)/seeds/made
	@$< $(FUZZ)/seeds/$*
fuzz-replay: $(FUZZ_TARGETS:%=fuzz-replay/%)

# As with unit tests, ThreadSanitizer would have no threads to watch.
ifneq ($(SANITIZE),thread)
test: fuzz-replay
endif
test-programs: $(FUZZ_TARGETS:%=$(FUZZ)/fuzz_%)
