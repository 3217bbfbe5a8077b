#include "lang/c_simd.h"

#include "lang/c_threads.h"

const char *c_rarely(struct printer *printer, const char *condition) {
    printer->c->has_rare_cases = true;
    return FILL(printer, "($0 ? (*$0 |= $1, false) : $1)", c_context(printer, C_RARE), condition);
}

static bool is_store(const struct statement *statement) {
    return statement->kind == STATEMENT_ASSIGN && statement->target->kind == TERM_ELEMENT;
}

// Whether it does anything that outlasts its round, but for the stores at its own level.
static bool hides_effects(const struct statement *first, bool is_inner) {
    for (const struct statement *at = first; at; at = at->next)
        if (at->kind == STATEMENT_EVALUATE || (is_inner && is_store(at)) ||
            hides_effects(at->body.first, true) || hides_effects(at->other.first, true))
            return true;
    return false;
}

static void print_rounds(struct printer *printer, const char *head, const struct statement *first,
                         bool stores) {
    print_line(printer, head);
    for (const struct statement *at = first; at; at = at->next) {
        if (!stores && is_store(at)) continue;
        struct statement alone = *at;
        alone.next = NULL;
        print_block(printer, &(struct block){&alone, &alone});
    }
    print_line(printer, "}");
}

static void print_with_search(struct printer *printer, const char *head,
                              const struct statement *first) {
    const char *found = print_new_name(printer);
    LINE(printer, "u32 $0 = 0; {", found);
    LINE(printer, "u32 *const rare = &$0;", found);
    print_rounds(printer, head, first, false);
    LINE(printer, "} if ($0) {", found);
    print_rounds(printer, head, first, true);
    print_line(printer, "} else {");
    print_line(printer, "u32 ignored = 0, *const rare = &ignored;");
    print_rounds(printer, FILL(printer, "SIMD $0", head), first, true);
    print_line(printer, "}");
}

// The compilers take only a loop of the plainest form, so the test and the step go to its head.
void c_any_loop(struct printer *printer, const struct statement *loop) {
    const struct term *test = loop->simd_test;
    if (!test) {
        c_loop(printer, loop);
        return;
    }
    const char *counter = print_value(printer, test->operands[0]);
    const char *start = print_temporary(printer, counter);
    const char *bound = print_shared(printer, print_value(printer, test->operands[1]));
    const char *head = FILL_AS(printer, test->operands[0]->type,
                               "for ($T $0 = $1; $0 < $2; $0++) {", counter, start, bound);
    const struct statement *first = loop->body.first->next;
    size_t length_before = printer->body.length;
    bool used_fault = printer->uses_fault;
    printer->uses_fault = false;
    print_rounds(printer, FILL(printer, "SIMD $0", head), first, true);
    if (printer->c->has_rare_cases && !printer->uses_fault && !hides_effects(first, false)) {
        text_truncate(&printer->body, length_before);
        print_with_search(printer, head, first);
    }
    printer->c->doubts_simd |= printer->uses_fault;
    printer->uses_fault |= used_fault;
    printer->output->has_simd_loops = true;
}
