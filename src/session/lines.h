/* How the shim asks the launcher to name a code address, so that no debug information is read
 * inside the program. Each question is one connection to a socket in the session's folder. */
#ifndef FRUGAL_SESSION_LINES_H
#define FRUGAL_SESSION_LINES_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

struct line_question {
    uint64_t offset; /* of a return address, as the file numbers it */
    char path[PATH_MAX];
};

#define LINE_FRAMES 3
#define LINE_FRAME_BYTES 160

struct line_answer {
    char symbol[128];                /* as the symbol table has it; empty in stripped code */
    uint64_t offset;                 /* into the symbol, or else the file */
    char function[LINE_FRAME_BYTES]; /* the symbol demangled */

    /* "solver.cu:42 (make_tile)" for the call and for those that it was inlined into, innermost
     * first. Those in system and toolkit headers are left out. */
    char frames[LINE_FRAMES][LINE_FRAME_BYTES];
    uint32_t frame_count;
    bool has_lines; /* there is debug information, even if every frame was left out */
};

/* A socket that listens in FOLDER, or -1 with errno set. */
int lines_listen(const char *folder);

/* False if the launcher does not answer. */
bool lines_ask(const char *folder, const struct line_question *question,
               struct line_answer *answer);

#endif
