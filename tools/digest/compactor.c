#include "tools/digest/compactor.h"

#include "events/model/fold.h"

static const uint64_t BLOCK_NS = 10000000000, LONGEST_FOLDED_NS = 1000000000;
enum { MOST_BLOCK_ROWS = 200000, MOST_THINNING = 4 };

/* A table may have `free_rows`, and then so many more each second. */
typedef struct {
    TableId table;
    unsigned free_rows;
    double rows_a_second; /* of samples, as a share of their frequency */
} Budget;

static const Budget budgets[] = {
    {TABLE_SPANS, 300000, 150}, {TABLE_SAMPLES, 500000, 0.4}, {TABLE_TRANSFERS, 100000, 30}};

typedef struct {
    GArray *block; /* the rows since `since_ns` */
    uint64_t since_ns;
    uint64_t spent; /* of the budget, before those */
} Account;

struct Compactor {
    Account accounts[G_N_ELEMENTS(budgets)];
    bool has_thinned;
};

Compactor *compactor_new(void)
{
    Compactor *compactor = g_new0(Compactor, 1);
    for (size_t i = 0; i < G_N_ELEMENTS(budgets); i++)
        compactor->accounts[i].block =
            g_array_new(FALSE, FALSE, schemas[budgets[i].table].row_size);
    return compactor;
}

void compactor_free(Compactor *compactor)
{
    for (size_t i = 0; i < G_N_ELEMENTS(budgets); i++)
        g_array_unref(compactor->accounts[i].block);
    g_free(compactor);
}

static void fold(Compactor *compactor, TableId table, GArray *block, const Sampling *sampling,
                 unsigned rows)
{
    FoldLimits limits = {.rows = rows, .longest_ns = LONGEST_FOLDED_NS};
    if (table == TABLE_SPANS) {
        spans_fold(block, limits);
    } else if (table == TABLE_TRANSFERS) {
        limits.longest_ns = BLOCK_NS;
        transfers_fold(block, limits);
    } else {
        limits.rows = MAX(rows, block->len / MOST_THINNING);
        compactor->has_thinned |= samples_thin(block, sampling, limits);
    }
}

void compactor_prepare(Compactor *compactor, Profile *profile, Store *store, uint64_t now_ns,
                       bool last)
{
    for (size_t i = 0; i < G_N_ELEMENTS(budgets); i++) {
        const Budget *budget = &budgets[i];
        Account *account = &compactor->accounts[i];
        GArray *fresh = schema_profile_array(profile, budget->table), *block = account->block;
        unsigned written = block->len;
        g_array_append_vals(block, fresh->data, fresh->len);
        if (!last && now_ns < account->since_ns + BLOCK_NS && block->len < MOST_BLOCK_ROWS)
            continue;
        double rate = budget->rows_a_second *
                      (budget->table == TABLE_SAMPLES ? profile->sampling.frequency : 1);
        uint64_t allowed = budget->free_rows + (uint64_t)(rate * (double)now_ns / 1e9);
        unsigned before = block->len;
        if (account->spent + before > allowed)
            fold(compactor, budget->table, block, &profile->sampling, allowed - account->spent);
        if (block->len < before) {
            if (store)
                store_retract(store, budget->table, written);
            g_array_append_vals(g_array_set_size(fresh, 0), block->data, block->len);
        }
        /* What could not be made to fit is not held against later blocks. */
        account->spent = MIN(account->spent + block->len, allowed);
        account->since_ns = now_ns;
        g_array_set_size(block, 0);
    }
    profile->sampling.thinned = compactor->has_thinned;
}
