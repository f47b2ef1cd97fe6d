#include "data/text/html_tree.h"

#include <setjmp.h>
#include <stdlib.h>

/* A page of nothing but <p> takes half of this. Only formatting tags that are left open, and so are
 * copied into every later block, take more. */
enum { MOST_BYTES_A_BYTE = 256, FIXED_BYTES = 1 << 20, MALLOC_HEADER = 16 };

typedef struct sl_html_block {
    _Alignas(max_align_t) struct sl_html_block *previous;
    struct sl_html_block *next;
    int64_t bytes;
} block;

/* gumbo never checks an allocation, so one that is refused jumps out of it. */
typedef struct {
    sl_html_tree *tree;
    int64_t most_bytes;
    sl_error *error;
    jmp_buf refused;
} parsing;

static void *allocate(void *context, size_t size) {
    parsing *p = context;
    sl_html_tree *tree = p->tree;
    int64_t bytes = (int64_t)(sizeof(block) + size) + MALLOC_HEADER;
    tree->bytes += bytes;
    sl_status status = sl_allowance_take(tree->allowance, bytes, p->error);
    if (status == SL_OK && tree->bytes > p->most_bytes)
        status = sl_fail(p->error, "the HTML leaves so many tags open that its tree is over the "
                                   "limit of 256 times its size; close them, or use --from text");
    block *made = status == SL_OK ? malloc(sizeof *made + size) : NULL;
    if (!made)
        longjmp(p->refused, (int)(status == SL_OK ? sl_out_of_memory(p->error) : status));
    *made = (block){NULL, tree->blocks, bytes};
    if (made->next)
        made->next->previous = made;
    tree->blocks = made;
    return made + 1;
}

static void release(void *context, void *memory) {
    if (!memory)
        return;
    sl_html_tree *tree = ((parsing *)context)->tree;
    block *freed = (block *)memory - 1;
    *(freed->previous ? &freed->previous->next : &tree->blocks) = freed->next;
    if (freed->next)
        freed->next->previous = freed->previous;
    tree->bytes -= freed->bytes;
    tree->allowance->bytes -= freed->bytes;
    free(freed);
}

sl_status sl_html_tree_parse(sl_html_tree *tree, sl_slice html, sl_allowance *allowance,
                             sl_error *error) {
    *tree = (sl_html_tree){.allowance = allowance};
    parsing p = {
        .tree = tree, .most_bytes = MOST_BYTES_A_BYTE * html.length + FIXED_BYTES, .error = error};
    GumboOptions options = kGumboDefaultOptions;
    options.allocator = allocate;
    options.deallocator = release;
    options.userdata = &p;
    options.max_errors = 0;
    switch (setjmp(p.refused)) {
    case SL_OK:
        tree->root = gumbo_parse_with_options(&options, html.bytes, (size_t)html.length)->root;
        return SL_OK;
    case SL_ERROR_BUDGET:
        return SL_ERROR_BUDGET;
    default:
        return SL_ERROR;
    }
}

void sl_html_tree_free(sl_html_tree *tree) {
    for (block *next; tree->blocks; tree->blocks = next) {
        next = tree->blocks->next;
        free(tree->blocks);
    }
    tree->allowance->bytes -= tree->bytes;
    tree->bytes = 0;
    tree->root = NULL;
}
