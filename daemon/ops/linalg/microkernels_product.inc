// The microkernel of products.

INLINE void add_outer_product(Vector sums[][TILE_VECTORS], const float *const *left, int64_t k,
                              const float *panel, int rows, int vectors) {
    Vector right[TILE_VECTORS];
    UNROLL (v, 0, vectors)
        right[v] = load(panel + v * LANES, LANES);
    UNROLL (r, 0, rows) {
        Vector element = splat(left[r][k]);
        UNROLL (v, 0, vectors)
            sums[r][v] = multiply_add(element, right[v], sums[r][v]);
    }
}

INLINE void fetch(const char **upcoming, int64_t step) {
    __builtin_prefetch(*upcoming, 0, 2);
    *upcoming += step;
}

// Sums a run, and fetches `fetch_step` more bytes from `*upcoming` for every two terms.
INLINE void add_run(Vector sums[][TILE_VECTORS], const float *const *left, Run run,
                    const float *panel, int64_t panel_step, int rows, int vectors,
                    const char **upcoming, int64_t fetch_step) {
    int64_t k = run.begin;
    for (; k + 1 < run.end; k += 2, panel += 2 * panel_step) {
        add_outer_product(sums, left, k, panel, rows, vectors);
        add_outer_product(sums, left, k + 1, panel + panel_step, rows, vectors);
        fetch(upcoming, fetch_step);
    }
    if (k < run.end)
        add_outer_product(sums, left, k, panel, rows, vectors);
}

// A tile of few rows has too few sums to hide the latency of a multiply-add or of memory. So it
// keeps several sets of them, and each takes its own part of the run.
INLINE void add_run_in_parts(Vector sums[][TILE_VECTORS], const float *const *left, Run run,
                             const float *panel, int64_t panel_step, int rows, int vectors,
                             int sets, const char **upcoming, int64_t fetch_step) {
    int64_t part = (run.end - run.begin) / sets;
    for (int64_t i = 0; i < part; i++) {
        UNROLL (set, 0, sets) {
            add_outer_product(sums + set * rows, left, run.begin + set * part + i,
                              panel + (set * part + i) * panel_step, rows, vectors);
            if (set % 2 == 1)
                fetch(upcoming, fetch_step);
        }
    }
    for (int64_t i = sets * part; i < run.end - run.begin; i++)
        add_outer_product(sums, left, run.begin + i, panel + i * panel_step, rows, vectors);
}

// Rows of the output are far apart, which defeats the processor's own fetching.
INLINE void fetch_next_results(const float *results, const int64_t *out_rows, int rows) {
    UNROLL (r, 0, rows)
        __builtin_prefetch(results + PANEL_WIDTH + out_rows[r], 1, 2);
}

INLINE void multiply_tile(const Block *block, int64_t first_row, int rows, int vectors,
                          const char *upcoming, int64_t fetch_step) {
    const int sets = rows == 1 ? 4 : rows <= TILE_ROWS / 2 ? 2 : 1;
    int tail = block->width - (vectors - 1) * LANES;
    const float *left[TILE_ROWS];
    Vector sums[TILE_ROWS][TILE_VECTORS];
    start_sums(sums[0], block->epilogue.bias, 0, vectors, tail);
    UNROLL (r, 1, rows * sets)
        UNROLL (v, 0, vectors)
            sums[r][v] = r < rows ? sums[0][v] : splat(0);
    UNROLL (r, 0, rows)
        left[r] = in_register(block->left + block->left_rows[first_row + r]);

    const int64_t *out_rows = block->out_rows + first_row;
    fetch_next_results(block->epilogue.addend ? block->epilogue.addend : block->out, out_rows,
                       rows);

    const float *panel = block->panel;
    int64_t panel_step = block->panel_step;
    for (const Run *run = block->runs; run < block->runs + block->run_count; run++) {
        if (sets == 1)
            add_run(sums, left, *run, panel, panel_step, rows, vectors, &upcoming, fetch_step);
        else
            add_run_in_parts(sums, left, *run, panel, panel_step, rows, vectors, sets, &upcoming,
                             fetch_step);
        panel += (run->end - run->begin) * panel_step;
    }

    UNROLL (r, rows, rows * sets)
        UNROLL (v, 0, vectors)
            sums[r % rows][v] += sums[r][v];
    Sink sink = {block->out, block->epilogue.addend, splat(block->low), splat(block->high)};
    if (tail == LANES) {
        UNROLL (r, 0, rows)
            finish_sums(&sink, sums[r], out_rows[r], vectors, LANES);
    } else {
        UNROLL (r, 0, rows)
            finish_sums(&sink, sums[r], out_rows[r], vectors, tail);
    }
}

