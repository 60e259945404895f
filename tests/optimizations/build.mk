# Tests that the planner's passes do no harm. docs/passes.md describes them.

$(BUILD)/tests/optimizations/test_traps: $(call objects,tests/optimizations/sketch.c)
$(BUILD)/tests/optimizations/test_random_graphs: \
    $(call objects,$(addprefix tests/optimizations/,sketch.c layers.c products.c flow.c))
