#include "program.h"

#include "base/size.h"
#include "base/xalloc.h"
#include "failure.h"

struct constant_row {
    union row row;
    struct {
        uint64_t value, kind;
    } key;
    UT_hash_handle hh;
};

void *program_allocate(struct ptx_program *program, size_t bytes)
{
    XRESERVE(program->blocks, program->block_capacity, program->block_count + 1);
    return program->blocks[program->block_count++] = xcalloc(1, bytes);
}

void *program_copy(struct ptx_program *program, const void *data, size_t bytes)
{
    return memcpy(program_allocate(program, bytes), data, bytes);
}

char *program_copy_token(struct ptx_program *program, struct token token)
{
    return memcpy(program_allocate(program, token.length + 1), token.text, token.length);
}

struct symbol *program_find(const struct ptx_program *program, unsigned unit, struct token name)
{
    struct symbol *symbol;
    HASH_FIND(hh, program->units[unit], name.text, (unsigned)name.length, symbol);
    if (!symbol)
        HASH_FIND(hh, program->units[0], name.text, (unsigned)name.length, symbol);
    return symbol;
}

uint64_t symbol_address(const struct ptx_program *program, const struct symbol *symbol)
{
    if (symbol->routine)
        return symbol->routine->address;
    if (symbol->declaration.space == SPACE_SHARED)
        return symbol->defined ? symbol->place : SHARED_DYNAMIC;
    if (!symbol->defined)
        fail(PTX_UNDEFINED_SYMBOL, "no module defines the variable %.*s",
             TOKEN_TEXT(symbol->declaration.name));
    return program->interface.variables[symbol->place].address;
}

const union row *program_constant(struct ptx_program *program, uint64_t value,
                                  enum operand_kind kind)
{
    struct constant_row wanted, *found;
    memset(&wanted.key, 0, sizeof wanted.key);
    wanted.key.value = value;
    wanted.key.kind = kind;
    HASH_FIND(hh, program->constant_rows, &wanted.key, sizeof wanted.key, found);
    if (found)
        return &found->row;
    found = program_copy(program, &wanted, sizeof wanted);
    for (unsigned lane = 0; lane < LANES; lane++) {
        if (kind == OPERAND_WIDE)
            found->row.u64[lane] = value;
        else
            found->row.u32[lane] = (uint32_t)value;
    }
    HASH_ADD(hh, program->constant_rows, key, sizeof found->key, found);
    return &found->row;
}

static void parse(void *program)
{
    module_parse(program);
}

struct ptx_program *ptx_parse(const char *text, struct ptx_error *error)
{
    struct ptx_program *program = xcalloc(1, sizeof *program);
    program->text = program_copy(program, text, strlen(text) + 1);
    program->shared_end = SHARED_OF_PROGRAM;
    if (attempt(parse, program, error))
        return program;
    ptx_free(program);
    return NULL;
}

void ptx_free(struct ptx_program *program)
{
    for (size_t unit = 0; unit < program->unit_count; unit++)
        HASH_CLEAR(hh, program->units[unit]);
    for (size_t i = 0; i < program->routine_count; i++)
        free(program->routines[i]->callees);
    HASH_CLEAR(hh, program->constant_rows);
    for (size_t i = 0; i < program->block_count; i++)
        free(program->blocks[i]);
    free(program->blocks);
    free(program->units);
    free(program->routines);
    free(program->interface.kernels);
    free(program->interface.variables);
    free(program);
}

struct ptx_interface *ptx_interface(struct ptx_program *program)
{
    return &program->interface;
}

static void initialize(void *argument)
{
    struct ptx_program *program = argument;
    for (size_t unit = 0; unit < program->unit_count; unit++)
        for (struct symbol *symbol = program->units[unit]; symbol; symbol = symbol->hh.next)
            if (symbol->initializer.token.length)
                initializer_read(program, symbol, (char *)symbol_address(program, symbol));
}

bool ptx_initialize(struct ptx_program *program, struct ptx_error *error)
{
    return attempt(initialize, program, error);
}

static void add_needs(struct routine *routine, struct ptx_kernel *kernel)
{
    if (routine->reached)
        return;
    routine->reached = true;
    routine_decode(routine);
    kernel->shared_bytes += routine->shared_bytes;
    kernel->local_bytes = max_u64(kernel->local_bytes, routine->local_bytes);
    for (size_t i = 0; i < routine->callee_count; i++)
        add_needs(routine->callees[i], kernel);
}

static void prepare(void *argument)
{
    struct ptx_kernel *kernel = argument;
    const struct ptx_program *program = kernel->routine->program;
    for (size_t i = 0; i < program->routine_count; i++)
        program->routines[i]->reached = false;
    kernel->shared_bytes = 0;
    add_needs(kernel->routine, kernel);
}

bool ptx_prepare(struct ptx_kernel *kernel, struct ptx_error *error)
{
    kernel->prepared = kernel->prepared || attempt(prepare, kernel, error);
    return kernel->prepared;
}