// Each tile fetches its share of the next panel. A lone one reads the weights in order, which the
// processor's own fetching serves better.
static int fetch_step_for(const Block *block, int own_tiles) {
    int tiles = own_tiles * (1 + block->other_fetchers);
    return tiles > 1 ? (2 * PANEL_WIDTH * (int)sizeof(float) + tiles - 1) / tiles : 0;
}

INLINE void multiply_rows(const Block *block, int vectors) {
    int fetch_step = fetch_step_for(block, (block->row_count + TILE_ROWS - 1) / TILE_ROWS);
    const char *upcoming = (const char *)block->upcoming;
    int row = 0;
    for (; row + TILE_ROWS <= block->row_count; row += TILE_ROWS) {
        multiply_tile(block, row, TILE_ROWS, vectors, upcoming, fetch_step);
        upcoming += fetch_step * (block->depth / 2);
    }
    UNROLL (rows, 1, TILE_ROWS)
        if (block->row_count - row == rows)
            multiply_tile(block, row, rows, vectors, upcoming, fetch_step);
}

// Most blocks have a packed panel, and rows enough for tiles that need one set of sums. With less
// to decide for each tile, they are a tenth faster at a depth of 16, and a twentieth at 32.

enum {
    MIN_FULL_ROWS = 4
};

// Tiles of one height.
typedef struct Stack {
    int first_row;
    int end_row;
    int height;
    int fetch_step;
    const char *upcoming;
} Stack;

// For a run that ends where `left` points, and has an even length. It takes only one counter.
INLINE void add_even_run(Vector sums[][TILE_VECTORS], const float *const *left, int64_t length,
                         const float *panel, int rows, int vectors, const char **upcoming,
                         int64_t fetch_step) {
    // One vector for each row is too few sums, so the odd terms get their own.
    Vector odd_sums[TILE_ROWS][TILE_VECTORS];
    UNROLL (r, 0, rows)
        odd_sums[r][0] = splat(0);
    int64_t k = -length;
    do {
        add_outer_product(sums, left, k, panel, rows, vectors);
        add_outer_product(vectors == 1 ? odd_sums : sums, left, k + 1, panel + vectors * LANES,
                          rows, vectors);
        fetch(upcoming, fetch_step);
        panel = in_register(panel + 2 * vectors * LANES);
        k += 2;
    } while (k < 0);
    if (vectors == 1) {
        UNROLL (r, 0, rows)
            sums[r][0] += odd_sums[r][0];
    }
}

INLINE void add_runs(Vector sums[][TILE_VECTORS], const float *const *left, const Block *block,
                     int rows, int vectors, const char **upcoming, int64_t fetch_step) {
    const float *panel = block->panel;
    for (const Run *run = block->runs; run < block->runs + block->run_count; run++) {
        add_run(sums, left, *run, panel, vectors * LANES, rows, vectors, upcoming, fetch_step);
        panel += (run->end - run->begin) * vectors * LANES;
    }
}

INLINE void multiply_full_tiles(const Block *shared_block, Stack stack, int rows, int vectors,
                                const float *addend, bool is_even_run) {
    static const float zeros[PANEL_WIDTH];
    const Block block = *shared_block;
    const int tail = vectors == TILE_VECTORS ? LANES : block.width - (vectors - 1) * LANES;
    const float *bias = block.epilogue.bias ? block.epilogue.bias : zeros;
    const float *base = block.left + (is_even_run ? block.runs->end : 0);
    for (int64_t row = stack.first_row; row < stack.end_row; row += rows) {
        Vector sums[TILE_ROWS][TILE_VECTORS];
        const float *left[TILE_ROWS];
        UNROLL (r, 0, rows) {
            start_sums(sums[r], bias, 0, vectors, tail);
            left[r] = in_register(base + block.left_rows[row + r]);
        }
        if (vectors == TILE_VECTORS)
            fetch_next_results(addend ? addend : block.out, block.out_rows + row, rows);
        if (is_even_run)
            add_even_run(sums, left, block.depth, block.panel, rows, vectors, &stack.upcoming,
                         stack.fetch_step);
        else
            add_runs(sums, left, &block, rows, vectors, &stack.upcoming, stack.fetch_step);
        Sink sink = {block.out, addend, splat(shared_block->low), splat(shared_block->high)};
        UNROLL (r, 0, rows)
            finish_sums(&sink, sums[r], block.out_rows[row + r], vectors, tail);
    }
}

