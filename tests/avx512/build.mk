# Runs tests on an emulated CPU that has AVX-512: see docs/testing.md.

AVX512_TESTS ?= unit/test_exponentials

.PHONY: test-avx512
test-avx512: $(AVX512_TESTS:%=$(BUILD)/tests/%) $(BUILD)/bin/tfd $(TEST_GRAPHS)
	@tests/avx512/emulate.sh $(BUILD) $(AVX512_TESTS)
