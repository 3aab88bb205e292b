/* Names, resets and recursion. */
#include "common.h"
#include "scenes.h"

static void names(void)
{
    char reused[16], long_name[3000] = "";
    pair("zebra");
    pair("say \"hi\", it's <b>\\");
    pair("line\nbreak\033[2J\xff");
    pair("in/out");
    pair(NULL);
    pair(memset(long_name, 'x', sizeof long_name - 1));
    for (int i = 0; i < 6; i++) {
        snprintf(reused, sizeof reused, "apple%d", i % 2);
        pair(reused);
    }
}

static void buffer(void)
{
    char name[16];
    for (int i = 0; i < 2; i++) {
        snprintf(name, sizeof name, "outer%d", i);
        PERFSET_REGION(name);
        snprintf(name, sizeof name, "inner");
        PERFSET_REGION(name);
    }
}

static void reset(void)
{
    PERFSET_REGION("all");
    pass("step", 20);
    perfset_region_reset("step");
    pass("step", 1);
    require(perfset_region_read("step", NULL) == 1, "the reset call is still there");
}

/* As LIKWID's users do, from outside the regions around it. */
static void reset_inner(void)
{
    for (int i = 0; i < 5; i++) {
        perfset_region_begin(i % 2 ? "odd" : "even");
        pair("inner");
        perfset_region_end(i % 2 ? "odd" : "even");
        if (i == 1)
            perfset_region_reset("inner");
    }
    require(perfset_region_read("inner", NULL) == 3, "not the calls since the reset");
    PERFSET_REGION("open");
    perfset_region_reset("open");
}

static void descend(long depth, int alternate)
{
    PERFSET_REGION(alternate && depth % 2 ? "pong" : "ping");
    if (depth > 1)
        descend(depth - 1, alternate);
    else
        pass(NULL, 20);
}

static void recursion(void)
{
    descend(1000, 0);
}

static void mutual(void)
{
    descend(100, 1);
    pair("after");
}

static void die_deep(void)
{
    for (int i = 0; i < 5; i++)
        perfset_region_begin("deep");
    exit(0);
}

/* Three calls finish within two that stay open. */
static void recurse_and_stay(const char *name)
{
    perfset_region_begin(name);
    perfset_region_begin(name);
    for (int i = 0; i < 3; i++) {
        PERFSET_REGION(name);
        perfset_region_items(10);
    }
}

static void *stay_in_thread(void *unused)
{
    recurse_and_stay("thread");
    return unused;
}

static void open_recursions(void)
{
    run_threads(1, stay_in_thread);
    perfset_region_begin("outer");
    pair("overtaken");
    recurse_and_stay("overtaken");
    perfset_region_end("outer");
    recurse_and_stay("exit");
}

/* 300 faults are in "first", and 600 in "second", for each of five calls. */
static void overlap(void)
{
    take_faults(1);
    PERFSET_REGION("whole");
    for (int i = 0; i < 5; i++) {
        perfset_region_begin("first");
        take_faults(100);
        perfset_region_begin("second");
        perfset_region_items(1);
        take_faults(200);
        perfset_region_end_only("first");
        take_faults(400);
        perfset_region_end_only("second");
    }
}

static void overlap_for_ever(void)
{
    for (int i = 0; i < 1000; i++) {
        perfset_region_begin("ended");
        perfset_region_begin("forgotten");
        perfset_region_end_only("ended");
    }
}

int play_trees(int argc, char **argv)
{
    static const Scene scenes[] = {{"names", names},
                                   {"buffer", buffer},
                                   {"reset", reset},
                                   {"reset-inner", reset_inner},
                                   {"recursion", recursion},
                                   {"mutual", mutual},
                                   {"deep", die_deep},
                                   {"open-recursions", open_recursions},
                                   {"overlap", overlap},
                                   {"overlap-for-ever", overlap_for_ever},
                                   {0}};
    return play(scenes, argc, argv);
}
