# `make lint` checks, and `make format` rewrites. `make tidy/PATH.c` runs clang-tidy on one file.

SOURCE_DIRS := client daemon proto tests packaging
find_sources = $(sort $(shell find $(SOURCE_DIRS) -name '$(1)'))
C_SOURCES = $(call find_sources,*.c)
C_FILES = $(C_SOURCES) $(call find_sources,*.h) $(call find_sources,*.inc)
PYTHON_FILES = $(call find_sources,*.py)
SHELL_FILES = .ci/run $(call find_sources,*.sh) $(call find_sources,*.bash)
PYTHON_SETTINGS := tests/lint/pyproject.toml
RUFF_FLAGS = --config $(PYTHON_SETTINGS) --cache-dir $(BUILD)/ruff

tidy/%: % | generated
	$(call say,TIDY) clang-tidy --quiet $< -- $(BASE_CFLAGS) $(filter-out -fopenmp,$(PART_CFLAGS)) \
	    -fno-caret-diagnostics -Xclang -analyzer-config -Xclang mode=shallow

.PHONY: lint lint-format lint-tidy lint-warnings lint-scripts format
lint: lint-format lint-scripts lint-warnings lint-tidy

lint-format:
	@clang-format --dry-run --Werror $(C_FILES)

lint-tidy: $(C_SOURCES:%=tidy/%)

lint-warnings:
	$(MAKE) BUILD=$(or $(LINT_BUILD),$(BUILD)/lint) WERROR=1 all test-programs

lint-scripts:
	ruff check $(RUFF_FLAGS) $(SOURCE_DIRS)
	ruff format --check $(RUFF_FLAGS) $(SOURCE_DIRS)
	@mypy --config-file $(PYTHON_SETTINGS) --cache-dir $(BUILD)/mypy $(PYTHON_FILES)
	shellcheck $(SHELL_FILES)

format:
	@clang-format -i $(C_FILES)
	ruff format $(RUFF_FLAGS) $(SOURCE_DIRS)
