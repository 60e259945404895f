# Real bindings, unedited, on the drop-in: see README.md. Each is built once, against our headers,
# and $LD_LIBRARY_PATH picks the library that it runs on.

BINDINGS := go node rust
CLIENTS := $(abspath $(BUILD))/clients
CLIENT_HEADERS := $(abspath client/include)
CLIENT_LIBRARIES := $(abspath $(DROP_IN))
QUICK_MODEL := $(abspath tests/models/tf2)

# What goes before a program to run it on each library.
on_library = env LD_LIBRARY_PATH=$(1) TMPDIR=$(CLIENTS)/tmp TF_CPP_MIN_LOG_LEVEL=3
ON_tfd = $(abspath tests/support/with-daemon.sh $(BUILD)/bin/tfd) \
         $(call on_library,$(CLIENT_LIBRARIES))
ON_libtensorflow = $(call on_library,$(abspath $(REFERENCE))/lib)

# Each binding has $(CLIENTS)/NAME/ready and two commands, quick_NAME and suite_NAME, whose argument
# is one of those prefixes.

GO = cd $(CLIENTS)/go && GOPATH=$$PWD/_path GOCACHE=$$PWD/_cache GOFLAGS=-modcacherw \
     CGO_CFLAGS=-I$(CLIENT_HEADERS) CGO_LDFLAGS=-L$(CLIENT_LIBRARIES) go
quick_go = $(GO) run -buildvcs=false -exec '$(1)' . $(QUICK_MODEL)
suite_go = $(GO) test -v -count=1 -vet=off -exec '$(1)' \
           $(addprefix github.com/wamuir/graft/,tensorflow tensorflow/op tools/genop/internal)

$(CLIENTS)/go/ready: $(wildcard tests/clients/go/*)
	@mkdir -p $(@D) && cp $^ $(@D)
	$(call say,GO) $(GO) mod download
	@touch $@

# The package's install script would download libtensorflow and an addon. It looks for the addon
# under the newest version of Node's API that it knows.
TFJS_NODE := $(CLIENTS)/node/node_modules/@tensorflow/tfjs-node
NODE_HEADERS = $(shell node -p 'path.resolve(process.execPath, "../../include/node")')
quick_node = cd $(CLIENTS)/node && $(1) node quick.js $(QUICK_MODEL)
suite_node = cd $(CLIENTS)/node && $(1) node run_specs.js

$(CLIENTS)/node/package.json: tests/clients/node/package.json
	@mkdir -p $(@D) && cp $< $@
	$(call say,NPM) npm install --prefix $(@D) --cache $(@D)/cache --ignore-scripts --loglevel=error

$(CLIENTS)/node/ready: $(CLIENTS)/node/package.json $(wildcard tests/clients/node/*.js) \
                       $(shell find tests/clients/node/test_objects) | library
	@cp -R $(filter %.js %/test_objects,$^) $(@D) && mkdir -p $(TFJS_NODE)/lib/napi-v8
	$(call say,CXX) $(CXX) -shared -fPIC -DNAPI_VERSION=8 -I$(NODE_HEADERS) -I$(CLIENT_HEADERS) \
	    $(TFJS_NODE)/binding/*.cc -L$(CLIENT_LIBRARIES) -ltensorflow -ltensorflow_framework \
	    -o $(TFJS_NODE)/lib/napi-v8/tfjs_binding.node
	@touch $@

# Our program joins the crate's examples, so that the crate's lock file pins what it depends on.
# Naming the library to Cargo stands in for the build script that would download libtensorflow.
RUST_VERSION := 0.21.0
RUST_TARGET = target.$(shell rustc -vV | sed -n 's/^host: //p')
IN_CRATE = cd $(CLIENTS)/rust/crate && CARGO_HOME=$(CLIENTS)/rust/home CARGO_INCREMENTAL=0 \
           CARGO_PROFILE_DEV_DEBUG=0 RUSTFLAGS=--cap-lints=allow MAKEFLAGS=
cargo_options = --quiet --locked --features eager,ndarray,tensorflow_unstable \
                --config '$(RUST_TARGET).tensorflow.rustc-link-lib=["tensorflow"]' \
                --config '$(RUST_TARGET).tensorflow.rustc-link-search=["$(CLIENT_LIBRARIES)"]' \
                --config '$(RUST_TARGET).runner="$(1)"'
quick_rust = $(IN_CRATE) cargo run $(cargo_options) --example quick $(QUICK_MODEL)
suite_rust = $(IN_CRATE) $(abspath tests/clients/rust/suite.sh) '$(1)' $(cargo_options)

$(CLIENTS)/rust/crate/Cargo.lock:
	$(call say,CARGO) CARGO_HOME=$(CLIENTS)/rust/home \
	    cargo info --quiet tensorflow@$(RUST_VERSION) > /dev/null
	@rm -rf $(@D) && cp -R $(CLIENTS)/rust/home/registry/src/*/tensorflow-$(RUST_VERSION) $(@D)

$(CLIENTS)/rust/ready: tests/clients/rust/quick.rs $(CLIENTS)/rust/crate/Cargo.lock
	@cp $< $(@D)/crate/examples && touch $@

$(CLIENTS)/tmp:
	@mkdir -p $@

# Some tests are expected to fail, so the judge decides, and not the suite's exit status.
define run_suite
@($(call suite_$*,$(ON_$(1)))) > $(CLIENTS)/$*/$(1).log || true
@python3 tests/clients/judge.py $* $(1) $(CLIENTS)/$*/$(1).log
endef

test-clients/%: $(CLIENTS)/%/ready all | $(CLIENTS)/tmp
	$(call run_suite,tfd)
test-clients-reference/%: $(CLIENTS)/%/ready library | $(CLIENTS)/tmp need-reference
	$(call run_suite,libtensorflow)
test-clients-quick/%: $(CLIENTS)/%/ready all | $(CLIENTS)/tmp
	@$(call quick_$*,$(ON_tfd))

.PHONY: test-clients test-clients-reference test-clients-quick
test-clients: $(BINDINGS:%=test-clients/%)
test-clients-reference: $(BINDINGS:%=test-clients-reference/%)
test-clients-quick: $(BINDINGS:%=test-clients-quick/%)
