#include "events/symbol/space/notes.h"

#include "events/model/scripts.h"
#include "events/symbol/elf/gotable.h"
#include "events/symbol/runtime/jit.h"
#include "events/symbol/space/machines.h"
#include "events/symbol/space/module-private.h"

static const char INSTALL[] =
    "Install its debug symbols (Debian and Ubuntu: PACKAGE-dbgsym; Fedora: dnf debuginfo-install "
    "PACKAGE), or set PERFSET_DEBUGINFOD=1 to fetch them; then record again.";

static NamingNotes lacking(const char *lack, const char *remedy)
{
    return (NamingNotes){.lack = lack, .remedy = remedy};
}

static bool is_packaged(const Module *module)
{
    return (g_str_has_prefix(module->path, "/usr/") || g_str_has_prefix(module->path, "/lib") ||
            g_str_has_prefix(module->path, "/bin/") || g_str_has_prefix(module->path, "/sbin/")) &&
           !g_str_has_prefix(module->path, "/usr/local/") &&
           !g_str_has_prefix(module->path, "/usr/src/");
}

static NamingNotes without_dwarf(const Module *module)
{
    const Image *image = module->image;
    bool has_names = image_section(image, ".symtab") || image_section(image, ".gnu_debugdata") ||
                     module->debug_image;
    if (is_packaged(module))
        return lacking(has_names ? "its package has no source lines" : "its package is stripped",
                       INSTALL);
    if (image_is_go(image))
        return lacking("it is stripped, and from a release of Go whose tables are not known",
                       "Build it without -ldflags='-s -w', and record again.");
    if (!module->debug_image && image_section(image, ".gnu_debuglink"))
        return lacking("its separate debug file is missing, or is of another build",
                       "Put this build's debug file beside it, and record again.");
    return has_names ? lacking("it was built without -g", "Build it with -g, and record again.")
                     : lacking("it is stripped",
                               "Build it with -g and do not strip it, and record again.");
}

static NamingNotes notes_on_file(const Module *module)
{
    if (!module->image)
        return lacking("the file was replaced or deleted before it was read, or may not be read",
                       "Keep it in place and readable, and record again.");
    if (module->go_table)
        return (NamingNotes){.named_by = "its tables of functions"};
    switch (module->lines_lack) {
    case LINES_UNREADABLE:
        return lacking("its debug information is damaged, or in a form that is not known",
                       "Build it again with plain -g, and record again.");
    case LINES_LACK_SHARED:
        return lacking("the file into which dwz moved part of its debug information is missing",
                       is_packaged(module) ? INSTALL
                                           : "Restore the file that its section .gnu_debugaltlink "
                                             "names, and record again.");
    case LINES_LACK_SPLIT:
        return lacking("its .dwo files are missing, so inlined functions count as their callers",
                       "Put them, or the .dwp package, beside it, and record again.");
    default:
        return module->sought_lines && !module->lines ? without_dwarf(module) : (NamingNotes){0};
    }
}

static NamingNotes notes_on_script(const Module *module)
{
    if (g_str_equal(module->name, UNREAD_SCRIPT_MODULE))
        return lacking("Python's frames could not be read before the thread ran on",
                       "Record a longer run, at a normal priority, and leave perfset the use of "
                       "the same CPUs.");
    return (NamingNotes){.named_by = "the interpreter's memory"};
}

const char *module_runtime(Module *module)
{
    if (module->kind == MODULE_SCRIPT)
        return "python";
    if (module->jit)
        return jit_notes(module->jit).runtime;
    if (!module->image || !image_is_intact(module->image))
        return NULL;
    return image_is_go(module->image) ? "go" : machine_of_file(module);
}

NamingNotes module_notes(Module *module)
{
    if (module->jit)
        return jit_notes(module->jit);
    if (module->kind == MODULE_SCRIPT)
        return notes_on_script(module);
    return module->kind == MODULE_FILE ? notes_on_file(module) : (NamingNotes){0};
}

bool module_has_new_names(Module *module)
{
    return module->jit && jit_has_new_names(module->jit);
}
