/* A program's symbols and routines. */
#ifndef FRUGAL_PTX_PROGRAM_H
#define FRUGAL_PTX_PROGRAM_H

#include <uthash.h>

#include "instruction.h"
#include "ptx.h"

/* The layout of a block's shared memory. Variables of different kernels overlap; those of modules
 * and of functions each have a place of their own. */
#define SHARED_DYNAMIC 1024
#define SHARED_OF_KERNEL ((size_t)256 * 1024)
#define SHARED_OF_PROGRAM ((size_t)512 * 1024)

/* A routine's address is this plus its index, and not the same as any data's. */
#define ROUTINE_ADDRESS ((uint64_t)0xc0de << 48)

/* What a call to an undefined routine with a known name does for one lane. */
typedef uint64_t builtin_function(struct warp *warp, unsigned lane, const uint64_t *arguments);

/* A kernel or a device function. */
struct routine {
    struct ptx_program *program;
    const char *name;
    unsigned unit;
    uint64_t address;
    /* Its index in the program's interface, if it is a kernel. */
    bool is_kernel;
    size_t kernel;
    /* Just after .entry or .func. */
    struct lexer heading;
    bool defined;
    builtin_function *builtin;

    /* The rest is set by routine_decode. */
    struct instruction *code;
    /* The results and then the parameters. */
    struct operand *formals;
    size_t result_count, formal_count;
    size_t register_bytes, local_bytes, shared_bytes;
    /* The routines that it names. */
    struct routine **callees;
    size_t callee_count, callee_capacity;
    bool reached;

    /* Frames that are free for reuse, if they are from the present launch. */
    struct frame *free_frames;
    uint64_t free_frames_launch;
};

/* A routine or a variable at the level of a module. */
struct symbol {
    struct routine *routine;
    struct declaration declaration;
    unsigned unit;
    bool defined, weak;
    /* A global variable's index in the interface, or a shared one's offset. */
    size_t place;
    /* Its token is empty if there is none. */
    struct lexer initializer;
    UT_hash_handle hh;
};

struct ptx_program {
    /* What program_allocate has given out. */
    void **blocks;
    size_t block_count, block_capacity;
    const char *text;
    struct ptx_interface interface;
    size_t kernel_capacity, variable_capacity;
    /* A table for each module that is linked, after one for what they all share. */
    struct symbol **units;
    size_t unit_count, unit_capacity;
    struct routine **routines;
    size_t routine_count, routine_capacity;
    struct constant_row *constant_rows;
    size_t shared_end;
};

/* Zeroed, and freed with the program. */
void *program_allocate(struct ptx_program *program, size_t bytes);
void *program_copy(struct ptx_program *program, const void *data, size_t bytes);
char *program_copy_token(struct ptx_program *program, struct token token);

/* What NAME means in the module UNIT, or NULL. */
struct symbol *program_find(const struct ptx_program *program, unsigned unit, struct token name);
/* Fails for a variable that no module defines. */
uint64_t symbol_address(const struct ptx_program *program, const struct symbol *symbol);

/* A row with VALUE in every lane. */
const union row *program_constant(struct ptx_program *program, uint64_t value,
                                  enum operand_kind kind);

/* Fills in PROGRAM from its text. */
void module_parse(struct ptx_program *program);

/* Reads SYMBOL's initialiser and returns its size. Stores it too, if MEMORY is not NULL. */
size_t initializer_read(struct ptx_program *program, const struct symbol *symbol, char *memory);

/* Decodes ROUTINE, unless that is done. Fails if no module defines it. */
void routine_decode(struct routine *routine);

builtin_function *builtin_find(const char *name);

#endif
