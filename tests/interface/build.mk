# `make test` fails if anything in promised.txt has gone or changed, or if something new is not
# there yet. `make interface-record` adds what is new, and never removes a line.

INTERFACE := $(BUILD)/tests/interface
PROMISED := tests/interface/promised.txt
PUBLIC_HEADERS = $(sort $(shell find client/include -name '*.h'))
READ_HEADERS = gcc -Iclient/include $(PUBLIC_HEADERS:%=-include %) -x c /dev/null

$(INTERFACE)/current.txt: tests/interface/describe.py $(PUBLIC_HEADERS) $(BUILD)/bin/tfd \
                          $(BUILD)/bin/tfctl $(BUILD)/lib/tfd/libtensorflow.so \
                          $(wildcard proto/*.proto proto/*.h)
	@mkdir -p $(@D)
	@$(READ_HEADERS) -fsyntax-only -aux-info $(@D)/prototypes.txt
	@$(READ_HEADERS) -g -fno-eliminate-unused-debug-types -I. \
	    -include proto/lane.h -include proto/sizes.h -c -o $(@D)/types.o
	@protoc --descriptor_set_out=$(@D)/protocol.pb proto/tfd.proto proto/check.proto
	$(call say,GEN) /usr/bin/python3 -B $< $(BUILD) > $@

.PHONY: interface-check interface-record
ifndef SANITIZE
test: interface-check
endif
interface-check: $(INTERFACE)/current.txt
	@! grep -vxFf $< $(PROMISED) || { echo 'Those were promised, and have gone or changed'; exit 1; }
	@! grep -vxFf $(PROMISED) $< || { echo 'Those are new. Run: make interface-record'; exit 1; }

interface-record: $(INTERFACE)/current.txt
	@LC_ALL=C sort -u -o $(PROMISED) $(PROMISED) $<
