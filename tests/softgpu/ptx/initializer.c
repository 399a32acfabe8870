/* The initial values of a module's variables. */
#include "failure.h"
#include "program.h"

struct reader {
    struct ptx_program *program;
    const struct symbol *symbol;
    struct lexer lexer;
    /* Names are not looked up while only the size is wanted: they may be defined further on. */
    bool resolving;
};

/* NAME or generic(NAME), with or without an offset. */
static uint64_t read_address(struct reader *reader)
{
    struct lexer *lexer = &reader->lexer;
    bool wrapped = lexer_accept(lexer, "generic") && lexer_accept(lexer, "(");
    uint64_t address = 0;
    if (reader->resolving) {
        struct symbol *named = program_find(reader->program, reader->symbol->unit, lexer->token);
        if (!named)
            lexer_fail(lexer, "a declared name");
        address = symbol_address(reader->program, named);
    }
    lexer_take_name(lexer);
    if (wrapped)
        lexer_expect(lexer, ")");
    if (lexer_accept(lexer, "+") || lexer_at(lexer, "-"))
        address += literal_parse(lexer, TYPE_U64);
    return address;
}

static uint64_t read_value(struct reader *reader)
{
    struct lexer *lexer = &reader->lexer;
    if (!lexer_at_number(lexer))
        return read_address(reader);
    uint64_t value = literal_parse(lexer, reader->symbol->declaration.type);
    if (!value || !lexer_accept(lexer, "("))
        return value;
    /* 0xff00(NAME) is one byte of an address. */
    uint64_t masked = read_value(reader) & value;
    lexer_expect(lexer, ")");
    return masked >> __builtin_ctzll(value);
}

size_t initializer_read(struct ptx_program *program, const struct symbol *symbol, char *memory)
{
    struct reader reader = {program, symbol, symbol->initializer, memory != NULL};
    size_t size = 0, element = type_bytes(symbol->declaration.type);
    while (!lexer_at(&reader.lexer, ";")) {
        if (lexer_accept(&reader.lexer, "{") || lexer_accept(&reader.lexer, "}") ||
            lexer_accept(&reader.lexer, ","))
            continue;
        const uint64_t value[2] = {read_value(&reader)};
        if (memory)
            memcpy(memory + size, value, element);
        size += element;
    }
    return size;
}