INLINE void multiply_stack_of(const Block *block, Stack stack, int vectors) {
    const float *addend = block->epilogue.addend;
    UNROLL (rows, MIN_FULL_ROWS, TILE_ROWS + 1) {
        if (stack.height != rows)
            continue;
        if (block->run_count != 1 || block->depth % 2 == 1)
            multiply_full_tiles(block, stack, rows, vectors, addend, false);
        else if (addend)
            multiply_full_tiles(block, stack, rows, vectors, addend, true);
        else
            multiply_full_tiles(block, stack, rows, vectors, NULL, true);
    }
}

// Apart from the other tiles, these have the registers to themselves.
TARGET __attribute__((noinline)) static void multiply_wide_stack(const Block *block, Stack stack) {
    multiply_stack_of(block, stack, TILE_VECTORS);
}

TARGET __attribute__((noinline)) static void multiply_narrow_stack(const Block *block,
                                                                   Stack stack) {
    if (block->width <= LANES)
        multiply_stack_of(block, stack, 1);
#if TILE_VECTORS == 4
    else if (block->width <= 2 * LANES)
        multiply_stack_of(block, stack, 2);
    else
        multiply_stack_of(block, stack, 3);
#endif
}

// The tiles differ by one row at most, since a low one would be slow.
static void multiply_full(const Block *block, int tiles) {
    void (*multiply_stack)(const Block *, Stack) =
        block->width == PANEL_WIDTH ? multiply_wide_stack : multiply_narrow_stack;
    int height = block->row_count / tiles, higher = block->row_count % tiles;
    Stack stack = {0, higher * (height + 1), height + 1, fetch_step_for(block, tiles),
                   (const char *)block->upcoming};
    if (higher > 0)
        multiply_stack(block, stack);
    multiply_stack(block, (Stack){stack.end_row, block->row_count, height, stack.fetch_step,
                                  stack.upcoming + higher * stack.fetch_step * (block->depth / 2)});
}

static bool has_full_tiles(const Block *block, int tiles) {
    return tiles > 0 && block->row_count >= tiles * MIN_FULL_ROWS &&
           block->panel_step == divide_up(block->width, LANES) * LANES &&
           (block->width == PANEL_WIDTH || block->panel_step < PANEL_WIDTH);
}

TARGET static void multiply(const Block *block) {
    int tiles = (block->row_count + TILE_ROWS - 1) / TILE_ROWS;
    if (has_full_tiles(block, tiles))
        multiply_full(block, tiles);
    else if (block->width <= LANES)
        multiply_rows(block, 1);
#if TILE_VECTORS == 4
    else if (block->width <= 2 * LANES)
        multiply_rows(block, 2);
    else if (block->width <= 3 * LANES)
        multiply_rows(block, 3);
#endif
    else
        multiply_rows(block, TILE_VECTORS);
}

INLINE void add_row_term(Vector *sums, float term, const float *weights, int64_t depth) {
    UNROLL (v, 0, ROW_VECTORS) {
        int64_t at = v / TILE_VECTORS * PANEL_WIDTH * depth + v % TILE_VECTORS * LANES;
        sums[v] = multiply_add(splat(term), load(weights + at, LANES), sums[v]);
    }
}

// The odd terms have sums of their own, to hide the latency of a multiply-add. Twice the columns
// would do that too, but the cache delivers more streams more slowly.
TARGET static void multiply_row(const RowProduct *product) {
    const int64_t width = ROW_VECTORS * LANES, depth = product->depth;
    const float *left = product->left;
    Sink sink = {product->out, product->epilogue.addend, splat(product->low), splat(product->high)};
    for (int64_t done = 0; done < product->columns; done += width) {
        int64_t column = product->goes_backward ? product->columns - width - done : done, k = 0;
        const float *weights = product->panels + column * depth;
        Vector sums[ROW_VECTORS], odd_sums[ROW_VECTORS];
        start_sums(sums, product->epilogue.bias, column, ROW_VECTORS, LANES);
        start_sums(odd_sums, NULL, 0, ROW_VECTORS, LANES);
        for (; k + 1 < depth; k += 2, weights += 2 * PANEL_WIDTH) {
            add_row_term(sums, left[k], weights, depth);
            add_row_term(odd_sums, left[k + 1], weights + PANEL_WIDTH, depth);
        }
        if (k < depth)
            add_row_term(sums, left[k], weights, depth);
        UNROLL (v, 0, ROW_VECTORS)
            sums[v] += odd_sums[v];
        finish_sums(&sink, sums, column, ROW_VECTORS, LANES);
    }
}
