# tfd. Everything but main.c goes into an archive, which the unit tests link too.

DAEMON_PACKAGES := libuv libisal libprotobuf-c libseccomp libsystemd libxxhash snappy
# A family of ops that needs a library names it in a build.mk of its own.
include $(wildcard daemon/ops/*/build.mk)
DAEMON_CFLAGS = -Idaemon -fopenmp $(if $(DNNL_PREFIX),-isystem $(DNNL_PREFIX)/include) \
                $(shell $(PKG_CONFIG) --cflags $(DAEMON_PACKAGES))
DAEMON_LIBS = -fopenmp \
              $(if $(DNNL_PREFIX),-L$(DNNL_PREFIX)/lib -Xlinker -rpath=$(abspath $(DNNL_PREFIX))/lib) \
              -ldnnl $(shell $(PKG_CONFIG) --libs $(DAEMON_PACKAGES)) $(OP_LIBS) -lm

# proto/build.mk adds the framing and the generated messages to DAEMON_OBJECTS.
DAEMON_OBJECTS += $(call objects,$(wildcard daemon/*/*.c daemon/*/*/*.c))
DAEMON_ARCHIVE := $(BUILD)/obj/libdaemon.a

tidy/daemon/%: PART_CFLAGS = $(DAEMON_CFLAGS)
$(BUILD)/obj/daemon/%.o: PART_CFLAGS = $(DAEMON_CFLAGS)
# Kernels need the vectoriser, and TensorFlow's integers wrap.
KERNEL_CFLAGS := -ftree-vectorize -fvect-cost-model=dynamic -fno-math-errno -fno-trapping-math -fwrapv
$(BUILD)/obj/daemon/ops/%.o: PART_CFLAGS = $(DAEMON_CFLAGS) $(KERNEL_CFLAGS)

$(BUILD)/obj/daemon/graph/signature_table.o: daemon/graph/signatures.txt
# Link-time optimisation loses what top-level assembly defines.
$(BUILD)/obj/daemon/graph/signature_table.o: PART_CFLAGS = $(DAEMON_CFLAGS) -fno-lto

# An op family is found by the name of its table, so that adding one touches no other file.
OP_SOURCES := $(sort $(wildcard daemon/ops/*.c daemon/ops/*/*.c))
$(BUILD)/gen/op_families.h: $(OP_SOURCES)
	@mkdir -p $(@D)
	$(call say,GEN) names=$$(sed -n 's/^const Op \([a-z0-9_]*_ops\)\[\].*/\1/p' $^); \
	{ printf 'extern const Op %s[];\n' $$names; \
	  echo 'static const Op *const families[] = {'; printf '    %s,\n' $$names; echo '};'; } > $@
generated: $(BUILD)/gen/op_families.h

$(DAEMON_ARCHIVE): $(DAEMON_OBJECTS)
	@rm -f $@
	$(call say,AR) $(AR) rcsT $@ $^

$(BUILD)/bin/tfd: $(BUILD)/obj/daemon/main.o $(DAEMON_ARCHIVE)
	@mkdir -p $(@D)
	$(call say,LINK) $(LINK) $^ $(DAEMON_LIBS) -o $@

all: $(BUILD)/bin/tfd
