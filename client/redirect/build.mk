# It is loaded into any program, so it is never built with a sanitizer.
$(BUILD)/lib/tfd/redirect.so: client/redirect/redirect.c
	@mkdir -p $(@D)
	$(call say,CC) $(CC) $(BASE_CFLAGS) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -fPIC -shared $< -o $@

all: $(BUILD)/lib/tfd/redirect.so
