#include "data/outputs.h"

#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file_names.h"

/* "-" is the stream. */
static struct stat regular_file(const char *path, int stream) {
    struct stat about;
    bool found = (strcmp(path, "-") == 0 ? fstat(stream, &about) : stat(path, &about)) == 0;
    return found && S_ISREG(about.st_mode) ? about : (struct stat){0};
}

sl_outputs sl_outputs_of(const char *file, const char *run_folder) {
    sl_outputs outputs = {
        .file = file && strcmp(file, "-") != 0 ? file : NULL,
        .result = regular_file(file ? file : "-", STDOUT_FILENO),
        .streams = {regular_file("-", STDOUT_FILENO), regular_file("-", STDERR_FILENO)}};
    if (run_folder && stat(run_folder, &outputs.run) != 0)
        outputs.run = (struct stat){0};
    return outputs;
}

static bool is_in(const char *path, const struct stat *folder) {
    struct stat parent;
    return stat(sl_path_parent(path).text, &parent) == 0 && sl_same_inode(&parent, folder);
}

static bool are_neighbours(const char *a, const char *b) {
    struct stat folder;
    return stat(sl_path_parent(b).text, &folder) == 0 && is_in(a, &folder);
}

static sl_status refuse(const sl_outputs *outputs, const char *name, const char *role,
                        sl_error *error) {
    if (outputs->file)
        return sl_fail_as(SL_ERROR_USAGE, error,
                          "%s is %s, and would be overwritten; give another --output-file",
                          outputs->file, role);
    return sl_fail_as(SL_ERROR_USAGE, error,
                      "%s is %s, but standard output goes to it too; redirect that to another file",
                      name, role);
}

sl_status sl_outputs_protect(const sl_outputs *outputs, const char *path, const char *role,
                             sl_error *error) {
    struct stat about;
    bool same = stat(path, &about) == 0
                    ? sl_same_inode(&about, &outputs->result)
                    : outputs->file && strcmp(basename(path), basename(outputs->file)) == 0 &&
                          are_neighbours(path, outputs->file);
    return same ? refuse(outputs, path, role, error) : SL_OK;
}

/* The input that is this file, or NULL. */
static const char *find_input(const struct stat *file, const char *const *inputs) {
    for (; *inputs; inputs++) {
        struct stat input = regular_file(*inputs, STDIN_FILENO);
        if (sl_same_inode(&input, file))
            return strcmp(*inputs, "-") == 0 ? "the file on standard input" : *inputs;
    }
    return NULL;
}

sl_status sl_outputs_protect_inputs(const sl_outputs *outputs, const char *const *inputs,
                                    sl_error *error) {
    const char *input = find_input(&outputs->result, inputs);
    return input ? refuse(outputs, input, "an input", error) : SL_OK;
}

bool sl_is_input(const char *path, const char *const *inputs) {
    struct stat about;
    return stat(path, &about) == 0 && find_input(&about, inputs);
}

static bool is_partial_result(const char *path, const char *file) {
    const char *name = basename(path), *stem = basename(file);
    return sl_starts_with(name, stem) && sl_starts_with(name + strlen(stem), SL_PARTIAL) &&
           are_neighbours(path, file);
}

static bool is_part_of_run(const char *path, const struct stat *run) {
    static const char *const entries[] = {
        "@(" SL_RUN_BEST "|" SL_RUN_LAST ")?(" SL_REPLACED "|" SL_PARTIAL ")",
        SL_RUN_PREVIOUS "+([0-9])",
        SL_RUN_LOG,
    };
    for (int i = 0; i < SL_COUNT(entries); i++)
        if (fnmatch(entries[i], basename(path), FNM_EXTMATCH) == 0)
            return is_in(path, run);
    return false;
}

bool sl_is_own_output(const char *path, const struct stat *about, const sl_outputs *outputs,
                      const sl_log *log) {
    if (!outputs)
        return false;
    if (sl_same_inode(about, &outputs->result) || sl_same_inode(about, &outputs->streams[0]) ||
        sl_same_inode(about, &outputs->streams[1])) {
        sl_warn(log, "%s is the output file, so it is not read", path);
        return true;
    }
    return (outputs->file && is_partial_result(path, outputs->file)) ||
           (outputs->run.st_ino && is_part_of_run(path, &outputs->run));
}
